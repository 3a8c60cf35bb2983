//! The unsigned tokens that Java and librdkafka make for trying OAUTHBEARER out.

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::time::{Duration, SystemTime};

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD as BASE64;

use super::sasl::OWN_TOKENS;
use super::values::{Reason, positive};
use crate::Sasl;
use crate::sasl::Token;
use crate::security::Secret;

const DEFAULT_LIFETIME: Duration = Duration::from_secs(3600);

#[derive(Default)]
pub(super) struct UnsecuredTokens {
    /// The values are JSON.
    claims: BTreeMap<String, String>,
    extensions: Vec<(String, String)>,
    lifetime: Option<Duration>,
}

impl UnsecuredTokens {
    pub fn from_java(options: &BTreeMap<String, Secret>) -> Result<Self, Reason> {
        let mut tokens = Self::default();
        for (option, value) in options {
            let (kind, name) = option.split_once('_').unwrap_or((option, ""));
            let (name, value) = (name.to_owned(), value.expose());
            match kind.strip_prefix("unsecuredLogin") {
                Some("StringClaim") => _ = tokens.claims.insert(name, json_string(value)),
                Some("NumberClaim") => _ = tokens.claims.insert(name, json_number(value)?),
                Some("ListClaim") => {
                    let mut items = value.chars();
                    let separator = items.next().unwrap_or(',');
                    tokens.claims.insert(name, json_list(items.as_str(), separator));
                }
                Some("Extension") => tokens.extensions.push((name, value.to_owned())),
                Some("LifetimeSeconds") => tokens.lifetime = Some(lifetime(value)?),
                Some("PrincipalClaimName" | "ScopeClaimName") => {}
                _ => {
                    return Err(format!("only unsecuredLogin options are supported; {OWN_TOKENS}"));
                }
            }
        }
        if tokens.claims.is_empty() {
            return Err(format!(
                "it lacks unsecuredLoginStringClaim_sub; add that, or {OWN_TOKENS}"
            ));
        }
        Ok(tokens)
    }

    pub fn from_librdkafka(options: &str) -> Result<Self, Reason> {
        let expected = "expected principal=NAME, and any of principalClaimName, scope, \
                        scopeClaimName, lifeSeconds and extension_NAME";
        let options = options.split_whitespace().map(|option| option.split_once('='));
        let mut options: BTreeMap<_, _> = options.collect::<Option<_>>().ok_or(expected)?;
        let mut tokens = Self::default();
        let principal = json_string(options.remove("principal").ok_or(expected)?);
        tokens
            .claims
            .insert(options.remove("principalClaimName").unwrap_or("sub").into(), principal);
        let scope_claim = options.remove("scopeClaimName").unwrap_or("scope");
        if let Some(scope) = options.remove("scope") {
            tokens.claims.insert(scope_claim.into(), json_list(scope, ','));
        }
        tokens.lifetime = options.remove("lifeSeconds").map(lifetime).transpose()?;
        for (option, value) in options {
            let name = option.strip_prefix("extension_").ok_or(expected)?;
            tokens.extensions.push((name.into(), value.into()));
        }
        Ok(tokens)
    }

    pub fn into_sasl(self) -> Sasl {
        Sasl::oauth_bearer(move || {
            let token = Token::new(self.jwt(SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default()));
            let extensions = self.extensions.iter();
            let token = extensions.fold(token, |token, (name, value)| token.extension(name, value));
            std::future::ready(Ok::<_, Infallible>(token))
        })
    }

    fn jwt(&self, since_epoch: Duration) -> String {
        let seconds = |time: Duration| format!("{}.{:03}", time.as_secs(), time.subsec_millis());
        let mut claims = self.claims.clone();
        claims.insert("iat".into(), seconds(since_epoch));
        claims
            .insert("exp".into(), seconds(since_epoch + self.lifetime.unwrap_or(DEFAULT_LIFETIME)));
        let claims = claims.iter().map(|(name, value)| format!("{}:{value}", json_string(name)));
        let claims = format!("{{{}}}", Vec::from_iter(claims).join(","));
        format!("{}.{}.", BASE64.encode(r#"{"alg":"none"}"#), BASE64.encode(claims))
    }
}

fn lifetime(seconds: &str) -> Result<Duration, Reason> {
    let seconds =
        positive(seconds).map_err(|reason| format!("the lifetime in seconds: {reason}"))?;
    Ok(Duration::from_secs(seconds as u64))
}

fn json_string(text: &str) -> String {
    let escaped = text.chars().map(|c| match c {
        '"' | '\\' | ..' ' => format!("\\u{:04x}", u32::from(c)),
        c => c.into(),
    });
    format!("\"{}\"", String::from_iter(escaped))
}

fn json_number(text: &str) -> Result<String, Reason> {
    let number = text.parse::<f64>().ok().filter(|number| number.is_finite());
    Ok(number.ok_or("an unsecuredLoginNumberClaim is not a number")?.to_string())
}

fn json_list(items: &str, separator: char) -> String {
    let items = items.split(separator).filter(|item| !item.is_empty()).map(json_string);
    format!("[{}]", Vec::from_iter(items).join(","))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::settings::jaas::jaas;

    #[test]
    fn both_dialects_make_the_same_token() {
        let java = r#"OAuthBearerLoginModule required unsecuredLoginStringClaim_sub='a"é'
            unsecuredLoginListClaim_scope="|x|y" unsecuredLoginLifetimeSeconds=60
            unsecuredLoginExtension_zone="1";"#;
        let librdkafka = "principal=a\"é scope=x,y lifeSeconds=60 extension_zone=1";
        for tokens in [
            UnsecuredTokens::from_java(&jaas(java).unwrap().options).unwrap(),
            UnsecuredTokens::from_librdkafka(librdkafka).unwrap(),
        ] {
            let jwt = tokens.jwt(Duration::from_millis(1_000_050));
            let parts = jwt.split('.').map(|part| String::from_utf8(BASE64.decode(part).unwrap()));
            let claims = r#"{"exp":1060.050,"iat":1000.050,"scope":["x","y"],"sub":"a\u0022é"}"#;
            assert_eq!(Vec::from_iter(parts.flatten()), [r#"{"alg":"none"}"#, claims, ""]);
            assert_eq!(tokens.extensions, [("zone".into(), "1".into())]);
        }
    }
}
