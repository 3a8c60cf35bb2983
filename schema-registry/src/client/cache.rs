//! A bounded map from schema ids, which is read without a lock.

use std::collections::BTreeMap;
use std::sync::Arc;

use arc_swap::ArcSwap;

use crate::{SchemaId, limits};

/// Each insertion copies the map, which is cheap beside the request that led to it. The oldest
/// entries make room, since noting each use would have readers contend.
pub struct Cache<V> {
    entries: ArcSwap<BTreeMap<SchemaId, Arc<Entry<V>>>>,
    capacity: usize,
}

struct Entry<V> {
    value: Arc<V>,
    bytes: usize,
    /// It is higher for a later entry.
    number: u64,
}

impl<V> Cache<V> {
    pub fn new(capacity: usize) -> Self {
        Self { entries: ArcSwap::default(), capacity }
    }

    #[inline]
    pub fn with<R>(&self, id: SchemaId, read: impl FnOnce(&V) -> R) -> Option<R> {
        self.entries.load().get(&id).map(|entry| read(&entry.value))
    }

    pub fn insert(&self, id: SchemaId, value: V, bytes: usize) {
        let value = Arc::new(value);
        self.entries.rcu(|before| {
            let others = before.iter().filter(|(other, _)| **other != id);
            let mut newest_first = Vec::from_iter(others.map(|(id, entry)| (*id, entry.clone())));
            newest_first.sort_unstable_by_key(|(_, entry)| std::cmp::Reverse(entry.number));
            let number = newest_first.first().map_or(0, |(_, entry)| entry.number + 1);
            let mut total = bytes;
            let kept = newest_first.into_iter().take(self.capacity - 1).take_while(|(_, entry)| {
                total += entry.bytes;
                total <= limits::CACHE_BYTES
            });
            let new = (id, Arc::new(Entry { value: value.clone(), bytes, number }));
            BTreeMap::from_iter(kept.chain([new]))
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn held(cache: &Cache<i32>) -> Vec<i32> {
        (0..10).filter_map(|id| cache.with(SchemaId::Number(id), |value| *value)).collect()
    }

    #[test]
    fn the_oldest_make_room_by_count_and_by_size() {
        let cache = Cache::new(3);
        [9, 1, 5, 1, 3].into_iter().for_each(|id| cache.insert(SchemaId::Number(id), id, 1));
        assert_eq!(held(&cache), [1, 3, 5]);
        cache.insert(SchemaId::Number(7), 7, limits::CACHE_BYTES - 1);
        assert_eq!(held(&cache), [3, 7]);
    }
}
