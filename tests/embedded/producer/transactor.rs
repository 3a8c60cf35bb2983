//! Read, process and write: each record is copied once through aborts and rebalances.

use std::time::Duration;

use gracchus::{Batch, GroupProtocol, Recovery, Stop, Transactor};

use super::*;

const COPIES: &str = "copies";
const RECORDS: i64 = 200;

fn prepare(world: World) -> World {
    world.create_topic(COPIES, 2);
    world.fill_all(RECORDS);
    world
}

async fn transactor(world: &World, id: &str, seed: u64) -> Transactor {
    let client = world.client().replayable(seed).request_timeout(seconds(2)).connect().await;
    let client = client.unwrap();
    let consumer = client.consumer().group(GROUP).auto_commit(false).max_poll_records(20);
    let consumer = consumer.reset(OffsetResetStrategy::Earliest).subscribe([TOPIC]).unwrap();
    Transactor::new(consumer, client.producer().build_transactional(id).await.unwrap()).unwrap()
}

async fn copy_batch(transactor: &mut Transactor, patience: Duration) -> Result<(), Error> {
    let Ok(batch) = timeout(patience, transactor.next_batch()).await else { return Ok(()) };
    copy(transactor, &batch?.unwrap()).await
}

async fn copy(transactor: &mut Transactor, batch: &Batch) -> Result<(), Error> {
    let partition = batch.topic_partition().partition();
    for record in batch {
        transactor.send(ProducerRecord::copy_of(record, COPIES).partition(partition)).await?;
    }
    Ok(())
}

/// Gives the errors on the way.
async fn copy_all(world: &World, transactor: &mut Transactor, pace: Duration) -> Vec<Error> {
    let mut errors = Vec::new();
    while (0..2).any(|partition| world.committed(GROUP, TOPIC, partition) != Some(RECORDS)) {
        errors.extend(copy_batch(transactor, millis(70)).await.err());
        assert!(errors.len() < 100, "{errors:?}");
        sleep(pace).await;
    }
    errors
}

#[track_caller]
fn assert_copied_once(world: &World) {
    for partition in 0..2 {
        assert_eq!(log_of(world, COPIES, partition), all(0..RECORDS));
    }
}

fn aborted_copies(world: &World) -> usize {
    (0..2).flat_map(|p| world.records(COPIES, p)).filter(|record| record.aborted).count()
}

#[test]
fn an_abort_rewinds_to_the_last_commit() {
    under_both_protocols(async |new_world| {
        let world = prepare(new_world());
        let mut transactor = transactor(&world, "a", 1).await.commit_interval(seconds(5));
        for commits in [false, true, false] {
            for _ in 0..3 {
                copy_batch(&mut transactor, seconds(10)).await.unwrap();
            }
            sleep(millis(50)).await;
            if commits { transactor.commit().await } else { transactor.abort().await }.unwrap();
        }
        // Nothing that was taken back may count as read.
        transactor.commit().await.unwrap();
        let committed = (0..2).filter_map(|p| world.committed(GROUP, TOPIC, p)).sum::<i64>();
        assert_eq!((committed, aborted_copies(&world)), (60, 120));
        assert!(copy_all(&world, &mut transactor, millis(30)).await.is_empty());
        assert_copied_once(&world);
        transactor.close().await.unwrap();
    });
}

#[test]
fn a_failed_transaction_is_reported_and_done_again() {
    under_both_protocols(async |new_world| {
        for api in [Api::Produce, Api::TxnOffsetCommit, Api::EndTxn] {
            let world = prepare(new_world());
            world.inject(Fault::on(api).skip(2).times(1).error(codes::TRANSACTION_ABORTABLE));
            let mut transactor = transactor(&world, "a", 1).await;
            let errors = copy_all(&world, &mut transactor, millis(30)).await;
            assert!(!errors.is_empty(), "{api:?}");
            assert!(errors.iter().all(|it| it.recovery() == Some(Recovery::Abort)), "{errors:?}");
            assert_copied_once(&world);
        }
    });
}

