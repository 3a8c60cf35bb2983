//! What the applications did and were told, against what the brokers made of each record.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use gracchus::share::Verdict;
use gracchus::{Error, TopicPartition};
use gracchus_mock::{ShareRecord, ShareState};

use super::Plan;
use super::work::{MemberId, Report, Seen};
use crate::history::{Fate, Id, Written};
use crate::world::{GROUP, SeededWorld};

#[derive(Debug, Default)]
struct Account {
    handed_out: u32,
    /// These leave out each that failed, if the error said that it surely had no effect.
    acceptances: u32,
    rejections: u32,
    is_confirmed: bool,
    /// The members that were handed it after that, from a fetch whose lock they had lost unawares.
    late: BTreeSet<MemberId>,
}

/// A member's acceptances and rejections that a flush or a close has yet to answer for.
#[derive(Default)]
struct Unanswered {
    settled: Vec<(Seen, Verdict)>,
    /// How many there were when its last call for records ended, and when the flush or close began.
    before_call: usize,
    before_asking: usize,
}

pub struct Fates {
    plan: Plan,
    accounts: BTreeMap<Id, Account>,
    unanswered: BTreeMap<MemberId, Unanswered>,
    last_handed_out: Option<(TopicPartition, i64)>,
}

fn at_broker(world: &SeededWorld, partition: &TopicPartition) -> Vec<ShareRecord> {
    world.cluster.share_records(GROUP, partition.topic(), partition.partition())
}

/// Each record of the topics that exist, with what its broker says of it.
fn all(world: &SeededWorld) -> impl Iterator<Item = (&TopicPartition, &Written, ShareRecord)> {
    world.histories.iter().flat_map(|(partition, history)| {
        let truth = at_broker(world, partition);
        history.written().map(move |it| (partition, it, truth[it.offset as usize].clone()))
    })
}

/// It is `None` once the record's topic has been deleted.
fn find<'a>(world: &'a SeededWorld, seen: &Seen) -> Option<&'a Written> {
    world.histories.get(&seen.partition)?.find(seen.offset, seen.id)
}

fn is_finished(record: &ShareRecord) -> bool {
    !matches!(record.state, ShareState::Available | ShareState::Acquired)
}

impl Account {
    fn tally(&mut self, verdict: Verdict) -> Option<&mut u32> {
        match verdict {
            Verdict::Accept => Some(&mut self.acceptances),
            Verdict::Reject => Some(&mut self.rejections),
            _ => None,
        }
    }
}

impl Fates {
    pub fn new(plan: Plan) -> Self {
        let (accounts, unanswered, last_handed_out) = Default::default();
        Self { plan, accounts, unanswered, last_handed_out }
    }

    pub fn last_handed_out(&self) -> Option<(TopicPartition, i64)> {
        self.last_handed_out.clone()
    }

    pub fn note(&mut self, world: &SeededWorld, member: MemberId, report: Report) {
        if !matches!(report, Report::Called(None)) {
            world.tell(format_args!("member {member}: {report:?}"));
        }
        let unanswered = self.unanswered.entry(member).or_default();
        match report {
            Report::HandedOut { records, delivery_count } => {
                records.iter().for_each(|seen| self.hand_out(world, member, seen, delivery_count));
            }
            Report::Settling(records, verdict) => {
                for seen in records {
                    if let Some(tally) = self.accounts.entry(seen.id).or_default().tally(verdict) {
                        *tally += 1;
                        unanswered.settled.push((seen, verdict));
                    }
                }
            }
            Report::Answered(records, verdict, Ok(())) => {
                let finishes = verdict != Verdict::Release;
                for seen in records.iter().filter(|_| finishes) {
                    self.confirm(world, seen, verdict, "a confirmation");
                }
            }
            Report::Answered(records, verdict, Err(error)) => {
                self.allow(&error);
                for seen in records.iter().filter(|_| !error.may_be_written()) {
                    let tally = self.accounts.entry(seen.id).or_default().tally(verdict);
                    tally.into_iter().for_each(|tally| *tally -= 1);
                }
            }
            Report::MayReject(partition, offsets) => {
                let written =
                    world.histories.get(&partition).into_iter().flat_map(|it| it.written());
                for record in written.filter(|it| offsets.contains(&it.offset)) {
                    self.accounts.entry(record.id).or_default().rejections += 1;
                }
            }
            Report::Called(error) => {
                unanswered.before_call = unanswered.settled.len();
                error.inspect(|error| self.allow(error));
            }
            Report::Flushing | Report::Closing => {
                unanswered.before_asking = unanswered.settled.len()
            }
            Report::Flushed(Ok(())) => {
                let flushed = Vec::from_iter(unanswered.settled.drain(..unanswered.before_asking));
                unanswered.before_call = 0;
                flushed.iter().for_each(|it| self.confirm(world, &it.0, it.1, "a flush"));
            }
            Report::Closed { member_id, outcome: Ok(()) } => {
                // It does not answer for what had failed before records last arrived.
                let last =
                    unanswered.settled[unanswered.before_call..unanswered.before_asking].to_vec();
                last.iter().for_each(|it| self.confirm(world, &it.0, it.1, "a close"));
                let left = all(world).find(|it| it.2.member_id.as_ref() == Some(&member_id));
                assert!(!self.plan.clean || left.is_none(), "member {member} has left {left:?}");
            }
            Report::Flushed(Err(error)) | Report::Closed { outcome: Err(error), .. } => {
                *unanswered = Unanswered::default();
                self.allow(&error);
            }
        }
    }

