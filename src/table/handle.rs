//! The application's side of a table.

use std::borrow::Borrow;
use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use bytes::Bytes;
use tokio::sync::watch;

use super::changes::Changes;
use super::shared::{Condition, Shared};
use super::status::Status;
use crate::Result;
use crate::runtime::now;

/// The latest value of each key of a topic, kept up to date in the background.
///
/// Clones are cheap and share one map, which any task or thread can read. The table stops when the
/// last of them is dropped. [The manual](crate::manual::tables) says how it meets trouble.
///
/// ```no_run
/// use gracchus::table::Table;
///
/// # async fn example(client: gracchus::Client) -> gracchus::Result<()> {
/// let prices = Table::builder(&client, "prices").build()?;
/// prices.loaded().await?;
/// if let Some(price) = prices.get(b"apples".as_slice()) {
///     println!("apples cost {price:?}");
/// }
/// # Ok(()) }
/// ```
pub struct Table<K = Bytes, V = Bytes> {
    pub(super) shared: Arc<Shared<K, V>>,
    /// Asks the task for a check. The task ends when no sender is left.
    pub(super) requests: watch::Sender<()>,
}

/// Reading, which never waits for the network. Until the table is loaded, it shows what has been
/// read so far.
impl<K: Ord + Clone, V> Table<K, V> {
    /// The value of a key.
    pub fn get<Q: Ord + ?Sized>(&self, key: &Q) -> Option<Arc<V>>
    where
        K: Borrow<Q>,
    {
        self.shared.read().get(key).cloned()
    }

    /// How many keys have a value.
    pub fn len(&self) -> usize {
        self.shared.read().len()
    }

    /// Whether no key has a value.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// All entries at one moment. It copies the keys and shares the values, and the table is not
    /// updated meanwhile.
    pub fn snapshot(&self) -> BTreeMap<K, Arc<V>> {
        self.shared.read().iter().map(|(key, value)| (key.clone(), value.clone())).collect()
    }

    /// Whether the table has read all that the topic held when it started.
    pub fn is_loaded(&self) -> bool {
        self.shared.condition.borrow().is_loaded
    }

    /// Whether the table is following its topic, and what it could not use.
    pub fn status(&self) -> Status {
        let bytes = self.shared.read().bytes();
        let condition = self.shared.condition.borrow();
        Status {
            is_loaded: condition.is_loaded,
            error: condition.error().cloned(),
            staleness: condition.reached.map(|(_, began)| now().saturating_duration_since(began)),
            bytes,
            reloads: condition.reloads,
            bad_records: condition.bad_records,
            last_bad_record: condition.last_bad_record.clone(),
        }
    }
}

/// Waiting. Each call fails if the table meets an error meanwhile, such as a topic that does not
/// exist or an outage of a minute. Unless that [is fatal](crate::Error::is_fatal), the table goes on
/// trying, and the call may be made again. All are safe to cancel.
impl<K: Ord + Clone, V> Table<K, V> {
    /// Waits until the table has read all that the topic held when it started. Under
    /// `ReadCommitted` that ends at the first open transaction.
    pub async fn loaded(&self) -> Result<()> {
        self.wait(|| self.is_loaded().then_some(())).await
    }

    /// Waits until the table has read all that was written before this call, so that a writer sees
    /// its own writes. Under `ReadCommitted` it also waits for the transactions that are open now.
    pub async fn catch_up(&self) -> Result<()> {
        let earlier = self.shared.last_check.load(Ordering::SeqCst);
        self.requests.send_replace(());
        let is_reached = |it: &Condition| it.reached.is_some_and(|(check, _)| check > earlier);
        self.wait(|| is_reached(&self.shared.condition.borrow()).then_some(())).await
    }

    /// Waits until `look` finds something, as in `wait_for(|table| table.get("apples"))`. It is
    /// called at once, and again after changes. It may not see a value that is soon replaced.
    pub async fn wait_for<T>(&self, mut look: impl FnMut(&Self) -> Option<T>) -> Result<T> {
        self.wait(|| look(self)).await
    }

    /// The changes from now on. To keep a copy of the table, call this first and then take a
    /// [`snapshot`](Self::snapshot).
    pub fn changes(&self) -> Changes<K, V> {
        Changes(self.shared.changes.upgrade().map(|sender| sender.subscribe()))
    }

    async fn wait<T>(&self, mut look: impl FnMut() -> Option<T>) -> Result<T> {
        let mut conditions = self.shared.condition.subscribe();
        let earlier_failures = conditions.borrow().failures;
        loop {
            let failure = {
                let condition = conditions.borrow_and_update();
                let is_new = condition.failures > earlier_failures;
                condition.failure.clone().filter(|error| is_new || error.is_fatal())
            };
            if let Some(outcome) = look().map(Ok).or(failure.map(Err)) {
                return outcome;
            }
            conditions.changed().await.expect("the table holds the sender");
        }
    }
}

impl<K, V> Clone for Table<K, V> {
    fn clone(&self) -> Self {
        Self { shared: self.shared.clone(), requests: self.requests.clone() }
    }
}

impl<K, V> fmt::Debug for Table<K, V> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (topic, len) = (&self.shared.topic, self.shared.read().len());
        f.debug_struct("Table").field("topic", topic).field("len", &len).finish_non_exhaustive()
    }
}
