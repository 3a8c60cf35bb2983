//! What acknowledgements do to a partition.

use tokio::time::Instant;

use super::configs::ShareConfigs;
use super::{SharePartition, ShareState};
use crate::codes::{INVALID_RECORD_STATE, INVALID_REQUEST};
use crate::state::{Refusal, refuse};

const GAP: i8 = 0;
const ACCEPT: i8 = 1;
const RELEASE: i8 = 2;
const REJECT: i8 = 3;
const RENEW: i8 = 4;

/// A range of offsets, with one type for all or one for each.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Acknowledgement<'a> {
    pub first: i64,
    pub last: i64,
    pub types: &'a [i8],
}

impl Acknowledgement<'_> {
    pub fn check_all(all: &[Self], may_renew: bool) -> Result<(), i16> {
        let known = GAP..=if may_renew { RENEW } else { REJECT };
        let is_sound = |it: &Self| {
            let has_one_each = it.last.checked_sub(it.first) == Some(it.types.len() as i64 - 1);
            (0..=it.last).contains(&it.first)
                && (it.types.len() == 1 || has_one_each)
                && it.types.iter().all(|kind| known.contains(kind))
        };
        let ascends = all.windows(2).all(|pair| pair[0].last < pair[1].first);
        if ascends && all.iter().all(is_sound) { Ok(()) } else { Err(INVALID_REQUEST) }
    }

    fn type_of(&self, offset: i64) -> i8 {
        if let [only] = self.types { *only } else { self.types[(offset - self.first) as usize] }
    }
}

impl SharePartition {
    /// Applies all of the acknowledgements or none, and returns the offsets of the dead letters.
    pub(super) fn acknowledge(
        &mut self,
        member: &str,
        all: &[Acknowledgement<'_>],
        configs: &ShareConfigs,
        now: Instant,
    ) -> Result<Vec<i64>, Refusal> {
        // Kafka has forgotten what is below the start, and lets it pass.
        let start = self.start;
        let current = all.iter().filter(|it| it.last >= start);
        current.clone().try_for_each(|it| self.check(member, it, configs))?;
        let mut dead = Vec::new();
        for acknowledgement in current {
            let offsets = acknowledgement.first.max(start)..=acknowledgement.last;
            for (&offset, delivery) in self.deliveries.range_mut(offsets) {
                let state = match acknowledgement.type_of(offset) {
                    GAP => ShareState::Skipped,
                    ACCEPT => ShareState::Accepted,
                    RELEASE => ShareState::Available,
                    REJECT => ShareState::Rejected,
                    _ => {
                        let expires = now + configs.lock_duration;
                        delivery.lock.iter_mut().for_each(|lock| lock.expires = expires);
                        continue;
                    }
                };
                self.is_stored = true;
                if delivery.unlock(state, configs.delivery_limit) {
                    dead.push(offset);
                }
            }
        }
        self.settle();
        Ok(dead)
    }

    fn check(
        &self,
        member: &str,
        acknowledgement: &Acknowledgement<'_>,
        configs: &ShareConfigs,
    ) -> Result<(), Refusal> {
        let Acknowledgement { first, last, types } = *acknowledgement;
        if last >= self.end {
            let code = if self.start == self.end { INVALID_RECORD_STATE } else { INVALID_REQUEST };
            return refuse(code, format!("offset {last} has not been acquired"));
        }
        if types.contains(&RENEW) && !configs.allows_renewal {
            return refuse(INVALID_RECORD_STATE, "the group does not allow locks to be renewed");
        }
        let mut named = self.deliveries.range(first.max(self.start)..=last);
        match named.find(|(_, it)| it.lock.as_ref().is_none_or(|lock| *lock.member != *member)) {
            Some((offset, _)) => {
                refuse(INVALID_RECORD_STATE, format!("the member does not hold offset {offset}"))
            }
            None => Ok(()),
        }
    }
}
