//! A consumer that enters what it reads in its team's account.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::ops::Deref;
use std::rc::Rc;

use gracchus::{Batch, Consumer, Error, Event, Result, TopicPartition};

use super::Account;

/// Fails the test on a gap, a record that it does not own, or an event out of order.
pub struct Member {
    pub consumer: Consumer,
    /// According to the events.
    pub owned: BTreeSet<TopicPartition>,
    pub revoked: Vec<TopicPartition>,
    pub lost: Vec<TopicPartition>,
    /// From polls, and from commits that nobody awaited.
    pub errors: Vec<Error>,
    pub ignores_events: bool,
    pub commits_on_revoking: bool,
    account: Rc<RefCell<Account>>,
}

impl Member {
    pub(super) fn new(consumer: Consumer, account: Rc<RefCell<Account>>) -> Self {
        Self {
            consumer,
            owned: BTreeSet::new(),
            revoked: Vec::new(),
            lost: Vec::new(),
            errors: Vec::new(),
            ignores_events: false,
            commits_on_revoking: false,
            account,
        }
    }

    /// Polls once, and gives the batch if it was one.
    pub async fn step(&mut self) -> Option<Batch> {
        let polled = self.consumer.poll().await;
        self.handle(polled).await
    }

    pub async fn close(self) -> Result<()> {
        self.consumer.close().await
    }

    pub(super) async fn handle(&mut self, polled: Result<Event>) -> Option<Batch> {
        let expects_faults = self.account.borrow().expects_faults;
        match polled {
            Ok(Event::Records(batch)) => return Some(batch).inspect(|batch| self.check(batch)),
            Ok(Event::Assigned(added)) => {
                assert!(!added.is_empty());
                assert!(added.into_iter().all(|partition| self.owned.insert(partition)));
            }
            Ok(Event::Revoking(going)) => {
                assert!(going.iter().all(|partition| self.owned.remove(partition)));
                self.revoked.extend(going);
                if self.commits_on_revoking {
                    self.commit().await.unwrap();
                }
            }
            Ok(Event::Lost(gone)) if expects_faults => {
                for partition in gone {
                    assert!(self.owned.remove(&partition) || self.revoked.contains(&partition));
                    self.lost.push(partition);
                }
            }
            Ok(Event::CommitFailed(error)) | Err(error) if expects_faults => {
                self.errors.push(error);
            }
            // Even a sound cluster, if it is new, takes a moment to have a coordinator.
            Ok(Event::Outage(_) | Event::Recovered) => {}
            polled => panic!("unexpected {polled:?}"),
        }
        None
    }

    pub(super) fn check(&self, batch: &Batch) {
        let partition = TopicPartition::new(batch.topic(), batch.partition());
        assert!(self.owned.contains(&partition), "records of {partition}, which is not owned");
        let account = &mut *self.account.borrow_mut();
        let read_to = account.read_to.entry(partition).or_default();
        let first = batch.get(0).unwrap().offset();
        assert!(first <= *read_to, "a gap from {read_to} to {batch:?}");
        assert!(first == *read_to || account.expects_faults, "{batch:?} repeats, up to {read_to}");
        account.repeats += batch.next_offset().min(*read_to) - first;
        *read_to = batch.next_offset().max(*read_to);
    }
}

impl Deref for Member {
    type Target = Consumer;

    fn deref(&self) -> &Consumer {
        &self.consumer
    }
}