#[test]
fn calls_that_are_cancelled_in_the_middle_of_a_commit_lose_nothing() {
    under_both_protocols(async |new_world| {
        let world = prepare(new_world());
        for api in [Api::Produce, Api::EndTxn] {
            world.inject(Fault::on(api).times(4).delay_reply(millis(500)));
        }
        world.inject(Fault::on(Api::TxnOffsetCommit).skip(1).times(1).delay_reply(millis(500)));
        let mut transactor = transactor(&world, "a", 1).await;
        let errors = copy_all(&world, &mut transactor, millis(30)).await;
        assert!(errors.is_empty(), "{errors:?}");
        assert_copied_once(&world);
    });
}

#[test]
fn a_rebalance_aborts_and_is_no_error() {
    under_both_protocols(async |new_world| {
        for expelled in [false, true] {
            let world = prepare(new_world());
            let mut first = transactor(&world, "a", 1).await.commit_interval(seconds(8));
            for _ in 0..4 {
                copy_batch(&mut first, seconds(10)).await.unwrap();
            }
            // Past the linger, so that there is something in the log to abort.
            sleep(millis(50)).await;
            if expelled {
                world.expel_member(GROUP, world.members(GROUP)[0].id());
            }
            let mut second = transactor(&world, "b", 2).await;
            let errors = tokio::join!(
                biased;
                copy_all(&world, &mut first, millis(500)),
                copy_all(&world, &mut second, millis(30)),
            );
            assert!(errors.0.is_empty() && errors.1.is_empty(), "{errors:?}");
            // The other may have finished before an expelled member has heard the news.
            for _ in 0..20 {
                copy_batch(&mut first, millis(70)).await.unwrap();
                sleep(millis(500)).await;
            }
            let aborted = aborted_copies(&world);
            assert!(aborted >= 80, "{aborted} records are aborted; expelled: {expelled}");
            assert_copied_once(&world);
        }
    });
}

#[test]
fn an_expelled_member_that_has_not_heard_of_it_cannot_commit() {
    under_both_protocols(async |new_world| {
        let world = prepare(new_world());
        let mut transactor = transactor(&world, "a", 1).await;
        copy_batch(&mut transactor, seconds(10)).await.unwrap();
        sleep(millis(50)).await;
        world.expel_member(GROUP, world.members(GROUP)[0].id());
        assert_eq!(transactor.commit().await.unwrap_err().kind(), ErrorKind::NotOwner);
        assert_eq!(aborted_copies(&world), 20);
        assert!(copy_all(&world, &mut transactor, millis(30)).await.is_empty());
        assert_copied_once(&world);
    });
}

#[test]
fn a_commit_that_outlasts_the_session_repeats_nothing() {
    under_both_protocols(async |new_world| {
        for protocol in [GroupProtocol::Classic, GroupProtocol::Consumer] {
            let world = prepare(new_world());
            let client = world.client().connect().await.unwrap();
            let builder = client.consumer().group(GROUP).group_protocol(protocol);
            let builder = builder.session_timeout(seconds(6)).auto_commit(false);
            let builder = builder.reset(OffsetResetStrategy::Earliest).max_poll_records(20);
            let producer = client.producer().build_transactional("a").await.unwrap();
            let mut transactor =
                Transactor::new(builder.subscribe([TOPIC]).unwrap(), producer).unwrap();
            copy_batch(&mut transactor, seconds(10)).await.unwrap();

            // The group hears the member, and so keeps it, while the member gives up.
            let unanswered = [Api::Heartbeat, Api::ConsumerGroupHeartbeat]
                .map(|api| world.inject(Fault::on(api).lose_reply()));
            world.inject(Fault::on(Api::TxnOffsetCommit).times(1).delay(seconds(15)));
            let mend = async {
                sleep(seconds(7)).await;
                unanswered.iter().for_each(|fault| fault.remove());
            };
            let (committed, ()) = tokio::join!(biased; transactor.commit(), mend);
            // A classic group's session is the member's own, and has run out there too by now.
            let refusal = (protocol == GroupProtocol::Classic).then_some(ErrorKind::NotOwner);
            assert_eq!(committed.err().map(|error| error.kind()), refusal);

            assert!(copy_all(&world, &mut transactor, millis(30)).await.is_empty());
            assert_copied_once(&world);
        }
    });
}

