//! Records in flight while a skip, a truncation or a reset moves the position.

use gracchus::RecordStream;

use super::*;

const READ: i64 = 100;
/// The oldest record that is not acknowledged when the position moves.
const HELD: i64 = 30;
const DIVERGENCE: i64 = 80;

#[derive(Clone, Copy)]
enum Move {
    Skip,
    Truncation,
    Retention,
    ResetToEnd,
}

/// A stream that has handed out all `READ` records of its partition, and commits every second.
struct Job {
    world: World,
    consumer: Consumer,
    stream: RecordStream,
}

impl Job {
    /// Gives the records that `hold` picks, and acknowledges the rest.
    async fn holding(way: Move, hold: impl Fn(i64) -> bool) -> (Self, Vec<PendingRecord>) {
        let world = World::new(2, 1, READ);
        let strategy = match way {
            Move::ResetToEnd => OffsetResetStrategy::Latest,
            _ => OffsetResetStrategy::Earliest,
        };
        let consumer = assigned(&world, |c| often(c).start(Start::Earliest).reset(strategy)).await;
        Self::reading(world, consumer, hold).await
    }

    async fn reading(
        world: World,
        mut consumer: Consumer,
        hold: impl Fn(i64) -> bool,
    ) -> (Self, Vec<PendingRecord>) {
        let mut stream = consumer.stream().unwrap();
        let records = take(&mut stream, READ as usize).await;
        let (held, done) = records.into_iter().partition(|record| hold(record.offset()));
        ack_all(done);
        sleep(seconds(2)).await;
        (Self { world, consumer, stream }, held)
    }

    /// Moves the position to the end of the log, and gives that offset.
    async fn make(&mut self, way: Move) -> i64 {
        match way {
            Move::Skip => {
                self.world.fill(0, 50);
                self.world.corrupt_batch(TOPIC, 0, READ);
                let error = self.stream.recv().await.unwrap_err();
                assert!(self.consumer.skip(&error), "{error}");
            }
            Move::Truncation => self.world.truncate(TOPIC, 0, DIVERGENCE),
            Move::Retention | Move::ResetToEnd => {
                self.world.fill(0, 200);
                let kept = if let Move::Retention = way { 0 } else { 100 };
                self.world.delete_records(TOPIC, 0, READ + 200 - kept);
            }
        }
        let end = self.world.end_offset(TOPIC, 0);
        timeout(seconds(5), self.stream.recv()).await.unwrap_err();
        assert_eq!(self.consumer.position((TOPIC, 0)).await.unwrap(), end);
        end
    }

    /// Writes `count` records, and takes them from the stream.
    async fn take_new(&mut self, count: i64) -> Vec<PendingRecord> {
        let first = self.world.end_offset(TOPIC, 0);
        self.world.fill(0, count);
        let records = take(&mut self.stream, count as usize).await;
        assert_eq!(offsets_of(&records), Vec::from_iter(first..first + count));
        records
    }

    /// Asks everything that tells how far the work has got.
    async fn assert_finished_to(&self, offset: i64) {
        sleep(seconds(2)).await;
        assert_eq!(self.world.committed(GROUP, TOPIC, 0), Some(offset), "auto-commit");
        assert_eq!(checkpointed(&self.consumer), [Some(offset)], "a checkpoint");
        let processed = self.consumer.state().partition((TOPIC, 0)).unwrap().processed();
        assert_eq!(processed, Some(offset), "the state");
        self.consumer.commit().await.unwrap();
        assert_eq!(self.world.committed(GROUP, TOPIC, 0), Some(offset), "a commit");
    }

    fn highest_commit(&self) -> Option<i64> {
        self.world.commits(0).into_iter().max()
    }
}

fn often(consumer: ConsumerBuilder) -> ConsumerBuilder {
    consumer.auto_commit_interval(seconds(1))
}

/// Whether `ack` is true for these is left open, since the position has gone back before them.
fn ack_rewound(records: Vec<PendingRecord>) {
    records.into_iter().for_each(|record| _ = record.ack());
}

/// Makes a test of `async fn name(way: Move)` for each move.
macro_rules! after_each_move {
    ($($name:ident),+ $(,)?) => {
        after_each_move!(after_a_skip, Skip: $($name),+);
        after_each_move!(after_a_truncation, Truncation: $($name),+);
        after_each_move!(after_retention, Retention: $($name),+);
        after_each_move!(after_a_reset_to_the_end, ResetToEnd: $($name),+);
    };
    ($module:ident, $way:ident: $($name:ident),+) => {
        mod $module {
            $(
                #[test]
                fn $name() {
                    super::simulate(async || super::$name(super::Move::$way).await);
                }
            )+
        }
    };
}

