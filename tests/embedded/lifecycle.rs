//! Dropping, closing, idling, and tasks that die.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use futures_util::FutureExt;
use test_support::embedded::*;
use tokio::runtime::{Builder, Handle};

fn tasks_alive() -> usize {
    Handle::current().metrics().num_alive_tasks()
}

#[test]
fn dropping_a_consumer_in_trouble_leaves_no_task_and_no_connection() {
    simulate(async || {
        let troubles: [fn(&World); 3] = [
            |world| world.delete_topic(TOPIC),
            |world| world.stop_broker(1),
            |world| drop(world.inject(Fault::on_any().hang())),
        ];
        for trouble in troubles {
            let world = World::new(1, 1, BACKLOG);
            sleep(millis(1)).await;
            let tasks_before = tasks_alive();
            let mut reader = world.reader_with(|c| c.group(GROUP)).await;
            reader.take(10).await;
            trouble(&world);
            reader.errors_during(seconds(7)).await;
            drop(reader);
            sleep(millis(1)).await;
            assert!(tasks_alive() <= tasks_before);
            assert_eq!(world.open_connections(), 0);
        }
    });
}

#[test]
fn closing_ends_by_its_deadline_and_reports_the_commit() {
    simulate(async || {
        let troubles: [fn(&World); 2] =
            [|world| world.stop_broker(1), |world| drop(world.inject(Fault::on_any().hang()))];
        for (trouble, auto_commit) in troubles.into_iter().flat_map(|t| [(t, true), (t, false)]) {
            let world = World::new(1, 1, BACKLOG);
            let mut reader = world
                .reader_with(|c| c.group(GROUP).auto_commit(auto_commit).close_timeout(seconds(5)))
                .await;
            reader.take(10).await;
            trouble(&world);
            let pending = reader.commit();
            let started = Instant::now();
            assert_eq!(reader.close().await.unwrap_err().kind(), ErrorKind::Timeout);
            pending.await.unwrap_err();
            assert_eq!(started.elapsed(), seconds(5));
        }
    });
}

#[test]
fn closing_with_nothing_to_commit_does_not_wait_for_a_silent_cluster() {
    simulate(async || {
        let world = World::new(3, 3, BACKLOG);
        let mut reader = world.group_reader().await;
        reader.catch_up(&world).await;
        world.inject(Fault::on_any().hang());
        timeout(seconds(1), reader.close()).await.unwrap().unwrap();
    });
}

#[test]
fn an_event_and_records_that_become_ready_together_both_wake_the_poll() {
    simulate(async || {
        let world = World::new(1, 1, BACKLOG);
        let mut reader = world.group_reader().await;
        world.inject(Fault::on(Api::Fetch).skip(1).hang());
        world.inject(Fault::on(Api::Fetch).delay_reply(seconds(1)));
        world.inject(Fault::on(Api::OffsetCommit).delay_reply(seconds(1)));
        reader.position((TOPIC, 0)).await.unwrap();
        let too_long = gracchus::CommittedOffset::new(1).with_metadata("x".repeat(5000));
        drop(reader.commit_offsets([((TOPIC, 0), too_long)]));
        let started = Instant::now();
        while reader.next(0) < BACKLOG || reader.events.is_empty() {
            reader.step().await.unwrap();
        }
        assert_eq!(started.elapsed(), seconds(1));
    });
}

#[test]
fn a_consumer_with_nothing_to_do_sets_no_timers() {
    simulate(async || {
        let world = World::new(1, 1, BACKLOG);
        let mut reader = world.reader().await;
        reader.catch_up(&world).await;
        reader.pause([(TOPIC, 0)]).unwrap();
        reader.run_for(seconds(1)).await;
        let wakeups = || Handle::current().metrics().worker_park_count(0);
        let before = wakeups();
        world.clear_requests();
        reader.run_for(seconds(120)).await;
        assert!(wakeups() - before < 10, "{} wake-ups", wakeups() - before);
        assert!(world.requests().is_empty());
    });
}