#[test]
fn markers_are_committed_past_even_if_every_wait_is_cut_short() {
    under_both_protocols(async |new_world| {
        let world = prepare(new_world());
        let transaction = world.begin_transaction();
        transaction.append(TOPIC, 0, [gracchus_mock::Record::new("last")]);
        let mut transactor = transactor(&world, "a", 1).await;
        while world.committed(GROUP, TOPIC, 0) != Some(RECORDS + 1) {
            copy_batch(&mut transactor, millis(70)).await.unwrap();
        }

        transaction.commit();
        for _ in 0..30 {
            let _ = timeout(millis(100), transactor.next_batch()).await;
        }
        assert_eq!(world.committed(GROUP, TOPIC, 0), Some(RECORDS + 2));
    });
}

#[test]
fn a_bounded_read_does_not_end_on_a_transaction_that_a_loss_has_aborted() {
    under_both_protocols(async |new_world| {
        let world = prepare(new_world());
        let client = world.client().connect().await.unwrap();
        let builder = client.consumer().group(GROUP).auto_commit(false).stop(Stop::Latest);
        let consumer = builder.reset(OffsetResetStrategy::Earliest).subscribe([TOPIC]).unwrap();
        let producer = client.producer().build_transactional("a").await.unwrap();
        let mut transactor = Transactor::new(consumer, producer).unwrap();
        for _partition in 0..2 {
            copy_batch(&mut transactor, seconds(10)).await.unwrap();
        }
        sleep(seconds(1)).await;
        world.expel_member(GROUP, world.members(GROUP)[0].id());

        while let Some(batch) = transactor.next_batch().await.unwrap() {
            copy(&mut transactor, &batch).await.unwrap();
            sleep(millis(10)).await;
        }
        assert_copied_once(&world);
    });
}

#[test]
fn offsets_of_an_aborted_transaction_that_arrive_late_are_not_committed_with_the_next() {
    under_both_protocols(async |new_world| {
        let world = prepare(new_world());
        let mut transactor = transactor(&world, "a", 1).await.commit_interval(seconds(60));
        for _ in 0..6 {
            copy_batch(&mut transactor, seconds(10)).await.unwrap();
        }
        // The first attempt times out and the second is refused, a second before the first is read.
        let attempt = || Fault::on(Api::TxnOffsetCommit).times(1);
        world.inject(attempt().stall(seconds(3)));
        world.inject(attempt().error(codes::TRANSACTION_ABORTABLE));
        assert_eq!(transactor.commit().await.unwrap_err().recovery(), Some(Recovery::Abort));

        copy_batch(&mut transactor, seconds(10)).await.unwrap();
        world.inject(Fault::on(Api::EndTxn).times(1).delay(millis(1500)));
        transactor.commit().await.unwrap();
        let committed = (0..2).filter_map(|p| world.committed(GROUP, TOPIC, p)).sum::<i64>();
        assert_eq!(committed, 20);
    });
}

#[test]
fn offsets_on_their_way_are_not_committed_to_a_topic_that_is_new_by_then() {
    under_both_protocols(async |new_world| {
        let world = prepare(new_world());
        let mut transactor = transactor(&world, "a", 1).await;
        copy_batch(&mut transactor, seconds(10)).await.unwrap();
        world.inject(Fault::on(Api::TxnOffsetCommit).times(1).delay(seconds(1)));
        let recreate = async {
            sleep(millis(500)).await;
            world.delete_topic(TOPIC);
            world.create_topic(TOPIC, 2);
        };

        let (outcome, ()) = tokio::join!(biased; transactor.commit(), recreate);
        // By id they are left out. By name only an abort can take them back.
        assert!(outcome.err().is_none_or(|error| error.kind() == ErrorKind::TopicRecreated));
        assert_eq!([0, 1].map(|p| world.committed(GROUP, TOPIC, p)), [None, None]);
    });
}

