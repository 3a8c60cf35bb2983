//! The choice of a SASL login. Kerberos, OIDC and unsigned tokens come from the native settings.

use std::sync::Arc;

use gracchus::{ClientBuilder, Sasl};

use super::Notices;
use super::tokens::Tokens;
use crate::config::NativeClientConfig;
use crate::error::{KafkaError, KafkaResult};

/// Also gives the source of tokens, if the context is to make them.
pub(super) fn configure(
    builder: ClientBuilder,
    config: &NativeClientConfig,
    notices: &Notices,
) -> KafkaResult<(ClientBuilder, Option<Arc<Tokens>>)> {
    let Some(mechanism) = config.mechanism() else { return Ok((builder, None)) };
    let fail = |reason: &str| Err(KafkaError::ClientCreation(reason.to_owned()));
    if let Some(login) = by_password(mechanism) {
        return match config.text("sasl.username").zip(config.text("sasl.password")) {
            Some((name, password)) => Ok((builder.sasl(login(name.into(), password.into())), None)),
            None => fail(&format!("{mechanism} needs sasl.username and sasl.password")),
        };
    }
    match mechanism {
        "GSSAPI" if cfg!(not(feature = "gssapi")) => fail(
            "sasl.mechanism is GSSAPI, as it is by default, and that needs the feature \"gssapi\"",
        ),
        "OAUTHBEARER" if config.uses_oidc() && cfg!(not(feature = "curl")) => {
            fail("sasl.oauthbearer.method=oidc needs the feature \"curl\"")
        }
        "OAUTHBEARER" if !config.uses_oidc() && !config.makes_unsigned_tokens() => {
            let tokens = Tokens::start(notices.clone());
            Ok((builder.sasl(tokens.sasl()), Some(tokens)))
        }
        "GSSAPI" | "OAUTHBEARER" => Ok((builder, None)),
        _ => fail(
            "sasl.mechanism must be PLAIN, SCRAM-SHA-256, SCRAM-SHA-512, OAUTHBEARER or GSSAPI, \
             in capitals",
        ),
    }
}

pub(super) fn by_password(mechanism: &str) -> Option<fn(String, String) -> Sasl> {
    match mechanism {
        "PLAIN" => Some(Sasl::plain),
        "SCRAM-SHA-256" => Some(Sasl::scram_sha_256),
        "SCRAM-SHA-512" => Some(Sasl::scram_sha_512),
        _ => None,
    }
}