#[test]
fn a_million_cancelled_polls_leave_nothing_behind() {
    simulate(async || {
        let world = World::new(1, 1, 0);
        let mut reader = world.reader().await;
        reader.run_for(seconds(1)).await;
        let tasks_before = tasks_alive();
        world.clear_requests();
        for _ in 0..1000 {
            (0..1000).for_each(|_| assert!(reader.consumer.poll().now_or_never().is_none()));
            sleep(millis(1)).await;
        }
        assert_eq!((tasks_alive(), reader.metrics().buffered_bytes()), (tasks_before, 0));
        assert!(world.requests().len() <= 3);
    });
}

#[test]
fn polls_that_are_cancelled_at_their_first_wait_lose_no_record() {
    simulate(async || {
        let world = World::new(2, 2, BACKLOG);
        let mut reader = world.reader_with(|c| c.memory_budget(60_000)).await;
        while reader.next(0) + reader.next(1) < 2 * BACKLOG {
            reader.step().now_or_never().transpose().unwrap();
            sleep(millis(1)).await;
        }
    });
}

#[test]
fn a_background_task_that_panics_fails_every_waiter() {
    simulate(async || {
        let world = World::new(1, 1, BACKLOG);
        let (broken, connect) = (Arc::new(AtomicBool::new(false)), world.connector());
        let client = world.client().connector({
            let broken = broken.clone();
            move |host, port| {
                assert!(!broken.load(Ordering::Relaxed), "a connector with a bug");
                connect(host, port)
            }
        });
        let mut reader = world.group_reader_of(client).await;
        broken.store(true, Ordering::Relaxed);
        let (position, commit) =
            tokio::join!(reader.position((TOPIC, 0)), reader.commit_offsets([((TOPIC, 0), 1)]));
        assert_eq!(position.unwrap_err().kind(), ErrorKind::Closed);
        assert_eq!(commit.unwrap_err().kind(), ErrorKind::Closed);
        assert_eq!(reader.next_error().await.kind(), ErrorKind::Closed);
    });
}

#[test]
fn a_runtime_that_is_shut_down_under_a_consumer_fails_every_waiter() {
    in_real_time(async || {
        let world = Arc::new(World::new(1, 1, BACKLOG));
        let doomed = Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap();
        let connecting = doomed.spawn(world.client().connect());
        let client = connecting.await.unwrap().unwrap();
        let consumer = client.consumer().group(GROUP).start(Start::Earliest);
        let mut reader = Reader::new(consumer.clone().assign([(TOPIC, 0)]).unwrap());
        reader.catch_up(&world).await;
        world.inject(Fault::on(Api::OffsetCommit).hang());
        let commit = reader.commit();
        let shut_down = async {
            sleep(millis(50)).await;
            doomed.shutdown_background();
        };
        let (polled, commit, ()) = tokio::join!(reader.next_error(), commit, shut_down);
        assert_eq!(polled.kind(), ErrorKind::Closed);
        assert_eq!(commit.unwrap_err().kind(), ErrorKind::Closed);
        assert_eq!(reader.commit().await.unwrap_err().kind(), ErrorKind::Closed);
        assert_eq!(reader.close().await.unwrap_err().kind(), ErrorKind::Closed);

        let mut too_late = Reader::new(consumer.assign([(TOPIC, 0)]).unwrap());
        assert_eq!(too_late.next_error().await.kind(), ErrorKind::Closed);
    });
}

/// Whether a type may cross threads is part of the API, and the compiler checks it here.
const _: fn() = || {
    fn shareable<T: Send + Sync + 'static>() {}
    fn movable<T: Send + 'static>() {}
    use gracchus::*;
    shareable::<(Client, ClientBuilder, ConsumerBuilder, ProducerBuilder, admin::Admin, Settings)>(
    );
    shareable::<(Consumer, Producer, Transactor, Delivery, Error, Event)>();
    shareable::<(Batch, OwnedRecord, PendingRecord, Checkpoint, SubscriptionState)>();
    movable::<(RecordStream, PartitionStreams, PartitionStream, Commit)>();
};
