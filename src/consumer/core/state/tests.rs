//! The transitions together, with the test in the place of the tasks and the broker.

use gracchus_protocol::messages::fetch::{FetchResponse, FetchedPartition};
use gracchus_protocol::records::{BatchBuilder, NewRecord};
use gracchus_protocol::{ErrorCode, Topic};

use super::*;
use crate::cluster::Metadata;
use crate::consumer::config::{ClientConfig, OffsetResetStrategy};
use crate::consumer::core::Origin;
use crate::consumer::core::{
    Answer, CommitStep, Event, FetchPlanner, Lookup, Plan, Position, Subscription, Verdict,
};
use crate::testing::{self, BROKER, metadata, partition, seconds, topic_id};
use crate::{ErrorKind, TopicPartition};

/// A consumer of two partitions that has a group, and auto-commit.
struct Rig {
    state: State,
    planner: FetchPlanner,
    metadata: Metadata,
    now: Instant,
}

impl Rig {
    fn unassigned(reset: OffsetResetStrategy) -> Self {
        let client = ClientConfig {
            api_timeout: seconds(60),
            max_response_bytes: 1 << 20,
            ..ClientConfig::default()
        };
        let config =
            Config { client, group: Some("g".into()), reset: Some(reset), ..Config::default() };
        let now = testing::start();
        let mut state =
            State::new(Arc::new(config), testing::retries(), Waker::noop().clone(), now);
        let planner = state.new_fetch_planner(BROKER);
        Self { state, planner, metadata: metadata(&[("t", 1, 2)]), now }
    }

    /// Both partitions start at offset 0.
    fn assigned() -> Self {
        let mut rig = Self::unassigned(OffsetResetStrategy::Earliest);
        rig.run(|state, now| state.assign(&[partition(0), partition(1)].into(), now)).unwrap();
        rig.answer_lookups(|| Answer::Committed(Some(0.into())));
        rig
    }

    /// Does what the lock's guard does.
    fn run<T>(&mut self, transition: impl FnOnce(&mut State, Instant) -> T) -> T {
        let result = transition(&mut self.state, self.now);
        self.state.take_effects();
        result
    }

    fn answer_lookups(&mut self, answer: impl Fn() -> Answer) {
        let lookups = self.state.review(&self.metadata, true, self.now).lookups;
        let tokens = lookups.into_iter().flat_map(|lookup| match lookup {
            Lookup::Committed(queries) => Vec::from_iter(queries.iter().map(|q| q.token)),
            Lookup::Reset { queries, .. } => Vec::from_iter(queries.iter().map(|q| q.token)),
            Lookup::Tail { queries, .. } => Vec::from_iter(queries.iter().map(|q| q.token)),
            Lookup::Validate { queries, .. } => Vec::from_iter(queries.iter().map(|q| q.token)),
        });
        let answers: Vec<_> = tokens.map(|token| (token, Ok(answer()))).collect();
        assert!(!answers.is_empty(), "nothing was looked up");
        self.run(|state, now| state.accept_answers(answers, now));
    }

    /// Gives the partitions and offsets that the request names.
    fn send_fetch(&mut self) -> Vec<(i32, i64)> {
        let Plan::Fetch(order) = self.state.plan_fetch(&mut self.planner, self.now) else {
            panic!("nothing is to be fetched");
        };
        let request = self.planner.request(order, &self.state.config, self.now);
        Topic::flatten(request.topics).map(|(_, asked)| (asked.partition, asked.offset)).collect()
    }

