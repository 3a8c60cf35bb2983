//! Start offsets from the application's own store.

use std::collections::BTreeMap;
use std::fmt;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;

use crate::{CommittedOffset, Error, ErrorKind, Result, TopicPartition};

type Loaded = BTreeMap<TopicPartition, CommittedOffset>;
type Load = dyn Fn(Vec<TopicPartition>) -> BoxFuture<'static, Result<Loaded>> + Send + Sync;

#[derive(Clone)]
pub struct OffsetLoader(Arc<Load>);

impl OffsetLoader {
    pub fn new<F, Loading, Offsets, Offset, E>(load: F) -> Self
    where
        F: Fn(Vec<TopicPartition>) -> Loading + Send + Sync + 'static,
        Loading: Future<Output = Result<Offsets, E>> + Send + 'static,
        Offsets: IntoIterator<Item = (TopicPartition, Offset)>,
        Offset: Into<CommittedOffset>,
        E: Into<Box<dyn std::error::Error + Send + Sync>>,
    {
        Self(Arc::new(move |partitions| {
            let loading = load(partitions);
            Box::pin(async {
                let offsets = loading.await.map_err(|cause| {
                    let cause = cause.into();
                    Self::fault(format_args!("failed: {}", with_causes(&*cause))).with_source(cause)
                })?;
                Ok(offsets.into_iter().map(|(partition, at)| (partition, at.into())).collect())
            })
        }))
    }

    pub async fn load(&self, partitions: Vec<TopicPartition>) -> Result<Loaded> {
        let loading = AssertUnwindSafe(async { (self.0)(partitions).await }).catch_unwind();
        let loaded = loading.await.map_err(|_| Self::fault("panicked"))??;
        match loaded.iter().find(|(_, at)| at.offset < 0) {
            Some((partition, at)) => {
                Err(Self::fault(format_args!("gave the offset {} for {partition}", at.offset)))
            }
            None => Ok(loaded),
        }
    }

    pub fn fault(problem: impl fmt::Display) -> Error {
        Error::new(ErrorKind::Loader, format!("the offset loader {problem}"))
    }
}

/// A database driver's own message is often just "db error".
fn with_causes(error: &(dyn std::error::Error + 'static)) -> String {
    let causes = std::iter::successors(Some(error), |error| error.source());
    causes.take(8).map(ToString::to_string).collect::<Vec<_>>().join(": ")
}

impl fmt::Debug for OffsetLoader {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("OffsetLoader")
    }
}