after_each_move!(
    commits_wait_for_a_held_record_and_then_follow_the_position,
    later_records_do_not_carry_a_commit_past_a_held_one,
    a_record_that_is_dropped_holds_commits_back,
    close_waits_for_a_held_record,
    a_transaction_is_given_no_offset_past_a_held_record,
    the_move_counts_when_nothing_is_held,
);

async fn commits_wait_for_a_held_record_and_then_follow_the_position(way: Move) {
    let (mut job, held) = Job::holding(way, |offset| offset == HELD).await;
    let position = job.make(way).await;
    job.assert_finished_to(HELD).await;
    assert_eq!(job.highest_commit(), Some(HELD));

    ack_all(held);
    job.assert_finished_to(position).await;
    assert_eq!(job.highest_commit(), Some(position));
}

async fn later_records_do_not_carry_a_commit_past_a_held_one(way: Move) {
    let (mut job, held) = Job::holding(way, |offset| offset == HELD).await;
    let position = job.make(way).await;
    ack_all(job.take_new(10).await);
    job.assert_finished_to(HELD).await;

    ack_all(held);
    job.assert_finished_to(position + 10).await;
}

async fn a_record_that_is_dropped_holds_commits_back(way: Move) {
    let (mut job, held) = Job::holding(way, |offset| offset == HELD).await;
    job.make(way).await;
    ack_all(job.take_new(10).await);
    drop(held);
    job.assert_finished_to(HELD).await;

    let error = job.consumer.close().await.unwrap_err();
    assert_eq!((error.kind(), error.offset()), (ErrorKind::Unacknowledged, Some(HELD)));
    assert_eq!(job.world.commits(0).into_iter().max(), Some(HELD));
}

async fn close_waits_for_a_held_record(way: Move) {
    let (mut job, held) = Job::holding(way, |offset| offset == HELD).await;
    let position = job.make(way).await;
    let closing = tokio::spawn(job.consumer.close());
    sleep(seconds(2)).await;
    assert!(!closing.is_finished(), "close has not waited");
    assert_eq!(job.world.committed(GROUP, TOPIC, 0), Some(HELD));

    ack_all(held);
    closing.await.unwrap().unwrap();
    assert_eq!(job.world.committed(GROUP, TOPIC, 0), Some(position));
}

async fn a_transaction_is_given_no_offset_past_a_held_record(way: Move) {
    let (mut job, _held) = Job::holding(way, |offset| offset == HELD).await;
    job.make(way).await;
    assert_eq!(job.world.commit_in_a_transaction(&job.consumer).await, Some(HELD));
}

async fn the_move_counts_when_nothing_is_held(way: Move) {
    let (mut job, _) = Job::holding(way, |_| false).await;
    let position = job.make(way).await;
    job.assert_finished_to(position).await;
}

#[test]
fn a_record_that_was_dropped_before_a_move_still_holds_commits_back() {
    let ways = [Move::Skip, Move::Truncation, Move::Retention, Move::ResetToEnd];
    simulate_each(ways.into_iter(), async |way| {
        let (mut job, held) = Job::holding(way, |offset| offset == HELD).await;
        drop(held);
        assert_eq!(job.stream.recv().await.unwrap_err().kind(), ErrorKind::Unacknowledged);
        job.make(way).await;
        ack_all(job.take_new(10).await);
        job.assert_finished_to(HELD).await;
    });
}

#[test]
fn a_seek_after_a_move_gives_up_the_held_record() {
    simulate(async || {
        let (mut job, mut held) = Job::holding(Move::Skip, |offset| offset == HELD).await;
        let position = job.make(Move::Skip).await;
        job.consumer.seek((TOPIC, 0), position).unwrap();
        job.assert_finished_to(position).await;
        assert!(!held.remove(0).ack());
    });
}

#[test]
fn records_on_both_sides_of_a_divergence_are_finished_one_by_one() {
    simulate(async || {
        let (mut job, mut held) = Job::holding(Move::Truncation, |offset| offset >= HELD).await;
        job.make(Move::Truncation).await;
        job.assert_finished_to(HELD).await;

        ack_all(held.drain(..20).collect());
        job.assert_finished_to(HELD + 20).await;
        let truncated = held.split_off(held.partition_point(|record| record.offset() < DIVERGENCE));
        ack_all(held);
        ack_rewound(truncated);
        job.assert_finished_to(DIVERGENCE).await;
        assert_eq!(job.highest_commit(), Some(DIVERGENCE));
    });
}

