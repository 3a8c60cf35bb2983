//! Transactional ids as an administrator sees them.

use std::time::Duration;

use tokio::time::Instant;

use super::{Identity, Participant, Phase, TransactionCoordinator};
use crate::batch::Verdict;

#[derive(Debug)]
pub(crate) struct Description<'a> {
    pub producer: Identity,
    pub state: &'static str,
    pub timeout: Duration,
    pub began: Option<Instant>,
    /// Those of the open transaction, sorted.
    pub partitions: Vec<(&'a str, i32)>,
}

impl TransactionCoordinator {
    pub fn ids(&self) -> impl Iterator<Item = &String> {
        self.0.keys()
    }

    pub fn describe(&self, id: &str) -> Option<Description<'_>> {
        let entry = self.0.get(id)?;
        let (state, participants) = match &entry.phase {
            Phase::Empty => ("Empty", None),
            Phase::Open(open) => ("Ongoing", Some(&open.participants)),
            Phase::Ended(Verdict::Commit) => ("CompleteCommit", None),
            Phase::Ended(Verdict::Abort) => ("CompleteAbort", None),
        };
        let partitions = participants.into_iter().flatten().filter_map(|it| match it {
            Participant::Partition(topic, index) => Some((topic.as_str(), *index)),
            Participant::Group(_) => None,
        });
        Some(Description {
            producer: entry.current,
            state,
            timeout: entry.timeout,
            began: entry.began,
            partitions: partitions.collect(),
        })
    }
}
