//! A table's settings.

use std::error::Error as StdError;
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use tokio::runtime::Handle;
use tokio::sync::{broadcast, watch};
use tracing::Instrument;

use super::bad_record::BadRecord;
use super::follower::{Config, Follower};
use super::handle::Table;
use super::parsing::{Parser, boxed};
use super::shared::Shared;
use crate::runtime::{DropAlarm, FOREVER};
use crate::{Client, Deserializer, Error, Isolation, Result};

const MAX_UNSEEN_CHANGES: usize = 4096;

/// The settings of a [`Table`]. It comes from [`Table::builder`].
///
/// ```no_run
/// use gracchus::OwnedRecord;
/// use gracchus::table::Table;
///
/// # fn example(client: gracchus::Client) -> gracchus::Result<()> {
/// let text = |bytes: Option<&[u8]>| String::from_utf8(bytes.unwrap_or_default().to_vec());
/// let names: Table<String, String> = Table::builder(&client, "names")
///     .keys(move |record: &OwnedRecord| text(record.key()))
///     .values(move |record: &OwnedRecord| text(record.value()))
///     .on_bad_record(|bad| eprintln!("{bad}"))
///     .build()?;
/// # Ok(()) }
/// ```
#[must_use]
pub struct TableBuilder<K = Bytes, V = Bytes> {
    config: Config,
    parser: Parser<K, V>,
}

impl Table {
    /// Starts a table of `topic`. Its keys and values are bytes, unless it is given deserializers.
    pub fn builder(client: &Client, topic: impl Into<String>) -> TableBuilder {
        let copy = |bytes: Option<&[u8]>| Ok(Bytes::copy_from_slice(bytes.unwrap_or_default()));
        let config = Config {
            client: client.clone(),
            topic: topic.into(),
            isolation: Isolation::ReadCommitted,
            max_bytes: 1 << 30,
            check_interval: Duration::from_secs(10),
            on_bad_record: None,
        };
        let parser = Parser {
            key: Box::new(move |record| copy(record.key())),
            value: Box::new(move |record| copy(record.value())),
        };
        TableBuilder { config, parser }
    }
}

impl<K, V> TableBuilder<K, V> {
    /// Parses keys. The deserializer is given the whole record, and never one without a key. It
    /// runs in the table's task, so it should not block.
    pub fn keys<D>(self, deserializer: D) -> TableBuilder<D::Output, V>
    where
        D: Deserializer<Error: Into<Box<dyn StdError + Send + Sync>>> + Send + 'static,
    {
        let parser = Parser { key: boxed(deserializer), value: self.parser.value };
        TableBuilder { config: self.config, parser }
    }

    /// Parses values, in the same way. The deserializer is never given a tombstone.
    pub fn values<D>(self, deserializer: D) -> TableBuilder<K, D::Output>
    where
        D: Deserializer<Error: Into<Box<dyn StdError + Send + Sync>>> + Send + 'static,
    {
        let parser = Parser { key: self.parser.key, value: boxed(deserializer) };
        TableBuilder { config: self.config, parser }
    }

    /// Has `report` called for each record that cannot be used. It runs in the table's task.
    pub fn on_bad_record(mut self, report: impl FnMut(&BadRecord) + Send + 'static) -> Self {
        self.config.on_bad_record = Some(Box::new(report));
        self
    }

    /// Whether transactions are honoured. Whatever the client's settings say, the default is
    /// [`Isolation::ReadCommitted`], since an aborted value would otherwise stay in the table.
    pub fn isolation(mut self, isolation: Isolation) -> Self {
        self.config.isolation = isolation;
        self
    }

    /// The most that the table may hold. An entry counts as its key and value in the record, and
    /// 128 bytes more. The default is 1 GiB.
    ///
    /// A table that would grow beyond it stops, with a fatal error of kind
    /// [`LimitExceeded`](crate::ErrorKind::LimitExceeded).
    pub fn max_bytes(mut self, bytes: usize) -> Self {
        self.config.max_bytes = bytes;
        self
    }

    /// How often the table looks up the topic's partitions and their ends. That finds new
    /// partitions, and shows how stale it may be. The default is 10 s.
    pub fn check_interval(mut self, interval: Duration) -> Self {
        self.config.check_interval = interval.min(FOREVER);
        self
    }

    /// Starts reading, in a task on the caller's tokio runtime. It does not wait for the records:
    /// [`Table::loaded`] does.
    pub fn build(self) -> Result<Table<K, V>>
    where
        K: Ord + Clone + Send + Sync + 'static,
        V: Send + Sync + 'static,
    {
        let Self { config, parser } = self;
        Error::require_above_zero([
            ("max_bytes", config.max_bytes == 0),
            ("check_interval", config.check_interval.is_zero()),
        ])?;
        let runtime = Handle::try_current()
            .map_err(|_| Error::usage("a table must be built inside a tokio runtime"))?;
        let consumer = config.consumer()?;

        let (changes, (requests, requested)) =
            (broadcast::Sender::new(MAX_UNSEEN_CHANGES), watch::channel(()));
        let shared = Arc::new(Shared {
            topic: config.topic.clone(),
            entries: Default::default(),
            condition: Default::default(),
            changes: changes.downgrade(),
            last_check: Default::default(),
        });
        let condition = shared.condition.clone();
        let alarm =
            DropAlarm::new(move || condition.send_modify(|it| it.fail(Error::task_ended("table"))));
        let span = tracing::info_span!("table", topic = config.topic);
        let follower = Follower::new(config, parser, shared.clone(), changes);
        runtime.spawn(alarm.disarm_after(follower.run(consumer, requested)).instrument(span));
        Ok(Table { shared, requests })
    }
}

impl<K, V> fmt::Debug for TableBuilder<K, V> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("TableBuilder").field("topic", &self.config.topic).finish_non_exhaustive()
    }
}
