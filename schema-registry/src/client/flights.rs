//! Sharing one request among all who need its answer, and repeating it through an outage.

use std::collections::BTreeMap;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use tokio::sync::watch;
use tokio::time::sleep;

use crate::{Error, ErrorKind, Result};

/// A failure is given to later callers for this long, so that their number does not add to the load.
const FAILURE_IS_KEPT_FOR: Duration = Duration::from_millis(250);
const FIRST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_secs(1);

type Outcome = watch::Receiver<Option<Result<()>>>;

/// The work that is under way, by what it is for.
pub struct Flights<K>(Mutex<BTreeMap<K, Outcome>>);

impl<K> Default for Flights<K> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<K: Ord> Flights<K> {
    /// Runs `work`, unless some is under way for this key. It runs in a task, so that it depends on
    /// no caller being polled.
    pub async fn join(
        &self,
        key: K,
        work: impl Future<Output = Result<()>> + Send + 'static,
    ) -> Result<()> {
        let mut outcome = {
            let mut flights = self.0.lock().unwrap_or_else(PoisonError::into_inner);
            // A flight is over once its task has dropped the sender, however that came about.
            flights.retain(|_, outcome| outcome.has_changed().is_ok());
            flights.entry(key).or_insert_with(|| start(work)).clone()
        };
        let outcome = outcome.wait_for(Option::is_some).await.ok().and_then(|it| it.clone());
        outcome.unwrap_or_else(|| {
            Err(Error::new(ErrorKind::Unavailable, "the task that asked the registry has ended"))
        })
    }
}

fn start(work: impl Future<Output = Result<()>> + Send + 'static) -> Outcome {
    let (sender, outcome) = watch::channel(None);
    tokio::spawn(async move {
        let outcome = work.await;
        let is_outage = outcome.as_ref().is_err_and(|it| it.kind() == ErrorKind::Unavailable);
        sender.send_replace(Some(outcome));
        if is_outage {
            sleep(FAILURE_IS_KEPT_FOR).await;
        }
    });
    outcome
}

/// Repeats `attempt` for as long as the registry is unavailable.
pub async fn until_available<F: Future<Output = Result<()>>>(
    attempt: impl Fn() -> F,
) -> Result<()> {
    let mut pause = FIRST_PAUSE;
    loop {
        match attempt().await {
            Err(error) if error.kind() == ErrorKind::Unavailable => sleep(pause).await,
            outcome => return outcome,
        }
        pause = (pause * 2).min(LONGEST_PAUSE);
    }
}
