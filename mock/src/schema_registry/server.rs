//! HTTP, and the faults that come before a request is looked at.

use std::io;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use bytes::Bytes;
use http_body_util::{BodyExt, Full, Limited};
use hyper::body::Incoming;
use hyper::header::CONTENT_TYPE;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::{Request, Response};
use hyper_util::rt::TokioIo;
use serde_json::json;
use tokio::net::TcpListener;
use tokio::task::JoinSet;

use super::store::{Refusal, refuse};
use super::{RegistryOutage, State, routes};
use crate::shared::lock;

const MAX_BODY_BYTES: usize = 32 << 20;
const MAX_REQUESTS_KEPT: usize = 10_000;
const ACCEPT_BACKOFF: Duration = Duration::from_millis(50);

type Answer = Result<Response<Full<Bytes>>, Box<dyn std::error::Error + Send + Sync>>;

/// Dropping it closes its connections too.
pub async fn serve(listener: TcpListener, state: Arc<Mutex<State>>) {
    let mut connections = JoinSet::new();
    loop {
        let Ok((stream, _)) = listener.accept().await else {
            tokio::time::sleep(ACCEPT_BACKOFF).await;
            continue;
        };
        while connections.try_join_next().is_some() {}
        let state = state.clone();
        let service = service_fn(move |request| answer(state.clone(), request));
        connections.spawn(http1::Builder::new().serve_connection(TokioIo::new(stream), service));
    }
}

async fn answer(state: Arc<Mutex<State>>, request: Request<Incoming>) -> Answer {
    let (head, body) = request.into_parts();
    let (method, path) = (head.method.as_str(), head.uri.path());
    let body = Limited::new(body, MAX_BODY_BYTES).collect().await?.to_bytes();
    let outage = {
        let State { requests, outage, .. } = &mut *lock(&state);
        requests.push_back(format!("{method} {path}"));
        requests.drain(..requests.len().saturating_sub(MAX_REQUESTS_KEPT));
        *outage
    };
    match outage {
        Some(RegistryOutage::Status(status)) => {
            return respond(status, "text/html", "<h1>Out of order</h1>".into());
        }
        Some(RegistryOutage::HangUp) => {
            return Err(io::Error::from(io::ErrorKind::ConnectionAborted).into());
        }
        Some(RegistryOutage::Silence) => return std::future::pending().await,
        None => {}
    }
    let State { store, required_headers, .. } = &mut *lock(&state);
    let has =
        |(name, value): &(String, String)| head.headers.get(name).is_some_and(|it| it == value);
    let outcome = match required_headers.iter().all(has) {
        true => routes::answer(store, method, path, &body),
        false => refuse(401, "the login is wrong"),
    };
    let (status, body) = match outcome {
        Ok(body) => (200, body),
        Err(Refusal { code, message }) => (
            if code < 1000 { code } else { code / 100 } as u16,
            json!({"error_code": code, "message": message}),
        ),
    };
    respond(status, "application/vnd.schemaregistry.v1+json", body.to_string())
}

fn respond(status: u16, content_type: &str, body: String) -> Answer {
    Ok(Response::builder().status(status).header(CONTENT_TYPE, content_type).body(body.into())?)
}