    /// Leaves the effects for the test to take.
    fn receive(&mut self, number: i32, outcome: Result<std::ops::Range<i64>, ErrorCode>) {
        let mut records = Vec::new();
        if let Ok(offsets) = outcome.clone() {
            let (mut batch, record) = (
                BatchBuilder::default(),
                NewRecord { timestamp: 0, key: None, value: None, headers: &[] },
            );
            offsets.clone().for_each(|_| batch.append(&record));
            batch.write(&mut records, None, false);
            records[..8].copy_from_slice(&offsets.start.to_be_bytes());
        }
        let answer = FetchedPartition {
            partition: number,
            error: outcome.clone().err(),
            high_watermark: outcome.ok().map(|offsets| offsets.end),
            last_stable_offset: None,
            log_start_offset: None,
            aborted: vec![],
            preferred_replica: None,
            records: records.into(),
            leader_hint: None,
        };
        let topics = vec![Topic { name: "t".into(), id: None, partitions: vec![answer] }];
        let response =
            FetchResponse { error: None, session_id: Some(1), topics, endpoints: vec![] };
        let arrivals = self.planner.receive(response, 100, &self.state.config, self.now);
        self.state.accept_fetch(arrivals, &self.metadata, self.now);
    }

    fn read<T>(&mut self, ask: impl Fn(&mut State) -> Result<Step<T>>) -> Option<T> {
        loop {
            match self.run(|state, _| ask(state)).unwrap() {
                Step::Ready(item) => return Some(item),
                Step::Wait | Step::End => return None,
                Step::Decode(job) => {
                    self.run(|state, now| {
                        state.finish_decoding(
                            Origin::name_records(job.run(state.config.decode)),
                            now,
                        )
                    });
                }
            }
        }
    }

    fn poll(&mut self) -> Option<Event> {
        self.read(|state| state.poll(usize::MAX, Waker::noop()))
    }

    fn fetch_and_poll(&mut self, number: i32, offsets: std::ops::Range<i64>) {
        self.send_fetch();
        self.receive(number, Ok(offsets.clone()));
        let event = self.poll();
        assert!(
            matches!(&event, Some(Event::Records(b)) if b.next_offset() == offsets.end),
            "{event:?}"
        );
    }

    /// Confirms the next request, and gives its partitions and offsets.
    fn confirm_commit(&mut self) -> Vec<(i32, i64)> {
        let CommitStep::Send(request) = self.run(State::next_commit) else { return Vec::new() };
        let outcomes =
            request.entries.keys().map(|partition| (partition.clone(), Ok(()))).collect();
        self.run(|state, now| state.commit_answered(&request, outcomes, now));
        self.run(State::next_commit);
        request.entries.iter().map(|(p, entry)| (p.partition(), entry.offset.offset)).collect()
    }

    fn auto_commit(&mut self) -> Vec<(i32, i64)> {
        self.run(State::auto_commit);
        self.confirm_commit()
    }

    fn position(&self, partition: TopicPartition) -> Option<i64> {
        self.state.snapshot(self.now).partition(partition).unwrap().position()
    }
}

#[test]
fn a_record_is_committed_after_the_poll_that_follows_it() {
    let mut rig = Rig::assigned();
    rig.fetch_and_poll(0, 0..10);
    assert_eq!(rig.auto_commit(), []);
    assert!(rig.poll().is_none());
    assert_eq!(rig.auto_commit(), [(0, 10)]);
    assert_eq!(rig.auto_commit(), []);
}

#[test]
fn a_response_that_a_seek_has_overtaken_is_dropped_even_for_the_same_offset() {
    let mut rig = Rig::assigned();
    rig.send_fetch();
    rig.run(|state, _| state.seek(partition(0), Position::at(0))).unwrap();
    rig.receive(0, Ok(0..10));
    assert!(rig.poll().is_none());
    assert_eq!(rig.position(partition(0)), Some(0));
}

#[test]
fn fetching_runs_ahead_of_the_position_and_leaves_an_idle_partition_out() {
    let mut rig = Rig::assigned();
    assert_eq!(rig.send_fetch(), [(0, 0), (1, 0)]);
    rig.receive(0, Ok(0..10));
    assert_eq!((rig.send_fetch(), rig.position(partition(0))), (vec![(0, 10)], Some(0)));
}

#[test]
fn records_that_were_fetched_are_delivered_before_a_reset() {
    let mut rig = Rig::assigned();
    for outcome in [Ok(0..10), Err(ErrorCode::OffsetOutOfRange)] {
        rig.send_fetch();
        rig.receive(0, outcome);
    }
    assert!(matches!(rig.poll(), Some(Event::Records(batch)) if batch.len() == 10));
}

