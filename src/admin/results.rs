//! The outcome of a call about several items.

use std::collections::{BTreeMap, btree_map};
use std::ops::Deref;

use crate::{Result, TopicPartition};

/// A result for each item of a call, which reads as a map. One item's failure leaves the others
/// alone.
#[derive(Debug, Clone)]
#[must_use = "any item may have failed; `all` tells"]
pub struct Results<K, T = ()>(pub(super) BTreeMap<K, Result<T>>);

impl<K: Ord, T> Results<K, T> {
    /// Every value, or else the first failure.
    pub fn all(self) -> Result<BTreeMap<K, T>> {
        self.into_iter().map(|(item, result)| Ok((item, result?))).collect()
    }

    /// The results, by item.
    pub fn into_map(self) -> BTreeMap<K, Result<T>> {
        self.0
    }
}

impl<T> Results<TopicPartition, T> {
    /// Each error names its partition.
    pub(super) fn of_partitions(results: BTreeMap<TopicPartition, Result<T>>) -> Self {
        let named = results.into_iter().map(|(partition, result)| {
            let result = result.map_err(|error| error.with_partition(&partition));
            (partition, result)
        });
        Self(named.collect())
    }
}

impl<K, T> Deref for Results<K, T> {
    type Target = BTreeMap<K, Result<T>>;

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl<K, T> IntoIterator for Results<K, T> {
    type Item = (K, Result<T>);
    type IntoIter = btree_map::IntoIter<K, Result<T>>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.into_iter()
    }
}

impl<'a, K, T> IntoIterator for &'a Results<K, T> {
    type Item = (&'a K, &'a Result<T>);
    type IntoIter = btree_map::Iter<'a, K, Result<T>>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.iter()
    }
}