    fn allow(&self, error: &Error) {
        assert!(!self.plan.clean && !error.is_fatal(), "no fault explains {error:?}");
    }

    fn hand_out(&mut self, world: &SeededWorld, member: MemberId, seen: &Seen, count: u32) {
        let deleted = world.deleted.iter().filter(|(partition, _)| *partition == seen.partition);
        let written = find(world, seen)
            .or_else(|| deleted.filter_map(|it| it.1.find(seen.offset, seen.id)).next());
        assert!(written.is_some_and(|it| it.fate != Fate::Hidden), "{seen:?} is {written:?}");

        let account = self.accounts.entry(seen.id).or_default();
        account.handed_out += 1;
        if self.plan.clean {
            assert_eq!(count, account.handed_out, "a delivery of {seen:?} was spent in vain");
            let is_done = account.acceptances > 0 || account.is_confirmed;
            assert!(!is_done, "{seen:?} comes again: {account:?}");
        }
        let comes_again = account.is_confirmed && !account.late.insert(member);
        assert!(!comes_again, "{seen:?} comes again after a confirmation: {account:?}");
        self.last_handed_out = Some((seen.partition.clone(), seen.offset));
    }

    /// A broker confirms anything below the group's start offset, however that record was finished.
    fn confirm(&mut self, world: &SeededWorld, seen: &Seen, verdict: Verdict, by: &str) {
        let Some(written) = find(world, seen) else { return };
        let truth = at_broker(world, &seen.partition).swap_remove(seen.offset as usize);
        let (topic, number) = (seen.partition.topic(), seen.partition.partition());
        let is_passed = world.cluster.share_start_offset(GROUP, topic, number) > Some(seen.offset);
        let wanted =
            if verdict == Verdict::Accept { ShareState::Accepted } else { ShareState::Rejected };
        let may_differ = is_passed && (!self.plan.clean || written.fate == Fate::Removed);
        assert!(
            truth.state == wanted || may_differ,
            "{by} vouches for {verdict:?} of {seen:?}, but it is {truth:?}"
        );
        self.accounts.entry(seen.id).or_default().is_confirmed = true;
    }

    /// The brokers have finished no record in a way that no application asked for.
    pub fn audit(&self, world: &SeededWorld) {
        for (partition, written, truth) in all(world) {
            let account = self.accounts.get(&written.id);
            let is_explained = match truth.state {
                ShareState::Accepted => account.is_some_and(|it| it.acceptances > 0),
                ShareState::Rejected => account.is_some_and(|it| it.rejections > 0),
                ShareState::Skipped => written.fate != Fate::Due,
                _ => true,
            };
            assert!(is_explained, "{written:?} of {partition} is {truth:?}, after {account:?}");
        }
    }

    /// Offsets without a record count too, since one that is left holds its partition back.
    pub fn first_unfinished(&self, world: &SeededWorld) -> Option<(TopicPartition, ShareRecord)> {
        world.partitions().into_iter().find_map(|partition| {
            let mut kept =
                at_broker(world, &partition).into_iter().skip(world.start(&partition) as _);
            Some((partition, kept.find(|record| !is_finished(record))?))
        })
    }

    pub fn expect_accepted(&self, world: &SeededWorld, ids: Range<Id>) {
        for (partition, written, truth) in all(world).filter(|it| ids.contains(&it.1.id)) {
            assert_eq!(truth.state, ShareState::Accepted, "{written:?} of {partition}");
        }
    }

    pub fn expect_no_delivery_in_vain(&self, world: &SeededWorld) {
        for (partition, written, truth) in all(world).filter(|it| it.1.fate == Fate::Due) {
            let handed_out = self.accounts.get(&written.id).map_or(0, |it| it.handed_out);
            assert!(
                !self.plan.clean || truth.delivery_count == handed_out,
                "{written:?} of {partition} was handed out {handed_out} times, but is {truth:?}"
            );
        }
    }
}
