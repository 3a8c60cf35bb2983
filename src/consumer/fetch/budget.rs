//! One memory budget, shared out among the brokers that are fetched from.
//!
//! Each broker has a share of its own, so an idle one's long poll never holds up a busy one. Busy
//! ones also share what idle ones do not ask for.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use tokio::sync::Notify;

use crate::net::Address;

pub(in crate::consumer) struct Brokers {
    budget: usize,
    /// Wakes the fetchers that wait for room.
    pub(super) freed: Arc<Notify>,
    by_id: BTreeMap<i32, Broker>,
}

struct Broker {
    account: Arc<Account>,
    has_fetcher: bool,
    /// What its fetch asks for, if it has no known backlog.
    idle_ask: Option<usize>,
    /// The open fetch session, so that `close` can end it.
    session: Option<(Address, i32)>,
}

/// The bytes held on behalf of one broker.
pub(super) struct Account {
    used: AtomicUsize,
    freed: Arc<Notify>,
}

/// Bytes that count against an account until this is dropped, so that none can leak.
pub(super) struct Charge {
    pub account: Arc<Account>,
    pub bytes: usize,
}

impl Account {
    pub fn charge(self: &Arc<Self>, bytes: usize) -> Charge {
        self.used.fetch_add(bytes, Ordering::Relaxed);
        Charge { account: self.clone(), bytes }
    }

    pub fn used(&self) -> usize {
        self.used.load(Ordering::Relaxed)
    }

    pub async fn falls_below(&self, bytes: usize) {
        loop {
            let freed = self.freed.notified();
            if self.used() < bytes {
                return;
            }
            freed.await;
        }
    }
}

impl Drop for Charge {
    fn drop(&mut self) {
        self.account.used.fetch_sub(self.bytes, Ordering::Relaxed);
        self.account.freed.notify_waiters();
    }
}

impl Brokers {
    pub fn new(budget: usize) -> Self {
        Self { budget, freed: Arc::default(), by_id: BTreeMap::new() }
    }

    pub fn buffered_bytes(&self) -> usize {
        self.by_id.values().map(|broker| broker.account.used()).sum()
    }

    pub fn wake_fetchers(&self) {
        self.freed.notify_waiters();
    }

    /// Tells whether `id` had no fetcher. The caller must then start one.
    pub fn enlist(&mut self, id: i32) -> bool {
        !std::mem::replace(&mut self.broker(id).has_fetcher, true)
    }

    /// Gives the session that the fetcher leaves open.
    pub(super) fn retire(&mut self, id: i32) -> Option<(Address, i32)> {
        let broker = self.broker(id);
        broker.has_fetcher = false;
        let session = broker.session.take();
        self.by_id.retain(|_, broker| broker.has_fetcher || broker.account.used() > 0);
        session
    }

    pub(super) fn account(&mut self, id: i32) -> Arc<Account> {
        self.broker(id).account.clone()
    }

    pub(super) fn note_session(&mut self, id: i32, session: Option<(Address, i32)>) {
        self.broker(id).session = session;
    }

    pub(super) fn note_idle(&mut self, id: i32, asked: Option<usize>) {
        self.broker(id).idle_ask = asked;
    }

    pub(super) fn take_sessions(&mut self) -> Vec<(Address, i32)> {
        self.by_id.values_mut().filter_map(|broker| broker.session.take()).collect()
    }

    /// How much a broker may fetch now, if it would like `wanted` bytes and holds `held`.
    ///
    /// It gets half its share at most, so that one response arrives while another is read. With
    /// nothing held it may always fetch, so that no budget is too small to make progress.
    pub(super) fn allowance(&self, own: &Account, held: usize, wanted: usize) -> Option<usize> {
        let share = self.share(own);
        let size = wanted.min(share / 2).max(1);
        let held_by_others = self.buffered_bytes().saturating_sub(own.used());
        let room = share.min(self.budget.saturating_sub(held_by_others)).saturating_sub(held);
        match held {
            0 => Some(size.min(room).max(1)),
            // A frame's buffer may be up to half as large again as the frame.
            _ => (size + size / 2 <= room).then_some(size),
        }
    }

    fn share(&self, own: &Account) -> usize {
        let sharing = self.by_id.values().filter(|b| b.has_fetcher || b.account.used() > 0);
        let equal = self.budget / sharing.clone().count().max(1);
        let (mut busy, mut left) = (0, self.budget);
        for broker in sharing {
            match broker.idle_ask {
                Some(_) if std::ptr::eq(&*broker.account, own) => return equal,
                Some(ask) => left -= (2 * ask + broker.account.used()).min(equal),
                None => busy += 1,
            }
        }
        left / busy.max(1)
    }

    fn broker(&mut self, id: i32) -> &mut Broker {
        self.by_id.entry(id).or_insert_with(|| Broker {
            account: Arc::new(Account { used: AtomicUsize::new(0), freed: self.freed.clone() }),
            has_fetcher: false,
            idle_ask: None,
            session: None,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_full_broker_waits_while_another_goes_on() {
        let mut brokers = Brokers::new(1000);
        assert!(brokers.enlist(1) && brokers.enlist(2) && !brokers.enlist(1));
        let (busy, idle) = (brokers.account(1), brokers.account(2));
        let charge = busy.charge(450);
        assert_eq!(brokers.allowance(&busy, 450, 100), None);
        assert_eq!(brokers.allowance(&idle, 0, 9999), Some(250));
        drop(charge);
        assert_eq!(brokers.buffered_bytes(), 0);
    }

    #[test]
    fn a_busy_broker_gets_what_an_idle_one_does_not_ask_for() {
        let mut brokers = Brokers::new(1000);
        assert!(brokers.enlist(1) && brokers.enlist(2));
        let (busy, idle) = (brokers.account(1), brokers.account(2));
        brokers.note_idle(2, Some(50));
        assert_eq!(brokers.allowance(&busy, 0, 9999), Some(450));
        assert_eq!(brokers.allowance(&idle, 0, 9999), Some(250));
        brokers.note_idle(2, None);
        assert_eq!(brokers.allowance(&busy, 0, 9999), Some(250));
    }

    #[test]
    fn a_broker_that_holds_nothing_may_fetch_even_over_the_budget() {
        let mut brokers = Brokers::new(10);
        let (full, empty) = (brokers.account(1), brokers.account(2));
        let _oversized = full.charge(5000);
        assert_eq!(brokers.allowance(&empty, 0, 100), Some(1));
    }
}
