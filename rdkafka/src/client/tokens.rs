//! OAUTHBEARER tokens that the context makes on the polling thread, and that connections wait for.

use std::error::Error;
use std::sync::{Arc, Mutex};
use std::time::{Duration, SystemTime};

use gracchus::Sasl;
use gracchus::sasl::Token;
use tokio::sync::watch;

use super::{Notice, Notices, OAuthToken};
use crate::error::RDKafkaErrorCode;
use crate::runtime::{Task, lock};

/// The share of a token's life after which the next is asked for.
const RENEW_AFTER: f64 = 0.8;
const RETRY_AFTER: Duration = Duration::from_secs(10);
/// A context that gives a nearly expired token again and again is asked no more often than this.
const SHORTEST_WAIT: Duration = Duration::from_secs(1);

pub(super) struct Tokens {
    latest: watch::Sender<Option<Token>>,
    notices: Notices,
    renewal: Mutex<Renewal>,
}

#[derive(Default)]
struct Renewal {
    timer: Option<Task>,
    last_failure: Option<String>,
}

impl Tokens {
    /// Asks for the first token.
    pub fn start(notices: Notices) -> Arc<Self> {
        notices.post(Notice::TokenWanted);
        Arc::new(Self { latest: watch::Sender::new(None), notices, renewal: Mutex::default() })
    }

    pub fn sasl(&self) -> Sasl {
        let latest = self.latest.subscribe();
        Sasl::oauth_bearer(move || {
            let mut latest = latest.clone();
            async move {
                let token = latest.wait_for(Option::is_some).await.ok().and_then(|it| it.clone());
                token.ok_or("the client was dropped before it had a token")
            }
        })
    }

    pub fn has_token(&self) -> bool {
        self.latest.borrow().is_some()
    }

    pub async fn first(&self) {
        drop(self.latest.subscribe().wait_for(Option::is_some).await);
    }

    /// Takes what the context has made. After a failure, connections go on with the earlier token.
    pub fn accept(&self, made: Result<OAuthToken, Box<dyn Error>>) {
        let (wait, failure) = match made.map_err(|cause| cause.to_string()).and_then(check) {
            Ok((token, life)) => {
                self.latest.send_replace(Some(token));
                (life.mul_f64(RENEW_AFTER).max(SHORTEST_WAIT), None)
            }
            Err(failure) => (RETRY_AFTER, Some(failure)),
        };
        let notices = self.notices.clone();
        let timer = Task::spawn(async move {
            tokio::time::sleep(wait).await;
            notices.post(Notice::TokenWanted);
        });
        let next = Renewal { timer: Some(timer), last_failure: failure.clone() };
        let earlier = std::mem::replace(&mut *lock(&self.renewal), next);
        if let Some(failure) = failure.filter(|it| earlier.last_failure.as_ref() != Some(it)) {
            let reason = format!("the context made no OAUTHBEARER token: {failure}");
            self.notices.error(RDKafkaErrorCode::Authentication, reason);
        }
    }

    pub fn stop(&self) {
        lock(&self.renewal).timer = None;
    }
}

/// Gives the token and the life that it has left.
fn check(made: OAuthToken) -> Result<(Token, Duration), String> {
    let expiry = Duration::from_millis(made.lifetime_ms.try_into().unwrap_or(0));
    let life = expiry.saturating_sub(SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default());
    if life.is_zero() {
        return Err("it has expired: lifetime_ms is the time of expiry, counted from 1970".into());
    }
    if !made.token.bytes().all(|byte| byte.is_ascii_graphic() || byte.is_ascii_whitespace()) {
        return Err("it holds other than printable ASCII".into());
    }
    Ok((Token::new(made.token), life))
}