#[test]
fn a_cancelled_send_aborts_so_that_its_input_comes_again() {
    under_both_protocols(async |new_world| {
        let world = prepare(new_world());
        let mut transactor = transactor(&world, TRANSACTIONAL_ID, 1).await;
        let batch = transactor.next_batch().await.unwrap().unwrap();
        world.inject(Fault::on(Api::Metadata).topic(COPIES).times(1).delay(seconds(1)));
        let copy = ProducerRecord::copy_of(batch.get(0).unwrap(), COPIES);
        assert!(timeout(millis(10), transactor.send(copy)).await.is_err());
        copy_all(&world, &mut transactor, millis(1)).await;
        assert_copied_once(&world);
    });
}

#[test]
fn a_cluster_that_cannot_fence_members_ends_the_job() {
    simulate(async || {
        let world = prepare(World::speaking(Versions::Kafka21, 1, 2, 0));
        let mut transactor = transactor(&world, TRANSACTIONAL_ID, 1).await;
        copy_batch(&mut transactor, seconds(20)).await.unwrap();
        let error = transactor.commit().await.unwrap_err();
        assert_eq!((error.kind(), error.is_fatal()), (ErrorKind::Unsupported, true), "{error}");
        assert!(error.to_string().contains("Kafka 2.5"), "{error}");
        assert!(transactor.next_batch().await.unwrap_err().is_fatal());
    });
}

#[test]
fn an_abort_rewinds_a_topic_that_a_pattern_has_dropped_and_found_again() {
    under_both_protocols(async |new_world| {
        let world = prepare(new_world());
        let client = world.client().metadata_max_age(seconds(1)).connect().await.unwrap();
        let consumer = client.consumer().group(GROUP).auto_commit(false).start(Start::Earliest);
        let producer = client.producer().build_transactional("a").await.unwrap();
        let transactor = Transactor::new(consumer.assign_pattern(TOPIC).unwrap(), producer);
        let mut transactor = transactor.unwrap().commit_interval(seconds(50));
        while timeout(seconds(1), transactor.next_batch()).await.is_ok() {}
        world.delete_topic(TOPIC);
        timeout(seconds(15), transactor.next_batch()).await.unwrap_err();
        assert_eq!(transactor.state().partitions().count(), 0);

        world.create_topic(TOPIC, 2);
        world.fill_all(RECORDS);
        let first = transactor.next_batch().await.unwrap().unwrap();
        transactor.abort().await.unwrap();
        let state = transactor.state();
        assert_eq!(state.partition(first.topic_partition()).unwrap().position(), Some(0));
    });
}

#[test]
fn offsets_are_committed_again_after_all_brokers_have_wrongly_denied_their_topic() {
    simulate(async || {
        let world = prepare(World::new(1, 2, 0));
        let mut transactor = transactor(&world, TRANSACTIONAL_ID, 1).await;
        copy_batch(&mut transactor, seconds(10)).await.unwrap();
        for api in [Api::TxnOffsetCommit, Api::Metadata] {
            world.inject(Fault::on(api).topic(TOPIC).error(codes::UNKNOWN_TOPIC_OR_PARTITION));
        }
        transactor.commit().await.unwrap();
        assert!((0..2).all(|partition| world.committed(GROUP, TOPIC, partition).is_none()));
        world.clear_faults();
        let copying = copy_all(&world, &mut transactor, millis(1));
        timeout(seconds(60), copying).await.expect("the offsets are left out for good");
        assert_copied_once(&world);
    });
}
