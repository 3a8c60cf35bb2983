//! Start offsets from the application's own store.

use std::collections::BTreeMap;
use std::fmt;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;

use crate::{CommittedOffset, ConsumerBuilder, Error, ErrorKind, Result, TopicPartition};

type Loaded = BTreeMap<TopicPartition, CommittedOffset>;
type Load = dyn Fn(Vec<TopicPartition>) -> BoxFuture<'static, Result<Loaded, String>> + Send + Sync;

#[derive(Clone)]
pub(super) struct OffsetLoader(Arc<Load>);

impl ConsumerBuilder {
    /// Has `load` give the start offsets of newly assigned partitions, in place of the group's.
    /// Each is the next record to read. Store them in the same transaction as your results, and
    /// every record takes effect exactly once.
    ///
    /// A partition that it leaves out has no offset yet, and starts by the reset strategy, which
    /// defaults to `Earliest`. If it fails, panics or outlasts the API timeout, its partitions wait:
    /// a poll gives an error of kind [`Loader`](ErrorKind::Loader), and it is called again a second
    /// later. It runs in the background, where cancelling a poll does not reach it. Its future is
    /// dropped at the API timeout, and when the consumer ends.
    pub fn offset_loader<F, Loading, Offsets, Offset, E>(mut self, load: F) -> Self
    where
        F: Fn(Vec<TopicPartition>) -> Loading + Send + Sync + 'static,
        Loading: Future<Output = Result<Offsets, E>> + Send + 'static,
        Offsets: IntoIterator<Item = (TopicPartition, Offset)>,
        Offset: Into<CommittedOffset>,
        E: Into<Box<dyn std::error::Error + Send + Sync>>,
    {
        self.config.loader = Some(OffsetLoader(Arc::new(move |partitions| {
            let loading = load(partitions);
            Box::pin(async {
                let offsets = loading.await.map_err(|error| with_causes(&*error.into()))?;
                Ok(offsets.into_iter().map(|(partition, at)| (partition, at.into())).collect())
            })
        })));
        self
    }
}

/// A database driver's own message is often just "db error".
fn with_causes(error: &(dyn std::error::Error + 'static)) -> String {
    let causes = std::iter::successors(Some(error), |error| error.source());
    causes.take(8).map(ToString::to_string).collect::<Vec<_>>().join(": ")
}

impl OffsetLoader {
    pub async fn load(&self, partitions: Vec<TopicPartition>, limit: Duration) -> Result<Loaded> {
        let loading = AssertUnwindSafe(async { (self.0)(partitions).await }).catch_unwind();
        let problem = match tokio::time::timeout(limit, loading).await {
            Ok(Ok(Ok(loaded))) => match loaded.iter().find(|(_, at)| at.offset < 0) {
                Some((partition, at)) => format!("gave the offset {} for {partition}", at.offset),
                None => return Ok(loaded),
            },
            Ok(Ok(Err(cause))) => format!("failed: {cause}"),
            Ok(Err(_)) => "panicked".to_owned(),
            Err(_) => format!("gave no answer in {limit:?}"),
        };
        Err(Error::new(ErrorKind::Loader, format!("the offset loader {problem}")))
    }
}

impl fmt::Debug for OffsetLoader {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("OffsetLoader")
    }
}
