//! Replays the events of all members in the order of time, and finds the first broken promise.

mod tests;

use std::ops::Range;

use super::events::{Event, Stamped};

/// What a member promises about the records that it has reported.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Delivery {
    /// Whoever reads the partition next goes on right after them.
    ExactlyOnce,
    /// They may come again, unless their commit was confirmed.
    AtLeastOnce,
}

#[derive(Clone, Debug)]
pub struct Stream {
    pub member: String,
    pub delivery: Delivery,
    /// False for an application that ignores rebalances.
    pub reports_ownership: bool,
    pub events: Vec<Stamped>,
}

#[derive(Debug, PartialEq)]
pub enum Fault {
    TwoOwners,
    NotOwner,
    /// A batch has a hole or a repeat in it, or runs backwards.
    Disorder,
    Skipped(Range<i64>),
    Repeated(Range<i64>),
    NeverConsumed(Range<i64>),
    NeverProduced(Range<i64>),
    CommitPastConsumed {
        commit: i64,
        consumed: i64,
    },
    CommitLost {
        confirmed: i64,
        found: i64,
    },
}

#[derive(Debug)]
pub struct Violation {
    pub fault: Fault,
    pub partition: i32,
}

/// How the broker has a partition once all members are gone. Its offsets must have no gaps.
#[derive(Clone, Copy, Debug)]
pub struct Outcome {
    pub end: i64,
    pub committed: Option<i64>,
}

#[derive(Clone, Default)]
struct Partition {
    owner: Option<usize>,
    /// Everything below has been consumed.
    consumed: i64,
    /// No read may start below, because the last reader promised so.
    promised: i64,
    confirmed: i64,
}

/// `outcomes` has one entry for each partition of the topic.
pub fn check(streams: &[Stream], outcomes: &[Outcome]) -> Result<(), Violation> {
    let mut partitions = vec![Partition::default(); outcomes.len()];
    let mut pending: Vec<_> = streams.iter().map(|stream| stream.events.as_slice()).collect();
    while let Some(member) = next_member(&pending, &partitions) {
        let (_, event) = pending[member].split_off_first().unwrap();
        for partition in concerned(event, &partitions, member) {
            partitions[partition as usize]
                .apply(event, member, &streams[member])
                .map_err(|fault| Violation { fault, partition })?;
        }
    }
    (0..).zip(partitions.iter().zip(outcomes)).try_for_each(|(partition, (state, outcome))| {
        state.conclude(outcome).map_err(|fault| Violation { fault, partition })
    })
}

/// A partition can change hands within a millisecond, so among events of the same time those go
/// last that would be wrong now.
fn next_member(pending: &[&[Stamped]], partitions: &[Partition]) -> Option<usize> {
    let is_early = |event: &Event| match event {
        Event::Assigned(added) => added.iter().any(|&p| partitions[p as usize].owner.is_some()),
        Event::Consumed { partition, offsets, .. } => {
            offsets.start > partitions[*partition as usize].consumed
        }
        _ => false,
    };
    let heads = pending.iter().enumerate().filter_map(|(i, events)| Some((i, events.first()?)));
    heads.min_by_key(|(_, (time, event))| (*time, is_early(event))).map(|(member, _)| member)
}

fn concerned(event: &Event, partitions: &[Partition], member: usize) -> Vec<i32> {
    match event {
        Event::Assigned(moved) | Event::Revoked(moved) => moved.clone(),
        Event::Consumed { partition, .. } | Event::Committed { partition, .. } => vec![*partition],
        Event::Killed => {
            let owned = (0..).zip(partitions).filter(|(_, state)| state.owner == Some(member));
            owned.map(|(partition, _)| partition).collect()
        }
    }
}

impl Partition {
    fn apply(&mut self, event: &Event, member: usize, stream: &Stream) -> Result<(), Fault> {
        let may_act = self.owner == Some(member) || !stream.reports_ownership;
        match *event {
            Event::Assigned(_) if self.owner.is_some() => return Err(Fault::TwoOwners),
            Event::Assigned(_) => self.owner = Some(member),
            _ if !may_act => return Err(Fault::NotOwner),
            Event::Revoked(_) | Event::Killed => self.owner = None,
            Event::Consumed { ref offsets, count, .. } => {
                self.consume(offsets, count, stream.delivery)?;
            }
            Event::Committed { offset, .. } => {
                self.check_consumed(offset)?;
                self.confirmed = self.confirmed.max(offset);
            }
        }
        Ok(())
    }

    fn consume(&mut self, offsets: &Range<i64>, count: i64, by: Delivery) -> Result<(), Fault> {
        let Range { start, end } = *offsets;
        if count < 1 || end - start != count {
            return Err(Fault::Disorder);
        }
        if start > self.consumed {
            return Err(Fault::Skipped(self.consumed..start));
        }
        if start < self.promised {
            return Err(Fault::Repeated(start..self.promised.min(end)));
        }
        self.check_kept(start)?;
        self.consumed = self.consumed.max(end);
        if by == Delivery::ExactlyOnce {
            self.promised = end;
        }
        Ok(())
    }

    fn conclude(&self, outcome: &Outcome) -> Result<(), Fault> {
        if self.consumed < outcome.end {
            return Err(Fault::NeverConsumed(self.consumed..outcome.end));
        }
        if self.consumed > outcome.end {
            return Err(Fault::NeverProduced(outcome.end..self.consumed));
        }
        let committed = outcome.committed.unwrap_or(0);
        self.check_consumed(committed)?;
        self.check_kept(committed)?;
        if committed < self.promised {
            return Err(Fault::Repeated(committed..self.promised));
        }
        Ok(())
    }

    fn check_consumed(&self, commit: i64) -> Result<(), Fault> {
        if commit > self.consumed {
            return Err(Fault::CommitPastConsumed { commit, consumed: self.consumed });
        }
        Ok(())
    }

    fn check_kept(&self, found: i64) -> Result<(), Fault> {
        if found < self.confirmed {
            return Err(Fault::CommitLost { confirmed: self.confirmed, found });
        }
        Ok(())
    }
}
