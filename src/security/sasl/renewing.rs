//! A credential that expires, shared by all connections and renewed before its end.

use std::panic::AssertUnwindSafe;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant, SystemTime};

use futures_util::FutureExt;
use futures_util::future::{BoxFuture, Shared};
use tokio::runtime::Handle;
use tokio::time::timeout;
use tracing::Instrument;

use crate::runtime::{FOREVER, Task, lock, now};
use crate::{Error, ErrorKind, Result};

/// The share of its life after which a credential is renewed, as in the Java client.
const RENEW_AFTER: f64 = 0.8;
/// How long a login waits for a renewal while the old credential is still good.
const PATIENCE: Duration = Duration::from_secs(1);
/// A failure stands this long, so that many connections do not flood a server that is down.
const PAUSE_AFTER_FAILURE: Duration = Duration::from_secs(1);
/// For this long, any failure of a source that has served before counts as an outage. A file that is
/// being replaced must not fail a running producer's records.
const GRACE: Duration = Duration::from_secs(10);
const LONGEST_FETCH: Duration = Duration::from_secs(60);

/// A credential, and how long it lasts from the moment at which it was asked for.
pub(super) struct Lease<T> {
    pub value: T,
    pub lifetime: Duration,
}

/// What a login gets.
pub(super) struct Held<T> {
    pub value: Arc<T>,
    /// Whether it was fetched before this login began. A new one may then pass where it fails.
    pub is_reused: bool,
}

/// Nothing is fetched until a login asks, so an idle client costs its provider nothing.
pub(super) struct Renewing<T>(Arc<Mutex<State<T>>>);

type Fetching<T> = Shared<BoxFuture<'static, Result<Arc<T>>>>;

struct State<T> {
    current: Option<Current<T>>,
    /// The task carries a fetch on when the login that began it gives up.
    fetching: Option<(Fetching<T>, Task)>,
    has_served: bool,
    failure: Option<Failure>,
}

/// The latest of some failures in a row.
struct Failure {
    error: Error,
    at: Instant,
    first_at: Instant,
}

impl<T> State<T> {
    fn note_failure(&mut self, error: Error) -> Error {
        let ongoing = self.failure.take().filter(|last| now() < last.at + GRACE);
        let first_at = ongoing.map_or_else(now, |last| last.first_at);
        let is_final = !error.is_retriable();
        let is_excused = is_final && self.has_served && now() < first_at + GRACE;
        if self.current.as_ref().is_some_and(|it| it.age() < it.lifetime) {
            tracing::warn!("{error}; the credentials in use are still good");
        } else if is_excused {
            tracing::warn!("{error}; trying again");
        }
        let error = if is_excused { error.retriable(true) } else { error };
        self.failure.insert(Failure { error, at: now(), first_at }).error.clone()
    }
}

struct Current<T> {
    value: Arc<T>,
    lifetime: Duration,
    asked_at: (Instant, SystemTime),
}

impl<T> Current<T> {
    /// The monotonic clock stands still while a machine sleeps, and the other can be set back.
    fn age(&self) -> Duration {
        let (monotonic, wall) = self.asked_at;
        now().saturating_duration_since(monotonic).max(wall.elapsed().unwrap_or_default())
    }
}

impl<T> Default for Renewing<T> {
    fn default() -> Self {
        let state = State { current: None, fetching: None, has_served: false, failure: None };
        Self(Arc::new(Mutex::new(state)))
    }
}

