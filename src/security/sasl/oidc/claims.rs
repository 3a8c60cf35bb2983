//! What a token says of itself. Nothing here is verified, so it only times renewals and explains
//! refusals.

use std::time::Duration;

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD as BASE64;
use serde_json::Value;

use crate::runtime::FOREVER;

/// For a token whose end nothing tells.
const UNKNOWN_LIFETIME_SECONDS: f64 = 60.0;
/// A new token that seems to have less of its life left than this is a sign of a wrong clock.
const LEAST_PLAUSIBLE_SHARE: f64 = 0.1;
/// Brokers allow this much by default.
const HARMLESS_SKEW_SECONDS: f64 = 30.0;
const MAX_CLAIM_CHARS: usize = 200;

pub(super) struct Claims {
    /// It is `null` for a token that is not a JWT.
    payload: Value,
    /// This machine's time, in seconds since the epoch.
    now: f64,
}

impl Claims {
    pub(super) fn of(token: &str, now: f64) -> Self {
        let payload = (token.split('.').nth(1))
            .and_then(|part| BASE64.decode(part.trim_end_matches('=')).ok())
            .and_then(|json| serde_json::from_slice(&json).ok());
        Self { payload: payload.filter(Value::is_object).unwrap_or_default(), now }
    }

    /// How long a token lasts that an endpoint has just handed out. The issuer's own figures do not
    /// depend on this machine's clock, which may only shorten them: some endpoints hand out a token
    /// again without counting its age.
    pub(super) fn lifetime_when_issued(&self, expires_in: Option<f64>) -> Duration {
        let stated = expires_in.into_iter().chain(self.span()).filter(|it| *it > 0.0);
        let stated = stated.reduce(f64::min);
        let least = stated.unwrap_or(0.0) * LEAST_PLAUSIBLE_SHARE;
        shortest([stated, self.time_until("exp").filter(|left| *left > least)])
    }

    /// How long a token of unknown age lasts. One that seems to have expired is not kept.
    pub(super) fn lifetime_when_found(&self) -> Duration {
        shortest([self.time_until("exp"), self.span()])
    }

    /// Brokers tell a client no more than `invalid_token`. `source` names where the token is from.
    pub(super) fn explain_refusal(&self, source: &str) -> String {
        let token = format!("the token from {source}");
        if self.payload.is_null() {
            return format!("{token} is not a JWT, and Kafka's own validator takes no other kind");
        }
        let [audience, issuer] = ["aud", "iss"].map(|claim| match &self.payload[claim] {
            Value::Null => "none".to_owned(),
            value => shown(&value.to_string(), MAX_CLAIM_CHARS),
        });
        let claims = format!("has the audience {audience} and the issuer {issuer}");
        // The claims are shown in any case, since it may be this machine's clock that is wrong.
        match self.time_fault() {
            Some(fault) => format!("{token} {fault} by this machine's clock, and {claims}"),
            None => format!(
                "{token} {claims}: compare them with the broker's \
                 sasl.oauthbearer.expected.audience and expected.issuer, or see its log"
            ),
        }
    }

    fn time_fault(&self) -> Option<String> {
        if let Some(left) = self.time_until("exp").filter(|left| *left <= 0.0) {
            return Some(format!("expired {:.0} s ago", left.abs()));
        }
        let wait = ["nbf", "iat"].into_iter().filter_map(|claim| self.time_until(claim));
        let wait = wait.reduce(f64::max).filter(|wait| *wait > HARMLESS_SKEW_SECONDS)?;
        Some(format!("shows clock skew, as it is dated {wait:.0} s ahead"))
    }

    fn time_until(&self, claim: &str) -> Option<f64> {
        Some(seconds(&self.payload[claim])? - self.now)
    }

    fn span(&self) -> Option<f64> {
        Some(self.time_until("exp")? - self.time_until("iat")?)
    }
}

fn shortest(seconds: [Option<f64>; 2]) -> Duration {
    let seconds = seconds.into_iter().flatten().reduce(f64::min);
    let seconds = seconds.unwrap_or(UNKNOWN_LIFETIME_SECONDS);
    Duration::from_secs_f64(seconds.clamp(0.0, FOREVER.as_secs_f64()))
}

/// Azure gives its numbers as strings.
pub(super) fn seconds(value: &Value) -> Option<f64> {
    let number = value.as_f64().or_else(|| value.as_str()?.parse().ok())?;
    // The difference of two such numbers is finite.
    (number.abs() < 1e18).then_some(number)
}

/// A server's text, made fit for one line of a log.
pub(super) fn shown(text: &str, max_chars: usize) -> String {
    text.chars().take(max_chars).map(|c| if c.is_control() { ' ' } else { c }).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn at(now: f64, payload: Value) -> Claims {
        Claims::of(&format!("e30.{}.c", BASE64.encode(payload.to_string())), now)
    }

    #[test]
    fn a_wrong_clock_neither_lengthens_a_tokens_life_nor_ends_it() {
        for now in [0.0, 5000.0, 5599.0, 90_000.0] {
            let lifetime = |claims, stated| at(now, claims).lifetime_when_issued(stated).as_secs();
            assert_eq!(lifetime(json!({"iat": 5000, "exp": 5600}), None), 600);
            assert_eq!(lifetime(json!({"iat": 5000, "exp": 5600}), Some(3600.0)), 600);
            assert_eq!(lifetime(json!({"exp": 5600}), Some(600.0)), 600);
        }
    }

    #[test]
    fn a_token_that_has_aged_lasts_for_what_is_left() {
        let claims = |now| at(now, json!({"iat": 5000, "exp": 5600}));
        assert_eq!(claims(5400.0).lifetime_when_issued(Some(600.0)).as_secs(), 200);
        assert_eq!(claims(5590.0).lifetime_when_issued(Some(10.0)).as_secs(), 10);
        let found = [0.0, 5590.0, 6000.0].map(|now| claims(now).lifetime_when_found().as_secs());
        assert_eq!(found, [600, 10, 0]);
    }

    #[test]
    fn an_opaque_token_lasts_as_long_as_the_endpoint_says_or_else_a_minute() {
        let lifetime = |stated| Claims::of("opaque", 0.0).lifetime_when_issued(seconds(&stated));
        assert_eq!([json!(7), json!("7")].map(lifetime), [Duration::from_secs(7); 2]);
        for nonsense in [json!(null), json!(0), json!(-1), json!("NaN"), json!(1e300)] {
            assert_eq!(lifetime(nonsense).as_secs(), 60);
        }
    }
}
