//! SaslHandshake and SaslAuthenticate: choosing a mechanism, and carrying its messages.

use std::fmt;
use std::ops::RangeInclusive;
use std::time::Duration;

use bytes::Bytes;

use crate::{ApiKey, DecodeError, ErrorCode, Reader, Request, Writer};

#[derive(Debug, Clone)]
pub struct SaslHandshakeRequest<'a> {
    pub mechanism: &'a str,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct SaslHandshakeResponse {
    pub error: Option<ErrorCode>,
    pub mechanisms: Vec<String>,
}

impl Request for SaslHandshakeRequest<'_> {
    const KEY: ApiKey = ApiKey::SaslHandshake;
    type Response = SaslHandshakeResponse;

    /// After version 0 a mechanism's messages would go unframed, with no way to refuse them.
    fn versions(&self) -> RangeInclusive<i16> {
        1..=1
    }

    fn encode(&self, w: &mut Writer) {
        w.str(self.mechanism);
    }

    fn decode(r: &mut Reader<'_>) -> Result<Self::Response, DecodeError> {
        Ok(SaslHandshakeResponse {
            error: r.error()?,
            mechanisms: r.array(|r| Ok(r.str()?.to_owned()))?,
        })
    }
}

pub struct SaslAuthenticateRequest<'a> {
    pub message: &'a [u8],
}

impl fmt::Debug for SaslAuthenticateRequest<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SaslAuthenticateRequest").finish_non_exhaustive()
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct SaslAuthenticateResponse {
    pub error: Option<ErrorCode>,
    pub error_message: Option<String>,
    pub message: Bytes,
    /// How soon the connection must authenticate again (KIP-368).
    pub session_lifetime: Option<Duration>,
}

impl Request for SaslAuthenticateRequest<'_> {
    const KEY: ApiKey = ApiKey::SaslAuthenticate;
    type Response = SaslAuthenticateResponse;

    fn versions(&self) -> RangeInclusive<i16> {
        0..=2
    }

    fn encode(&self, w: &mut Writer) {
        w.nullable_bytes(Some(self.message));
        w.no_tags();
    }

    fn decode(r: &mut Reader<'_>) -> Result<Self::Response, DecodeError> {
        Ok(SaslAuthenticateResponse {
            error: r.error()?,
            error_message: r.nullable_string()?,
            message: r.nullable_bytes()?.unwrap_or_default(),
            session_lifetime: match r.since(1, Reader::i64)? {
                0 => None,
                // A token that has just run out gives a negative one.
                millis => Some(Duration::from_millis(millis.max(0).unsigned_abs())),
            },
        })
    }
}
