//! The node's users, and the ways to log in as them.

use std::convert::Infallible;
use std::time::SystemTime;

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use gracchus::Sasl;
use gracchus::sasl::{BoxError, Exchange, Mechanism, Token};

pub const PASSWORD: &str = "alice-secret";
pub const NOBODYS_PASSWORD: &str = "nobody-secret";
pub const NON_ASCII_PASSWORD: &str = "pässwörd-密码-ª";
pub const WRONG_PASSWORD: &str = "mistaken-secret";
pub const KEY_PASSWORD: &str = "key-secret";
pub const STORE_PASSWORD: &str = "store-secret";
pub const PROXY_PASSWORD: &str = "proxy-secret";
pub const EXTENSION_VALUE: &str = "extension-secret";
/// Makes every token start alike, so that a log can be searched for all of them.
const CLAIMS_START: &str = r#"{"note":"token-secret","#;

pub fn with_password(username: &str, password: &str) -> [Sasl; 3] {
    [
        Sasl::plain(username, password),
        Sasl::scram_sha_256(username, password),
        Sasl::scram_sha_512(username, password),
    ]
}

/// Logs alice in by each built-in mechanism, and by one of our own.
pub fn every_mechanism() -> Vec<Sasl> {
    let tokens = Sasl::oauth_bearer(|| async {
        tokio::task::yield_now().await;
        Ok::<_, Infallible>(token(3600).extension("logicalCluster", EXTENSION_VALUE))
    });
    let own = Sasl::custom(Own("PLAIN"));
    with_password("alice", PASSWORD).into_iter().chain([tokens, own]).collect()
}

/// An unsigned JWT for alice, which expires so many seconds from now.
pub fn token(seconds_left: i64) -> Token {
    let expiry = SystemTime::UNIX_EPOCH.elapsed().unwrap().as_secs() as i64 + seconds_left;
    let claims = format!(r#"{CLAIMS_START}"sub":"alice","exp":{expiry}}}"#);
    let [header, claims] =
        [r#"{"alg":"none"}"#, &claims].map(|part| BASE64_URL_SAFE_NO_PAD.encode(part));
    Token::new(format!("{header}.{claims}."))
}

pub fn start_of_every_tokens_claims() -> String {
    BASE64_URL_SAFE_NO_PAD.encode(&CLAIMS_START[..CLAIMS_START.len() / 3 * 3])
}

/// Speaks PLAIN under the name given, with an authorization id, which the built-in one leaves out.
pub struct Own(pub &'static str);

impl Mechanism for Own {
    fn name(&self) -> &str {
        self.0
    }

    async fn authenticate(&self, broker: &mut Exchange<'_>) -> Result<(), BoxError> {
        assert_eq!(broker.host(), "127.0.0.1");
        broker.send(format!("alice\0alice\0{PASSWORD}").as_bytes()).await?;
        Ok(())
    }
}
