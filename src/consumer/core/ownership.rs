//! Names for a partition that stop working when what they name has ended.
//!
//! Requests are sent and records are handled without the lock. By the time that a result comes
//! back, the partition may have been sought, or revoked and assigned again. Comparing offsets would
//! not always show that, so the result carries one of these names instead.

use std::ops::{Index, IndexMut};

/// One assignment of one partition, from when it is assigned until it is removed.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Ownership {
    serial: u64,
    /// Where each component keeps the partition's state. A later ownership may reuse it.
    slot: usize,
}

/// A stretch of an ownership during which what was fetched or looked up for it stays valid.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Token {
    ownership: Ownership,
    serial: u64,
}

impl Token {
    pub fn ownership(self) -> Ownership {
        self.ownership
    }

    /// A token that is issued later has a higher one.
    pub fn serial(self) -> u64 {
        self.serial
    }
}

/// Gives out ownerships and tokens, and never the same one twice.
#[derive(Default)]
pub struct Issuer {
    last_serial: u64,
    slots: usize,
    free_slots: Vec<usize>,
}

impl Issuer {
    /// Gives the first token of a new ownership.
    pub fn begin_ownership(&mut self) -> Token {
        let slot = self.free_slots.pop().unwrap_or(self.slots);
        self.slots = self.slots.max(slot + 1);
        self.next_token(Ownership { serial: self.last_serial, slot })
    }

    pub fn end_ownership(&mut self, ownership: Ownership) {
        self.free_slots.push(ownership.slot);
    }

    pub fn next_token(&mut self, ownership: Ownership) -> Token {
        self.last_serial += 1;
        Token { ownership, serial: self.last_serial }
    }
}

/// A map from ownerships that needs no search, since every record looks its partition up in several.
///
/// Indexing panics for an ownership that has ended. Use `get` for one that has been outside the lock.
pub struct PerPartition<T>(Vec<Option<(u64, T)>>);

impl<T> Default for PerPartition<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T> PerPartition<T> {
    pub fn insert(&mut self, ownership: Ownership, value: T) {
        if self.0.len() <= ownership.slot {
            self.0.resize_with(ownership.slot + 1, || None);
        }
        self.0[ownership.slot] = Some((ownership.serial, value));
    }

    pub fn remove(&mut self, ownership: Ownership) -> Option<T> {
        let slot = self.0.get_mut(ownership.slot)?;
        slot.take_if(|(serial, _)| *serial == ownership.serial).map(|(_, value)| value)
    }

    pub fn get(&self, ownership: Ownership) -> Option<&T> {
        let (serial, value) = self.0.get(ownership.slot)?.as_ref()?;
        (*serial == ownership.serial).then_some(value)
    }

    pub fn get_mut(&mut self, ownership: Ownership) -> Option<&mut T> {
        let (serial, value) = self.0.get_mut(ownership.slot)?.as_mut()?;
        (*serial == ownership.serial).then_some(value)
    }

    pub fn values(&self) -> impl Iterator<Item = &T> {
        self.0.iter().flatten().map(|(_, value)| value)
    }

    pub fn values_mut(&mut self) -> impl Iterator<Item = &mut T> {
        self.0.iter_mut().flatten().map(|(_, value)| value)
    }
}

impl<T> Index<Ownership> for PerPartition<T> {
    type Output = T;

    fn index(&self, ownership: Ownership) -> &T {
        self.get(ownership).expect("the partition is assigned")
    }
}

impl<T> IndexMut<Ownership> for PerPartition<T> {
    fn index_mut(&mut self, ownership: Ownership) -> &mut T {
        self.get_mut(ownership).expect("the partition is assigned")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_ended_ownership_does_not_find_the_one_that_took_its_slot() {
        let (mut issuer, mut names) = (Issuer::default(), PerPartition::default());
        let old = issuer.begin_ownership().ownership();
        names.insert(old, "old");
        issuer.end_ownership(old);
        let new = issuer.begin_ownership().ownership();
        names.insert(new, "new");
        assert_eq!(old.slot, new.slot);
        assert_eq!(names.remove(old), None);
        assert_eq!((names.get(old), names.get(new)), (None, Some(&"new")));
    }
}
