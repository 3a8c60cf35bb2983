//! Retrying as librdkafka does: it waits for a broker for as long as it may, and then takes that
//! broker's answer as final.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use gracchus::admin::{Admin, Results};
use gracchus::{Error, ErrorKind};
use tokio::time::{sleep, timeout_at};

use crate::client::Core;
use crate::error::RDKafkaErrorCode as Code;

const FIRST_PAUSE: Duration = Duration::from_millis(20);
const LONGEST_PAUSE: Duration = Duration::from_millis(500);
/// The native call gives up a little earlier than we do, and so tells which items have ended.
const GRACE: Duration = Duration::from_millis(20);

/// Makes single attempts, until a deadline if there is one.
#[derive(Clone)]
pub(crate) struct Attempts {
    pub admin: Admin,
    pub deadline: Option<Instant>,
}

impl Attempts {
    pub fn new(core: &Core, deadline: Option<Instant>) -> Self {
        Self { admin: core.native.admin().without_retries(), deadline }
    }

    /// Gives `None` if no broker has answered in time.
    pub async fn one<T, F>(&self, attempt: impl Fn(Admin) -> F) -> Option<gracchus::Result<T>>
    where
        F: Future<Output = gracchus::Result<T>>,
    {
        let attempt = |admin, _| {
            let attempting = attempt(admin);
            async { [((), attempting.await)] }
        };
        self.repeat(vec![()], attempt).await.remove(&())
    }

    /// Leaves out the items that no broker has answered in time.
    pub async fn each<K: Ord, T, F>(
        &self,
        items: Vec<K>,
        attempt: impl Fn(Admin, Vec<K>) -> F,
    ) -> BTreeMap<K, gracchus::Result<T>>
    where
        F: Future<Output = Results<K, T>>,
    {
        self.repeat(items, attempt).await
    }

    async fn repeat<K: Ord, T, F>(
        &self,
        mut items: Vec<K>,
        attempt: impl Fn(Admin, Vec<K>) -> F,
    ) -> BTreeMap<K, gracchus::Result<T>>
    where
        F: Future<Output: IntoIterator<Item = (K, gracchus::Result<T>)>>,
    {
        let mut ended = BTreeMap::new();
        let repeating = async {
            let mut pause = FIRST_PAUSE;
            while !items.is_empty() && !self.time_left().is_zero() {
                let admin = self.admin.timeout(self.time_left());
                for (item, outcome) in attempt(admin, std::mem::take(&mut items)).await {
                    match &outcome {
                        Err(error) if found_no_broker(error) => items.push(item),
                        _ => drop(ended.insert(item, outcome)),
                    }
                }
                if !items.is_empty() {
                    sleep(pause.min(self.time_left())).await;
                    pause = (pause * 2).min(LONGEST_PAUSE);
                }
            }
        };
        match self.deadline.and_then(|deadline| deadline.checked_add(GRACE)) {
            Some(deadline) => drop(timeout_at(deadline.into(), repeating).await),
            None => repeating.await,
        }
        ended
    }

    /// Waits before a question is asked again, and says whether there is still time for that.
    pub async fn pause(&self) -> bool {
        sleep(self.time_left().min(5 * FIRST_PAUSE)).await;
        !self.time_left().is_zero()
    }

    fn time_left(&self) -> Duration {
        self.deadline.map_or(Duration::MAX, |at| at.saturating_duration_since(Instant::now()))
    }
}

/// Whether the broker that is needed could not be found or reached, and so has changed nothing.
fn found_no_broker(error: &Error) -> bool {
    use ErrorKind::{Authentication, NotKafka, Timeout, Tls, Unreachable};
    let lacks_coordinator = matches!(
        Code::of(error),
        Code::CoordinatorLoadInProgress | Code::CoordinatorNotAvailable | Code::NotCoordinator
    );
    let is_cut_off =
        matches!(error.kind(), Authentication | NotKafka | Timeout | Tls | Unreachable);
    !error.may_be_written() && (lacks_coordinator || is_cut_off)
}

/// Turns a call that ran out of time, or that failed, into its code.
pub(crate) fn coded<T>(outcome: Option<gracchus::Result<T>>) -> Result<T, Code> {
    outcome.ok_or(Code::OperationTimedOut)?.map_err(|error| Code::of(&error))
}
