//! Opening a stream and learning which versions the broker speaks.

use std::io;
use std::ops::RangeInclusive;
use std::time::Duration;

use gracchus_protocol::messages::api_versions::{
    ApiRange, ApiVersionsRequest, ApiVersionsResponse,
};
use gracchus_protocol::{Reply, Request, decode_response, encode_request};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::time::{Instant, timeout_at};

use super::connector::Stream;
use super::{Address, Dialer};
use crate::{Error, ErrorKind, Result};

/// A real answer is under 2 KiB, and text read as a size is over 150 MB.
const ANSWER_LEN: RangeInclusive<u32> = 6..=64 * 1024;

const REQUEST: ApiVersionsRequest =
    ApiVersionsRequest { software_name: "gracchus", software_version: env!("CARGO_PKG_VERSION") };

/// What one broker speaks. Each API is negotiated alone: some services match no Kafka release.
pub(super) struct Versions(Vec<ApiRange>);

impl Versions {
    pub(super) fn highest_for<R: Request>(&self, request: &R) -> Result<i16> {
        let (key, ours) = (R::KEY, request.versions());
        let message = match self.0.iter().find(|api| api.key == key as i16) {
            Some(ApiRange { versions: theirs, .. }) => {
                let highest = *ours.end().min(theirs.end());
                if ours.contains(&highest) && theirs.contains(&highest) {
                    return Ok(highest);
                }
                format!("the broker speaks {key:?} versions {theirs:?}, and this needs {ours:?}")
            }
            None => format!("the broker does not serve {key:?}"),
        };
        Err(Error::new(ErrorKind::Unsupported, message))
    }
}

enum Refusal {
    Hangup(io::Error),
    NotKafka(&'static str),
}

pub(super) async fn open(
    dialer: &Dialer,
    address: &Address,
) -> Result<(Box<dyn Stream>, Reply<Versions>)> {
    let limit = dialer.connect_timeout;
    let deadline = Instant::now() + limit;
    let mut version = *REQUEST.versions().end();
    // Some services hang up on a version that they lack, so each try has a stream of its own.
    loop {
        let mut stream = timeout_at(deadline, dialer.connector.connect(address))
            .await
            .unwrap_or_else(|_| Err(io::Error::other(format!("no answer in {limit:?}"))))
            .map_err(|cause| {
                Error::new(ErrorKind::Unreachable, format!("cannot connect to {address}: {cause}"))
            })?;
        let frame = encode_request(&REQUEST, version, 0, &dialer.client_id)
            .map_err(|cause| Error::config(format!("the client id is too long: {cause}")))?;
        let Ok(answer) = timeout_at(deadline, exchange(&mut stream, &frame, version)).await else {
            let message = format!(
                "{address} took the connection but did not answer in {limit:?}: \
                 it is not a Kafka broker, or is stuck"
            );
            return Err(Error::new(ErrorKind::Timeout, message));
        };
        let throttle = answer.as_ref().map_or(Duration::ZERO, |reply| reply.throttle);
        version = match answer.map(|reply| reply.response) {
            Ok(ApiVersionsResponse::Supported(apis)) => {
                return Ok((stream, Reply { response: Versions(apis), throttle }));
            }
            Ok(ApiVersionsResponse::TooNew { highest }) if version > 0 => {
                highest.unwrap_or(0).clamp(0, version - 1)
            }
            Ok(ApiVersionsResponse::TooNew { .. }) => {
                let message = format!("{address} refuses every version of ApiVersions");
                return Err(Error::new(ErrorKind::Unsupported, message));
            }
            Ok(ApiVersionsResponse::Failed(code)) => {
                let message = format!("{address} refused the handshake with {code}");
                return Err(Error::new(ErrorKind::Broker, message).with_code(code).retriable(true));
            }
            Err(Refusal::Hangup(_)) if version > 0 => 0,
            Err(refusal) => return Err(refusal.into_error(address)),
        };
    }
}

async fn exchange(
    stream: &mut Box<dyn Stream>,
    request: &[u8],
    version: i16,
) -> Result<Reply<ApiVersionsResponse>, Refusal> {
    // A server that speaks first may have hung up already, and its words say more than that.
    if stream.write_all(request).await.is_ok() {
        let _ = stream.flush().await;
    }
    let len = stream.read_u32().await.map_err(Refusal::Hangup)?;
    if !ANSWER_LEN.contains(&len) {
        return Err(Refusal::NotKafka(match &len.to_be_bytes() {
            b"HTTP" => "it answered in HTTP",
            b"SSH-" => "it answered in SSH",
            [0x15 | 0x16, 0x03, ..] => "it answered in TLS, and this connection is in plain text",
            _ => "its answer is in another protocol",
        }));
    }
    let mut frame = vec![0; len as usize];
    stream.read_exact(&mut frame).await.map_err(Refusal::Hangup)?;
    let correlated = frame.starts_with(&[0; 4]);
    match decode_response::<ApiVersionsRequest>(&frame.into(), version) {
        Ok(reply) if correlated => Ok(reply),
        Err(_) if correlated && version > 0 => {
            let response = ApiVersionsResponse::TooNew { highest: None };
            Ok(Reply { response, throttle: Duration::ZERO })
        }
        _ => Err(Refusal::NotKafka("its answer does not parse")),
    }
}

impl Refusal {
    fn into_error(self, address: &Address) -> Error {
        let error = match self {
            // A proxy does the same while the broker behind it starts, so this may pass.
            Self::Hangup(cause) => Error::new(
                ErrorKind::NotKafka,
                format!(
                    "{address} closed the connection without answering ({cause}): \
                     it is not a Kafka broker, or is not ready"
                ),
            )
            .retriable(true),
            Self::NotKafka(sign) => {
                Error::new(ErrorKind::NotKafka, format!("{address} is not a Kafka broker: {sign}"))
            }
        };
        error.with_advice("check the port")
    }
}
