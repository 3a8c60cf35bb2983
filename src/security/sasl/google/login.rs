//! The token that a broker is shown.

use std::sync::Arc;
use std::time::{SystemTime, UNIX_EPOCH};

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use serde_json::json;

use super::Google;
use super::search::{Identity, Search};
use crate::security::sasl::cloud::Cloud;
use crate::security::sasl::renewing::Renewing;
use crate::security::sasl::{BoxError, Exchange, Mechanism, Token, oauth};

const HEADER: &str = r#"{"typ":"JWT","alg":"GOOG_OAUTH2_TOKEN"}"#;

pub(super) struct ManagedKafka {
    search: Arc<Search>,
    identity: Renewing<Identity>,
}

impl ManagedKafka {
    pub(super) fn new(google: Google) -> Self {
        Self { search: Arc::new(Search::new(google)), identity: Renewing::default() }
    }
}

impl Mechanism for ManagedKafka {
    fn name(&self) -> &str {
        "OAUTHBEARER"
    }

    async fn authenticate(&self, broker: &mut Exchange<'_>) -> Result<(), BoxError> {
        let route = broker.route;
        let held = self.identity.get(|| self.search.clone().run(Cloud::new(route))).await?;
        let outcome = oauth::present(&token(&held.value), broker).await;
        broker.amend_refusal(|refusal| {
            self.identity.discard(&held);
            let Identity { principal, source, .. } = &*held.value;
            let advice = format!(
                "they came from {source}; check that they belong to {principal}, that it has the \
                 role roles/managedkafka.client, and this machine's clock"
            );
            // A new token may pass where one that was kept fails.
            refusal.with_advice(advice).retriable(held.is_reused)
        });
        outcome
    }
}

/// It has the shape of a JWT, with the access token in place of a signature.
fn token(identity: &Identity) -> Token {
    let seconds = |time: SystemTime| time.duration_since(UNIX_EPOCH).unwrap_or_default().as_secs();
    let claims = json!({
        "exp": seconds(identity.expiry),
        "iat": seconds(SystemTime::now()),
        "scope": "kafka",
        "sub": identity.principal,
    })
    .to_string();
    let parts = [HEADER, &claims, identity.access_token.expose()];
    Token::new(parts.map(|part| BASE64_URL_SAFE_NO_PAD.encode(part)).join("."))
}
