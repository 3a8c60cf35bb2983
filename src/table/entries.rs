//! The map itself, and which of two records of one key counts.

use std::borrow::Borrow;
use std::collections::BTreeMap;
use std::sync::Arc;

/// About what an entry takes besides its key's and its value's bytes.
const ENTRY_OVERHEAD: usize = 128;

/// Where a record is from. Between partitions, the greater one is the newer.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Origin {
    pub timestamp: Option<i64>,
    pub partition: i32,
}

pub struct Update<K, V> {
    pub key: K,
    /// `None` removes the key.
    pub value: Option<Arc<V>>,
    pub origin: Origin,
    pub record_bytes: usize,
}

struct Entry<T> {
    content: T,
    origin: Origin,
    bytes: usize,
}

pub struct Entries<K, V> {
    live: BTreeMap<K, Entry<Arc<V>>>,
    /// Removed keys, which an older record in another partition must not bring back. Each has the
    /// number of the last check that had begun when it was removed.
    tombstones: BTreeMap<K, Entry<u64>>,
    bytes: usize,
}

pub struct Applied<V> {
    pub is_change: bool,
    /// It is handed back so that it is dropped without the lock.
    _replaced: Option<Entry<Arc<V>>>,
}

/// An update would take the table over its limit.
pub struct TooLarge;

impl<K, V> Default for Entries<K, V> {
    fn default() -> Self {
        Self { live: BTreeMap::new(), tombstones: BTreeMap::new(), bytes: 0 }
    }
}

impl<K, V> Entries<K, V> {
    pub fn len(&self) -> usize {
        self.live.len()
    }

    pub fn bytes(&self) -> usize {
        self.bytes
    }

    pub fn iter(&self) -> impl Iterator<Item = (&K, &Arc<V>)> {
        self.live.iter().map(|(key, entry)| (key, &entry.content))
    }
}

impl<K: Ord, V> Entries<K, V> {
    pub fn get<Q: Ord + ?Sized>(&self, key: &Q) -> Option<&Arc<V>>
    where
        K: Borrow<Q>,
    {
        self.live.get(key).map(|entry| &entry.content)
    }

    /// Within a partition, the later record wins. A key moves to another partition when the topic
    /// grows, and offsets say nothing there, so the timestamps decide.
    pub fn apply(
        &mut self,
        Update { key, value, origin, record_bytes }: Update<K, V>,
        check: u64,
        max_bytes: usize,
    ) -> Result<Applied<V>, TooLarge> {
        let live = self.live.get(&key).map(|old| (old.origin, old.bytes));
        let old = live.or_else(|| self.tombstones.get(&key).map(|old| (old.origin, old.bytes)));
        if old.is_some_and(|(old, _)| old.partition != origin.partition && old > origin) {
            return Ok(Applied { is_change: false, _replaced: None });
        }
        let bytes = record_bytes + ENTRY_OVERHEAD;
        let total = self.bytes - old.map_or(0, |(_, bytes)| bytes) + bytes;
        if total > max_bytes {
            return Err(TooLarge);
        }
        self.bytes = total;
        let is_change = value.is_some() || live.is_some();
        let replaced = if let Some(content) = value {
            self.tombstones.remove(&key);
            self.live.insert(key, Entry { content, origin, bytes })
        } else {
            let removed = self.live.remove(&key);
            self.tombstones.insert(key, Entry { content: check, origin, bytes });
            removed
        };
        Ok(Applied { is_change, _replaced: replaced })
    }

    /// All that was written before `check` began has been read, so no record that is older than
    /// the tombstones of that time is still to come.
    pub fn forget_tombstones_before(&mut self, check: u64) {
        self.tombstones.retain(|_, tombstone| {
            let stays = tombstone.content >= check;
            self.bytes -= if stays { 0 } else { tombstone.bytes };
            stays
        });
    }
}