#[test]
fn records_wake_the_stream_of_their_partition_and_no_task() {
    let mut rig = Rig::assigned();
    rig.run(|state, _| state.begin_streaming()).unwrap();
    while let Some((_, of)) = rig.read(|state| state.next_partition(Waker::noop())) {
        assert!(rig.read(|state| state.next_record_of(of, Waker::noop())).is_none());
    }
    rig.send_fetch();
    rig.receive(1, Ok(0..1));
    let effects = rig.state.take_effects().unwrap();
    assert_eq!((effects.waiters().count(), effects.into_wakers().len()), (0, 1));
}

#[test]
fn a_queued_commit_does_not_reach_the_topic_that_has_taken_its_name() {
    let mut rig = Rig::assigned();
    rig.fetch_and_poll(0, 0..50);
    let id = rig.run(State::commit);
    let CommitStep::Send(request) = rig.run(State::next_commit) else { panic!("it waits") };
    assert_eq!(request.entries[&partition(0)].topic_id, Some(topic_id(1)));

    rig.metadata = metadata(&[("t", 2, 2)]);
    rig.answer_lookups(|| Answer::Listed(0));
    assert_eq!(rig.confirm_commit(), []);
    let error = rig.state.poll_commit(id, Waker::noop()).unwrap().unwrap_err();
    assert_eq!((error.kind(), rig.position(partition(0))), (ErrorKind::TopicRecreated, Some(0)));
}

#[test]
fn an_epoch_from_another_cluster_never_moves_the_position_forwards() {
    let mut rig = Rig::unassigned(OffsetResetStrategy::Latest);
    rig.run(|state, now| state.assign(&[partition(0)].into(), now)).unwrap();
    rig.answer_lookups(|| Answer::Committed(Some(Position { offset: 100, epoch: Some(3) }.into())));
    for _ in 0..2 {
        rig.answer_lookups(|| Answer::Validated(Verdict::NewerThanLeader));
        rig.now += seconds(5);
    }
    rig.answer_lookups(|| Answer::Listed(1000));
    assert_eq!(rig.position(partition(0)), Some(100));
}

#[test]
fn a_revoked_partition_is_released_only_after_its_last_commit() {
    let mut rig = Rig::unassigned(OffsetResetStrategy::Earliest);
    rig.run(|state, _| state.subscribe(Subscription::Topics(["t".into()].into()))).unwrap();
    rig.run(|state, _| state.begin_membership()).unwrap();
    rig.run(|state, _| state.take_on(&[partition(0)].into(), true));
    rig.answer_lookups(|| Answer::Committed(Some(0.into())));
    assert!(matches!(rig.poll(), Some(Event::Assigned(_))));
    rig.fetch_and_poll(0, 0..10);

    rig.run(|state, now| state.begin_revocation([partition(0)].into(), now));
    assert!(matches!(rig.poll(), Some(Event::Revoking(_))));
    assert!(rig.run(State::advance_revocation).is_some() && rig.confirm_commit().is_empty());
    assert!(rig.poll().is_none());
    assert!(rig.run(State::advance_revocation).is_some());
    assert_eq!(rig.confirm_commit(), [(0, 10)]);
    assert!(rig.run(State::advance_revocation).is_none() && rig.state.assignment().is_empty());
}

#[test]
fn a_poll_that_is_cancelled_while_it_yields_makes_a_start_count() {
    let mut rig = Rig::unassigned(OffsetResetStrategy::Latest);
    rig.run(|state, now| state.assign(&[partition(0)].into(), now)).unwrap();
    rig.answer_lookups(|| Answer::Committed(None));
    rig.answer_lookups(|| Answer::Listed(70));
    assert_eq!(rig.auto_commit(), []);
    rig.run(|state, _| state.note_yield());
    assert_eq!(rig.auto_commit(), [(0, 70)]);
}
