//! What the logins of AWS and Google find their credentials with: variables, files, programs and
//! servers.

pub(super) mod crypto;
mod reqsign;
pub(super) mod system;

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use bytes::Bytes;
use http::{Request, Response, StatusCode};
pub(super) use reqsign::system_time;
use serde_json::Value;

use crate::security::http::Http;
use crate::transport::Route;
use crate::{Error, ErrorKind, Result, Tls};

/// Under the default connect timeout, so that the error names the server that was silent.
const SERVER_TIME_LIMIT: Duration = Duration::from_secs(8);
/// Outside its cloud, a metadata server's address often swallows packets.
const METADATA_TIME_LIMIT: Duration = Duration::from_secs(3);
/// Brokers refuse credentials that are about to expire.
const EXPIRY_MARGIN: Duration = Duration::from_secs(30);
const MAX_QUOTED_CHARS: usize = 400;
/// AWS gives these with the status of a bad request.
const PASSING_FAULTS: [&str; 5] = [
    "Throttling",
    "RequestLimitExceeded",
    "IDPCommunicationError",
    "InvalidIdentityToken: Couldn't retrieve",
    "slow_down",
];

/// The surroundings of one search for credentials.
#[derive(Clone)]
pub(super) struct Cloud {
    variables: HashMap<String, String>,
    http: Arc<Http>,
    route: Route,
    time_limit: Duration,
}

impl Cloud {
    /// A blank variable counts as not set, since templates of deployments leave many of them.
    pub(super) fn new(route: &Route) -> Self {
        let variables = std::env::vars_os().filter_map(|(name, value)| {
            Some((name.into_string().ok()?, value.to_str()?.trim().to_owned()))
        });
        Self {
            variables: variables.filter(|(_, value)| !value.is_empty()).collect(),
            http: Arc::new(Http::new(Tls::new())),
            route: route.clone(),
            time_limit: SERVER_TIME_LIMIT,
        }
    }

    #[cfg(feature = "aws-msk")]
    pub(super) fn trusting(self, tls: Tls) -> Self {
        Self { http: Arc::new(Http::new(tls)), ..self }
    }

    #[cfg(feature = "aws-msk")]
    pub(super) fn with_variable(mut self, name: &str, value: &str) -> Self {
        self.variables.insert(name.into(), value.into());
        self
    }

    pub(super) fn for_metadata_server(&self) -> Self {
        Self { time_limit: METADATA_TIME_LIMIT, ..self.clone() }
    }

    pub(super) fn variable(&self, name: &str) -> Option<&str> {
        self.variables.get(name).map(String::as_str)
    }

    pub(super) fn is_on(&self, name: &str) -> bool {
        self.variable(name).is_some_and(|value| value.eq_ignore_ascii_case("true"))
    }

    /// The body of a server's answer, if that is a success.
    pub(super) async fn call(&self, request: http::Result<Request<Bytes>>) -> Result<Bytes> {
        let request = request
            .map_err(|cause| refused(format!("its URL or its token is malformed: {cause}")))?;
        Ok(self.send(request).await?.into_body())
    }

    async fn send(&self, request: Request<Bytes>) -> Result<Response<Bytes>> {
        let server = request.uri().host().unwrap_or_default().to_owned();
        let response = self.http.send(&self.route, request, self.time_limit).await;
        let response = response.map_err(|error| match error.kind() {
            ErrorKind::Tls if !error.is_retriable() => error.with_advice(format!(
                "the brokers' TLS settings do not apply to {server}; name its authority's \
                 certificate in SSL_CERT_FILE, or for AWS in AWS_CA_BUNDLE"
            )),
            _ => error,
        })?;
        match response.status().is_success() {
            true => Ok(response),
            false => Err(failure(&server, &response)),
        }
    }
}

/// A failure that asking again does not mend.
pub(super) fn refused(message: impl Into<String>) -> Error {
    Error::new(ErrorKind::Authentication, message)
}

/// Says whose failure it is. An outage stays retriable.
pub(super) fn of(source: impl std::fmt::Display) -> impl FnOnce(Error) -> Error {
    move |error| match error.kind() {
        // A client that waits for its cluster soon gives up on the other two kinds.
        _ if error.is_retriable() => error.escalate(ErrorKind::Unreachable, source),
        ErrorKind::Tls => error.escalate(ErrorKind::Tls, source),
        _ => error.escalate(ErrorKind::Authentication, source),
    }
}

/// Adds advice to a refusal. It would mislead after an outage or a failure of TLS.
pub(super) fn advising(advice: impl Into<String>) -> impl FnOnce(Error) -> Error {
    move |error| match error.is_retriable() || error.kind() == ErrorKind::Tls {
        true => error,
        false => error.with_advice(advice),
    }
}

/// How long credentials that end at `expiry` may be shown to brokers.
pub(super) fn usable_for(expiry: SystemTime) -> Result<Duration> {
    let left = expiry.duration_since(SystemTime::now()).map_err(|past| {
        refused(format!("they expired {} s ago", past.duration().as_secs()))
            .with_advice("renew them, or check this machine's clock")
    })?;
    Ok(left - EXPIRY_MARGIN.min(left / 2))
}

/// A JSON object. Its errors quote nothing of the text.
pub(super) fn json(text: &[u8]) -> Result<Value> {
    match serde_json::from_slice(text) {
        Ok(object @ Value::Object(_)) => Ok(object),
        Ok(_) => Err(refused("it is not a JSON object")),
        Err(cause) => Err(refused(format!("it is not JSON, at line {}", cause.line()))),
    }
}

pub(super) fn optional_field<'a>(object: &'a Value, name: &str) -> Option<&'a str> {
    object[name].as_str().map(str::trim).filter(|text| !text.is_empty())
}

pub(super) fn field<'a>(object: &'a Value, name: &str) -> Result<&'a str> {
    optional_field(object, name).ok_or_else(|| refused(format!("it has no {name}")))
}

pub(super) fn time_field(object: &Value, name: &str) -> Result<SystemTime> {
    (field(object, name)?.parse().map(system_time))
        .map_err(|_| refused(format!("its {name} is not a time such as 2030-01-31T12:00:00Z")))
}

pub(super) fn in_home(path: &str) -> Option<PathBuf> {
    std::env::home_dir().map(|home| home.join(path))
}

fn failure(server: &str, response: &Response<Bytes>) -> Error {
    let (status, reason) = (response.status(), explanation(response.body()));
    let is_outage = status.is_server_error()
        || [StatusCode::REQUEST_TIMEOUT, StatusCode::TOO_MANY_REQUESTS].contains(&status)
        || PASSING_FAULTS.iter().any(|code| reason.starts_with(code));
    refused(format!("{server} answered {status}")).with_detail(Some(&reason)).retriable(is_outage)
}

/// The reason in an error of OAuth, of Google's services or of AWS's. Nothing else is quoted.
fn explanation(body: &[u8]) -> String {
    let (object, text) = (json(body).unwrap_or_default(), String::from_utf8_lossy(body));
    let in_json = ["/error", "/error_description", "/error/message", "/message", "/Message"]
        .map(|place| object.pointer(place)?.as_str());
    let in_xml = ["<Code>", "<Message>"].map(|tag| text.split_once(tag)?.1.split('<').next());
    first_line(
        &Vec::from_iter(in_json.into_iter().chain(in_xml).flatten().map(str::trim)).join(": "),
    )
}

/// After the first line, AWS may repeat the request with its session token.
fn first_line(text: &str) -> String {
    text.chars().take_while(|c| !c.is_control()).take(MAX_QUOTED_CHARS).collect()
}