#[test]
fn a_truncated_record_does_not_finish_the_one_that_took_its_offset() {
    simulate(async || {
        let (mut job, old) = Job::holding(Move::Truncation, |offset| offset >= DIVERGENCE).await;
        job.make(Move::Truncation).await;
        let new = job.take_new(40).await;
        ack_rewound(old);
        job.assert_finished_to(DIVERGENCE).await;

        ack_all(new);
        job.assert_finished_to(DIVERGENCE + 40).await;
    });
}

#[test]
fn a_held_record_above_the_divergence_does_not_keep_commits_there() {
    simulate(async || {
        let (mut job, held) = Job::holding(Move::Truncation, |offset| offset == 90).await;
        job.assert_finished_to(90).await;
        job.make(Move::Truncation).await;
        job.assert_finished_to(DIVERGENCE).await;

        ack_rewound(held);
        job.assert_finished_to(DIVERGENCE).await;
    });
}

#[test]
fn resuming_after_a_truncation_without_a_strategy_gives_no_held_record_up() {
    simulate_each([(HELD, HELD), (90, DIVERGENCE)].into_iter(), async |(held, expected)| {
        let world = World::new(2, 1, READ);
        let strict = |c| often(c).start(Start::Earliest).reset(OffsetResetStrategy::None);
        let consumer = assigned(&world, strict).await;
        let (mut job, _held) = Job::reading(world, consumer, |offset| offset == held).await;
        job.world.truncate(TOPIC, 0, DIVERGENCE);
        let error = job.stream.recv().await.unwrap_err();
        assert_eq!(
            (error.kind(), error.resume_offset()),
            (ErrorKind::LogTruncated, Some(expected))
        );
        assert!(error.to_string().contains(&format!("seek to offset {expected}")), "{error}");
    });
}

#[test]
fn a_truncation_lowers_the_place_to_resume_after_a_dropped_record() {
    simulate(async || {
        let (mut job, held) = Job::holding(Move::Truncation, |offset| offset == 90).await;
        drop(held);
        job.world.truncate(TOPIC, 0, DIVERGENCE);
        sleep(seconds(5)).await;
        let error = job.stream.recv().await.unwrap_err();
        assert_eq!((error.offset(), error.resume_offset()), (Some(90), Some(DIVERGENCE)));
    });
}

/// Without leader epochs, a truncation shows as a position past the end.
#[test]
fn a_reset_to_the_beginning_commits_nothing_that_was_read_before_it() {
    simulate(async || {
        let world = World::speaking(Versions::Kafka21, 2, 1, READ);
        let consumer = assigned(&world, often).await;
        let (mut job, old) = Job::reading(world, consumer, |offset| offset >= HELD).await;
        job.world.truncate(TOPIC, 0, DIVERGENCE);
        let again = take(&mut job.stream, 10).await;
        assert_eq!(offsets_of(&again), Vec::from_iter(0..10));
        ack_rewound(old);
        job.assert_finished_to(0).await;

        ack_all(again);
        job.assert_finished_to(10).await;
    });
}

#[test]
fn a_partition_stream_waits_for_a_held_record_across_two_skips() {
    simulate(async || {
        let world = World::new(1, 1, 200);
        [50, 100].into_iter().for_each(|offset| world.corrupt_batch(TOPIC, 0, offset));
        let mut consumer = assigned(&world, |c| c).await;
        let mut offers = consumer.partition_streams().unwrap();
        let mut stream = take(&mut offers, 1).await.remove(0);
        let mut records = take(&mut stream, 50).await;
        let held = records.remove(HELD as usize);
        ack_all(records);
        for damaged in [50, 100] {
            let error = stream.recv().await.unwrap_err();
            assert_eq!(error.offset(), Some(damaged));
            assert!(consumer.skip(&error));
        }
        ack_all(take(&mut stream, 50).await);
        consumer.commit().await.unwrap();
        assert_eq!(world.commits(0), [HELD]);

        assert!(held.ack());
        consumer.close().await.unwrap();
        assert_eq!(world.commits(0), [HELD, 200]);
    });
}

#[test]
fn a_revocation_after_a_move_commits_no_further_than_the_held_record() {
    simulate_each(Protocol::ALL.into_iter(), async |protocol| {
        let world = World::new(2, 1, READ);
        world.create_topic("refunds", 1);
        let member = protocol.quick(builder(&world, 1).await).drain_timeout(seconds(5));
        let member = member.subscribe([TOPIC]).unwrap();
        let (mut job, _held) = Job::reading(world, member, |offset| offset == HELD).await;
        job.make(Move::Retention).await;

        job.consumer.subscribe(["refunds"]).unwrap();
        timeout(seconds(20), job.stream.recv()).await.unwrap_err();
        assert_eq!(job.consumer.assignment(), [("refunds", 0).into()]);
        assert_eq!(job.highest_commit(), Some(HELD));
    });
}