impl<T: Send + Sync + 'static> Renewing<T> {
    /// The shared credential. `fetch` is called if that is missing or near its end, unless a fetch
    /// is under way. A failed fetch is an error only once the old credential has expired.
    pub(super) async fn get<F>(&self, fetch: impl FnOnce() -> F) -> Result<Held<T>>
    where
        F: Future<Output = Result<Lease<T>>> + Send + 'static,
    {
        let fetching = {
            let mut state = lock(&self.0);
            let is_young = |it: &&Current<T>| it.age() < it.lifetime.mul_f64(RENEW_AFTER);
            if let Some(current) = state.current.as_ref().filter(is_young) {
                return Ok(Held { value: current.value.clone(), is_reused: true });
            }
            match (&state.fetching, &state.failure) {
                (Some((fetching, _)), _) => Ok(fetching.clone()),
                (_, Some(last)) if now() < last.at + PAUSE_AFTER_FAILURE => Err(last.error.clone()),
                _ => Ok(state.fetching.insert(self.start(fetch())).0.clone()),
            }
        };
        let mut renewal = Box::pin(async { fetching?.await }.fuse());
        let mut outcome = None;
        if let Some((_, time_left)) = self.still_good() {
            outcome = timeout(PATIENCE.min(time_left / 2), &mut renewal).await.ok();
            if let (None | Some(Err(_)), Some((value, _))) = (&outcome, self.still_good()) {
                return Ok(Held { value, is_reused: true });
            }
        }
        let value = match outcome {
            Some(outcome) => outcome?,
            None => renewal.await?,
        };
        Ok(Held { value, is_reused: false })
    }

    /// Forgets a credential that a broker refused, unless a newer one has taken its place.
    pub(super) fn discard(&self, refused: &Held<T>) {
        lock(&self.0).current.take_if(|current| Arc::ptr_eq(&current.value, &refused.value));
    }

    fn still_good(&self) -> Option<(Arc<T>, Duration)> {
        let state = lock(&self.0);
        let current = state.current.as_ref()?;
        Some((current.value.clone(), current.lifetime.checked_sub(current.age())?))
    }

    fn start(
        &self,
        fetch: impl Future<Output = Result<Lease<T>>> + Send + 'static,
    ) -> (Fetching<T>, Task) {
        let (state, asked_at) = (Arc::downgrade(&self.0), (now(), SystemTime::now()));
        let fetching = async move {
            // A panic in a program's own source would otherwise meet every later login too.
            let fetch = AssertUnwindSafe(fetch).catch_unwind();
            let fetch =
                fetch.map(|outcome| outcome.unwrap_or_else(|_| Err(Error::task_ended("login"))));
            let outcome = timeout(LONGEST_FETCH, fetch).await.unwrap_or_else(|_| {
                let message = format!("no credentials came in {LONGEST_FETCH:?}");
                Err(Error::new(ErrorKind::Timeout, message))
            });
            let state = state.upgrade().ok_or_else(|| Error::task_ended("login"))?;
            let mut state = lock(&state);
            state.fetching = None;
            let Lease { value, lifetime } = outcome.map_err(|error| state.note_failure(error))?;
            (state.has_served, state.failure) = (true, None);
            let (value, lifetime) = (Arc::new(value), lifetime.min(FOREVER));
            Ok(state.current.insert(Current { value, lifetime, asked_at }).value.clone())
        };
        let fetching = fetching.in_current_span().boxed().shared();
        (fetching.clone(), Task::spawn(&Handle::current(), fetching.map(drop)))
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicU32, Ordering};

    use futures_util::future::join_all;
    use tokio::time::sleep;

    use super::*;

    const SECOND: Duration = Duration::from_secs(1);

    /// Hands out 1, 2, 3 and so on, each good for 100 s.
    #[derive(Default)]
    struct Provider {
        credentials: Renewing<u32>,
        calls: AtomicU32,
    }

    impl Provider {
        async fn get(&self, delay: Duration, is_up: bool) -> Result<Held<u32>> {
            let fetch = || {
                let value = self.calls.fetch_add(1, Ordering::Relaxed) + 1;
                async move {
                    sleep(delay).await;
                    let lease = Lease { value, lifetime: 100 * SECOND };
                    is_up.then_some(lease).ok_or_else(|| Error::config("it is down"))
                }
            };
            self.credentials.get(fetch).await
        }

        async fn value(&self, delay: Duration, is_up: bool) -> Option<u32> {
            self.get(delay, is_up).await.ok().map(|held| *held.value)
        }
    }

    #[tokio::test(start_paused = true)]
    async fn logins_share_one_fetch_until_four_fifths_of_its_life_have_passed() {
        let provider = Provider::default();
        assert_eq!(join_all([(); 9].map(|()| provider.value(SECOND, true))).await, [Some(1); 9]);
        sleep(78 * SECOND).await;
        assert!(provider.get(SECOND, true).await.unwrap().is_reused);
        sleep(2 * SECOND).await;
        assert_eq!(provider.value(SECOND / 2, true).await, Some(2));
    }

    #[tokio::test(start_paused = true)]
    async fn an_outage_matters_only_once_the_credential_has_expired() {
        let provider = Provider::default();
        provider.value(Duration::ZERO, true).await;
        sleep(90 * SECOND).await;
        for _ in 0..9 {
            assert_eq!(provider.value(Duration::ZERO, false).await, Some(1));
        }
        assert_eq!(provider.calls.load(Ordering::Relaxed), 2);
        sleep(11 * SECOND).await;
        assert_eq!(provider.value(Duration::ZERO, false).await, None);
        sleep(SECOND).await;
        assert_eq!(provider.value(Duration::ZERO, true).await, Some(4));
    }

    #[tokio::test(start_paused = true)]
    async fn a_source_that_has_served_fails_for_good_only_after_a_while() {
        let provider = Provider::default();
        let may_pass =
            async || provider.get(Duration::ZERO, false).await.err().unwrap().is_retriable();
        assert!(!may_pass().await);
        sleep(SECOND).await;
        provider.value(Duration::ZERO, true).await;
        for _ in 0..2 {
            sleep(200 * SECOND).await;
            for seconds in 0..12 {
                assert_eq!(may_pass().await, seconds < 10, "after {seconds} s");
                sleep(SECOND).await;
            }
        }
    }

    #[tokio::test(start_paused = true)]
    async fn a_panic_in_one_fetch_spoils_no_other() {
        let provider = Provider::default();
        assert!(provider.credentials.get(|| async { panic!("a bug") }).await.is_err());
        sleep(SECOND).await;
        assert_eq!(provider.value(Duration::ZERO, true).await, Some(1));
    }

    #[tokio::test(start_paused = true)]
    async fn a_slow_renewal_holds_no_login_up_and_ends_by_itself() {
        let provider = Provider::default();
        provider.value(Duration::ZERO, true).await;
        sleep(85 * SECOND).await;
        let began = now();
        assert_eq!(provider.value(5 * SECOND, true).await, Some(1));
        assert_eq!(now() - began, PATIENCE);
        sleep(5 * SECOND).await;
        let held = provider.get(Duration::ZERO, false).await.unwrap();
        assert_eq!((*held.value, held.is_reused), (2, true));
    }

    #[tokio::test(start_paused = true)]
    async fn a_refusal_discards_only_the_credential_that_was_refused() {
        let provider = Provider::default();
        let first = provider.get(Duration::ZERO, true).await.unwrap();
        for _ in 0..2 {
            provider.credentials.discard(&first);
            assert_eq!(provider.value(Duration::ZERO, true).await, Some(2));
        }
    }
}
