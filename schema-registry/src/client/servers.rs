//! One request, to whichever of the registry's servers answers.

use std::fmt;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use arc_swap::ArcSwapOption;
use bytes::Bytes;
use gracchus::__private::{Http, Route};
use http::header::{ACCEPT, AUTHORIZATION, CONTENT_TYPE};
use http::{HeaderMap, HeaderValue, Method, Request, Response, StatusCode};
use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};

use super::login::Login;
use crate::{Error, ErrorKind, Result};

const MEDIA_TYPE: HeaderValue = HeaderValue::from_static("application/vnd.schemaregistry.v1+json");
/// The codes for a subject, a version and a schema that do not exist.
const NOT_FOUND: std::ops::RangeInclusive<i64> = 40401..=40499;
/// Older registries lack these, and have no code for that.
const NEW_PATHS: [&str; 2] = ["/schemas/guids/", "/associations/"];
/// Every registry answers this in a few bytes.
pub const PING: &str = "/schemas/types";

pub struct Servers {
    /// None has a user, or a slash at its end.
    pub urls: Vec<String>,
    pub http: Http,
    pub route: Route,
    pub login: Option<Login>,
    pub headers: HeaderMap,
    pub request_timeout: Duration,
    pub last_to_answer: AtomicUsize,
    pub outage: ArcSwapOption<Error>,
}

#[derive(Deserialize)]
struct Refusal {
    error_code: i64,
    message: Option<String>,
}

impl Servers {
    pub fn outage(&self) -> Option<Error> {
        self.outage.load().as_deref().cloned()
    }

    /// With a body it is a POST.
    pub async fn call<T: DeserializeOwned>(&self, path: &str, body: Option<Bytes>) -> Result<T> {
        let (first, count) = (self.last_to_answer.load(Ordering::Relaxed), self.urls.len());
        let mut failures = Vec::new();
        for index in (first..count).chain(0..first) {
            match self.call_server(&self.urls[index], path, &body).await {
                // Without a code, a refusal may be of this server's certificate alone.
                Err(error)
                    if is_outage(&error)
                        || (error.kind() == ErrorKind::Refused && error.code().is_none()) =>
                {
                    failures.push(error);
                }
                answer => {
                    self.last_to_answer.store(index, Ordering::Relaxed);
                    if self.outage.swap(None).is_some() {
                        tracing::info!("the schema registry answers again");
                    }
                    return answer;
                }
            }
        }
        let failure = failures.swap_remove(failures.iter().position(is_outage).unwrap_or(0));
        if is_outage(&failure) && self.outage.swap(Some(failure.clone().into())).is_none() {
            tracing::warn!("an outage has begun: {failure}");
        }
        Err(failure)
    }

    async fn call_server<T: DeserializeOwned>(
        &self,
        url: &str,
        path: &str,
        body: &Option<Bytes>,
    ) -> Result<T> {
        let mut response = self.send(url, path, body).await?;
        if response.status() == StatusCode::UNAUTHORIZED
            && self.login.as_ref().is_some_and(Login::renew)
        {
            response = self.send(url, path, body).await?;
        }
        let status = response.status();
        if status.is_success() {
            return serde_json::from_slice(response.body()).map_err(|_| no_registry(url, status));
        }
        let refusal: Option<Refusal> = serde_json::from_slice(response.body()).ok();
        let code = refusal.as_ref().map(|it| it.error_code);
        let is_new_path = NEW_PATHS.iter().any(|start| path.starts_with(start));
        let is_json = serde_json::from_slice::<IgnoredAny>(response.body()).is_ok();
        let kind = match status.as_u16() {
            408 | 429 | 500.. => ErrorKind::Unavailable,
            401 | 403 => ErrorKind::Refused,
            404 if code.is_some_and(|code| NOT_FOUND.contains(&code)) => ErrorKind::NotFound,
            // A load balancer with nobody behind it says 404 too.
            404 if is_new_path && is_json && self.is_registry(url).await? => ErrorKind::NotFound,
            400..404 | 405.. if code.is_some() => ErrorKind::Refused,
            _ => return Err(no_registry(url, status)),
        };
        let detail = match (status, refusal.and_then(|it| it.message)) {
            // Its own words could repeat the credentials.
            (StatusCode::UNAUTHORIZED, _) if self.login.is_some() => {
                "; check the credentials".into()
            }
            (StatusCode::UNAUTHORIZED, _) => {
                "; it needs a login, such as basic.auth.user.info".into()
            }
            (_, Some(message)) => format!(": {}", message.replace(char::is_control, " ")),
            (_, None) => String::new(),
        };
        let message = format_args!("the schema registry at {url} answered {status}{detail}");
        Err(Error::new(kind, message).with_code(code))
    }

    async fn is_registry(&self, url: &str) -> Result<bool> {
        let response = self.send(url, PING, &None).await?;
        Ok(response.status().is_success()
            && serde_json::from_slice::<Vec<String>>(response.body()).is_ok())
    }

    async fn send(&self, url: &str, path: &str, body: &Option<Bytes>) -> Result<Response<Bytes>> {
        let mut request = Request::new(body.clone().unwrap_or_default());
        *request.method_mut() = if body.is_some() { Method::POST } else { Method::GET };
        *request.uri_mut() = (format!("{url}{path}").parse())
            .map_err(|cause| Error::over_limit(format_args!("a subject makes no URL: {cause}")))?;
        let headers = request.headers_mut();
        headers.extend([(ACCEPT, MEDIA_TYPE), (CONTENT_TYPE, MEDIA_TYPE)]);
        if let Some(login) = &self.login {
            headers.insert(AUTHORIZATION, login.authorization(&self.route).await?);
        }
        headers.extend(self.headers.clone());
        let response = self.http.send(&self.route, request, self.request_timeout).await;
        response.map_err(|cause| match cause.kind() {
            gracchus::ErrorKind::LimitExceeded => Error::over_limit(cause),
            gracchus::ErrorKind::Tls => {
                let message = format_args!(
                    "{cause}; check schema.registry.ssl.*, or in code the builder's tls"
                );
                Error::new(unanswered(&cause).kind(), message)
            }
            _ => unanswered(&cause),
        })
    }
}

fn is_outage(error: &Error) -> bool {
    error.kind() == ErrorKind::Unavailable
}

pub fn unanswered(cause: &gracchus::Error) -> Error {
    let kind = if cause.is_retriable() { ErrorKind::Unavailable } else { ErrorKind::Refused };
    Error::new(kind, format_args!("cannot ask the schema registry: {cause}"))
}

/// It counts as an outage, since a page that stands in for a server looks the same.
fn no_registry(url: &str, status: StatusCode) -> Error {
    let message =
        format_args!("{url} answered {status}, but not as a schema registry would; check the URL");
    Error::new(ErrorKind::Unavailable, message)
}

impl fmt::Debug for Servers {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.urls.fmt(f)
    }
}
