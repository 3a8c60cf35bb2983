//! One memory budget, shared out among the brokers that are fetched from.
//!
//! Each broker has a share of its own, so an idle one's long poll never holds up a busy one. Busy
//! ones also share what idle ones do not ask for.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::task::Waker;

pub(crate) struct Budget {
    total: usize,
    on_freeing: Waker,
    by_id: BTreeMap<i32, Share>,
}

/// One broker's part in the budget.
struct Share {
    account: Arc<Account>,
    has_fetcher: bool,
    /// What its fetch asks for, if it has no known backlog.
    idle_ask: Option<usize>,
}

/// The bytes held on behalf of one broker.
pub(crate) struct Account {
    used: AtomicUsize,
    on_freeing: Waker,
}

/// Bytes that count against an account until this is dropped, so that none can leak.
pub(crate) struct Charge {
    pub account: Arc<Account>,
    pub bytes: usize,
}

/// The charges for one decoded block: its own memory, and the response if it still points into it.
pub(crate) struct BlockCharges {
    pub own: Charge,
    pub frame: Option<Arc<Charge>>,
}

impl Account {
    /// `on_freeing` is woken whenever a charge is dropped.
    pub fn new(on_freeing: Waker) -> Arc<Self> {
        Arc::new(Self { used: AtomicUsize::new(0), on_freeing })
    }

    pub fn charge(self: &Arc<Self>, bytes: usize) -> Charge {
        self.used.fetch_add(bytes, Ordering::Relaxed);
        Charge { account: self.clone(), bytes }
    }

    pub fn used(&self) -> usize {
        self.used.load(Ordering::Relaxed)
    }
}

impl Charge {
    pub fn is_on(&self, account: &Account) -> bool {
        std::ptr::eq(&*self.account, account)
    }
}

impl Drop for Charge {
    fn drop(&mut self) {
        self.account.used.fetch_sub(self.bytes, Ordering::Relaxed);
        self.account.on_freeing.wake_by_ref();
    }
}

impl Budget {
    /// `on_freeing` is woken whenever a charge is dropped.
    pub fn new(total: usize, on_freeing: Waker) -> Self {
        Self { total, on_freeing, by_id: BTreeMap::new() }
    }

    pub fn buffered_bytes(&self) -> usize {
        self.by_id.values().map(|broker| broker.account.used()).sum()
    }

    /// Tells whether `id` had no fetcher. The caller must then start one.
    pub fn enlist(&mut self, id: i32) -> bool {
        !std::mem::replace(&mut self.broker(id).has_fetcher, true)
    }

    pub fn retire(&mut self, id: i32) {
        self.broker(id).has_fetcher = false;
        self.by_id.retain(|_, broker| broker.has_fetcher || broker.account.used() > 0);
    }

    pub fn account(&mut self, id: i32) -> Arc<Account> {
        self.broker(id).account.clone()
    }

    pub fn note_idle(&mut self, id: i32, asked: Option<usize>) {
        self.broker(id).idle_ask = asked;
    }

    /// How much a broker may fetch now, if it would like `wanted` bytes and holds `held`.
    ///
    /// It gets half its share at most, so that one response arrives while another is read. With
    /// nothing held it may always fetch, so that no budget is too small to make progress.
    pub fn allowance(&self, own: &Account, held: usize, wanted: usize) -> Option<usize> {
        let share = self.share(own);
        let size = wanted.min(share / 2).max(1);
        let held_by_others = self.buffered_bytes().saturating_sub(own.used());
        let room = share.min(self.total.saturating_sub(held_by_others)).saturating_sub(held);
        match held {
            0 => Some(size.min(room).max(1)),
            // A frame's buffer may be up to half as large again as the frame.
            _ => (size + size / 2 <= room).then_some(size),
        }
    }

    fn share(&self, own: &Account) -> usize {
        let sharing = self.by_id.values().filter(|b| b.has_fetcher || b.account.used() > 0);
        let equal = self.total / sharing.clone().count().max(1);
        let (mut busy, mut left) = (0, self.total);
        for broker in sharing {
            match broker.idle_ask {
                Some(_) if std::ptr::eq(&*broker.account, own) => return equal,
                Some(ask) => left -= (2 * ask + broker.account.used()).min(equal),
                None => busy += 1,
            }
        }
        left / busy.max(1)
    }

    fn broker(&mut self, id: i32) -> &mut Share {
        self.by_id.entry(id).or_insert_with(|| Share {
            account: Account::new(self.on_freeing.clone()),
            has_fetcher: false,
            idle_ask: None,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_full_broker_waits_while_another_goes_on() {
        let mut budget = Budget::new(1000, Waker::noop().clone());
        assert!(budget.enlist(1) && budget.enlist(2) && !budget.enlist(1));
        let (busy, idle) = (budget.account(1), budget.account(2));
        let charge = busy.charge(450);
        assert_eq!(budget.allowance(&busy, 450, 100), None);
        assert_eq!(budget.allowance(&idle, 0, 9999), Some(250));
        drop(charge);
        assert_eq!(budget.buffered_bytes(), 0);
    }

    #[test]
    fn a_busy_broker_gets_what_an_idle_one_does_not_ask_for() {
        let mut budget = Budget::new(1000, Waker::noop().clone());
        assert!(budget.enlist(1) && budget.enlist(2));
        let (busy, idle) = (budget.account(1), budget.account(2));
        budget.note_idle(2, Some(50));
        assert_eq!(budget.allowance(&busy, 0, 9999), Some(450));
        assert_eq!(budget.allowance(&idle, 0, 9999), Some(250));
        budget.note_idle(2, None);
        assert_eq!(budget.allowance(&busy, 0, 9999), Some(250));
    }

    #[test]
    fn a_broker_that_holds_nothing_may_fetch_even_over_the_budget() {
        let mut budget = Budget::new(10, Waker::noop().clone());
        let (full, empty) = (budget.account(1), budget.account(2));
        let _oversized = full.charge(5000);
        assert_eq!(budget.allowance(&empty, 0, 100), Some(1));
    }
}
