//! SaslHandshake and SaslAuthenticate: choosing a mechanism, and carrying its messages.

use std::time::Duration;

use bytes::Bytes;

use crate::{ErrorCode, Secret};

structures! {
    pub struct SaslHandshakeRequest { mechanism: String }

    pub struct SaslHandshakeResponse { error: Option<ErrorCode>, mechanisms: Vec<String> }
}
// After version 0 a mechanism's messages would go unframed, with no way to refuse them.
request!(SaslHandshake: SaslHandshakeRequest => SaslHandshakeResponse, 1..=1);

structures! {
    pub struct SaslAuthenticateRequest { auth_bytes: Secret<Bytes> }

    pub struct SaslAuthenticateResponse {
        error: Option<ErrorCode>,
        error_message: Option<String>,
        auth_bytes: Secret<Bytes>,
        session_lifetime_ms: i64 [1..],
    }
}
request!(SaslAuthenticate: SaslAuthenticateRequest => SaslAuthenticateResponse, 0..=2);

impl SaslAuthenticateResponse {
    /// How soon the connection must authenticate again (KIP-368).
    pub fn session_lifetime(&self) -> Option<Duration> {
        // A token that has just run out gives a negative one.
        let millis = Some(self.session_lifetime_ms).filter(|millis| *millis != 0)?;
        Some(Duration::from_millis(millis.max(0).unsigned_abs()))
    }
}
