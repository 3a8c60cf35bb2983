//! The handle, and health.

mod handle;
mod on_kafka;

use gracchus::health::{Health, ProblemKind};
use gracchus::{Consumer, ConsumerBuilder, ConsumerHandle};
use test_support::embedded::*;
use tokio::task::JoinHandle;

const LIMIT: std::time::Duration = seconds(20);

async fn member(world: &World, seed: u64) -> ConsumerBuilder {
    let client = world.client().replayable(seed).connect().await.unwrap();
    client.consumer().group(GROUP).reset(OffsetResetStrategy::Earliest).stuck_after(LIMIT)
}

/// Polls in the background, whatever errors come.
fn keep_polling(mut consumer: Consumer) -> (ConsumerHandle, JoinHandle<()>) {
    let handle = consumer.handle();
    let polling = async move { while !consumer.poll().await.is_err_and(|it| it.is_fatal()) {} };
    (handle, tokio::spawn(polling))
}

fn kinds(health: &Health) -> Vec<ProblemKind> {
    health.problems().iter().map(|problem| problem.kind()).collect()
}

/// Asserts that the consumer is ready now, and all through several times the limit.
async fn assert_stays_ready(handle: &ConsumerHandle) {
    for _ in 0..100 {
        let health = handle.health();
        assert!(health.is_ready() && health.is_alive() && health.to_string() == "ok", "{health}");
        sleep(seconds(1)).await;
    }
}

#[test]
fn a_member_is_starting_until_it_has_joined_and_a_standby_is_healthy() {
    simulate_each(Protocol::ALL.into_iter(), async |protocol| {
        let world = World::new(1, 1, 10);
        let join = async |seed| {
            let member = protocol.choose(member(&world, seed).await, seconds(1));
            keep_polling(member.subscribe([TOPIC]).unwrap()).0
        };
        let (first, second) = (join(1).await, join(2).await);
        assert_eq!(kinds(&second.health()), [ProblemKind::Starting]);
        assert!(second.health().is_alive());
        sleep(seconds(15)).await;
        assert_eq!(first.assignment().len() + second.assignment().len(), 1);
        tokio::join!(assert_stays_ready(&first), assert_stays_ready(&second));
    });
}

#[test]
fn a_quiet_topic_and_a_paused_consumer_are_healthy() {
    simulate(async || {
        let world = World::new(1, 1, 10);
        let (handle, _) = keep_polling(member(&world, 1).await.assign([(TOPIC, 0)]).unwrap());
        sleep(seconds(1)).await;
        assert_stays_ready(&handle).await;
        handle.pause(handle.assignment()).unwrap();
        world.fill(0, 1000);
        assert_stays_ready(&handle).await;

        let unpolled = member(&world, 2).await.assign([(TOPIC, 0)]).unwrap();
        unpolled.pause([(TOPIC, 0)]).unwrap();
        assert_stays_ready(&unpolled.handle()).await;
        sleep(2 * LIMIT).await;
        unpolled.resume([(TOPIC, 0)]).unwrap();
        sleep(LIMIT / 2).await;
        assert!(unpolled.health().is_ready());
        sleep(LIMIT).await;
        assert_eq!(kinds(&unpolled.health()), [ProblemKind::NotPolled]);
    });
}

#[test]
fn a_member_that_drains_is_healthy_and_one_that_closes_is_alive() {
    simulate(async || {
        let world = World::new(1, 2, 1);
        let join = async |seed| {
            let member = Protocol::Eager.choose(member(&world, seed).await, seconds(1));
            member.stuck_after(seconds(60)).subscribe([TOPIC]).unwrap()
        };
        let mut first = join(1).await;
        let (handle, mut stream) = (first.handle(), first.stream().unwrap());
        let record = stream.recv().await.unwrap().unwrap();
        let _other = stream.recv().await.unwrap().unwrap();
        let _second = keep_polling(join(2).await);
        record.revoked().await;
        sleep(seconds(10)).await;
        assert!(handle.health().is_ready(), "{}", handle.health());

        let closing = tokio::spawn(first.close());
        sleep(seconds(1)).await;
        assert_eq!(kinds(&handle.health()), [ProblemKind::Closing]);
        assert!(handle.health().is_alive());
        let _ = closing.await.unwrap();
        assert_eq!(kinds(&handle.health()), [ProblemKind::Closed]);
        assert!(!handle.health().is_alive());
    });
}

#[test]
fn a_record_that_is_never_acknowledged_shows_with_its_offset_and_age() {
    simulate(async || {
        let world = World::new(1, 1, 50_000);
        let mut consumer = member(&world, 1).await.assign([(TOPIC, 0)]).unwrap();
        let (mut stream, mut held) = (consumer.stream().unwrap(), None);
        while let Ok(record) = timeout(seconds(10), stream.recv()).await {
            let record = record.unwrap().unwrap();
            if record.offset() == 3 { held = Some(record) } else { assert!(record.ack()) }
        }
        let first = consumer.state().partition((TOPIC, 0)).unwrap().first_unfinished().unwrap();
        assert!(
            first.offset() == 3 && (seconds(9)..seconds(11)).contains(&first.age()),
            "{first:?}"
        );
        assert!(consumer.health().is_ready());

        let _ = timeout(seconds(12), stream.recv()).await;
        let health = consumer.health();
        let [stuck] = health.problems() else { panic!("{health}") };
        assert_eq!(
            (stuck.kind(), stuck.offset(), health.is_alive()),
            (ProblemKind::Stuck, Some(3), false)
        );
        assert!(stuck.age().unwrap() >= LIMIT);
        assert!(
            health.to_string().starts_with("orders-0 is stuck: offset 3 has been unfinished for 2")
        );

        held.unwrap().ack();
        assert!(consumer.health().is_ready());
    });
}

#[test]
fn an_application_that_hangs_on_a_batch_or_after_a_cancelled_poll_is_not_alive() {
    simulate(async || {
        let world = World::new(1, 1, 10);
        let mut consumer = member(&world, 1).await.assign([(TOPIC, 0)]).unwrap();
        consumer.next_batch().await.unwrap();
        sleep(LIMIT + seconds(2)).await;
        assert_eq!(kinds(&consumer.health()), [ProblemKind::Stuck, ProblemKind::NotPolled]);

        timeout(seconds(1), consumer.next_batch()).await.unwrap_err();
        assert!(consumer.health().is_ready());
        sleep(LIMIT + seconds(2)).await;
        assert_eq!(kinds(&consumer.health()), [ProblemKind::NotPolled]);
        assert!(!consumer.health().is_alive());
    });
}

#[test]
fn slow_records_of_one_batch_are_not_taken_for_a_hang() {
    simulate(async || {
        let world = World::new(1, 1, 50);
        let mut consumer = member(&world, 1).await.assign([(TOPIC, 0)]).unwrap();
        for _ in 0..50 {
            consumer.recv().await.unwrap();
            sleep(LIMIT / 2).await;
            assert!(consumer.health().is_ready(), "{}", consumer.health());
        }
    });
}

#[test]
fn a_partition_whose_stream_is_left_unread_is_stuck() {
    simulate(async || {
        let world = World::new(1, 2, 10);
        let mut consumer = member(&world, 1).await.assign(world.partitions()).unwrap();
        let mut offers = consumer.partition_streams().unwrap();
        let mut read = offers.recv().await.unwrap().unwrap();
        let unread = offers.recv().await.unwrap().unwrap();
        tokio::spawn(async move { offers.recv().await });
        tokio::spawn(async move { while read.recv().await.unwrap().unwrap().ack() {} });
        sleep(2 * LIMIT).await;
        let health = consumer.health();
        assert_eq!(kinds(&health), [ProblemKind::Stuck]);
        assert_eq!(health.problems()[0].topic_partition(), Some(unread.topic_partition()));
    });
}

#[test]
fn an_outage_leaves_a_consumer_alive_but_not_ready_and_names_its_cause() {
    simulate(async || {
        let world = World::new(1, 1, 10);
        let (handle, _) = keep_polling(member(&world, 1).await.subscribe([TOPIC]).unwrap());
        sleep(seconds(15)).await;
        world.stop_broker(1);
        for _ in 0..20 {
            sleep(seconds(10)).await;
            let health = handle.health();
            assert_eq!((health.is_alive(), kinds(&health)[0]), (true, ProblemKind::Outage));
            assert_eq!(health.problems()[0].error().unwrap().kind(), ErrorKind::Unreachable);
        }
        world.start_broker(1);
        sleep(seconds(60)).await;
        assert_stays_ready(&handle).await;
    });
}

#[test]
fn refused_fetches_and_commits_show_until_they_are_mended() {
    use codes::{GROUP_AUTHORIZATION_FAILED, TOPIC_AUTHORIZATION_FAILED};
    let cases = [
        (Api::Fetch, TOPIC_AUTHORIZATION_FAILED, ProblemKind::Fault),
        (Api::OffsetCommit, GROUP_AUTHORIZATION_FAILED, ProblemKind::CommitsFailing),
    ];
    simulate_each(cases.into_iter(), async |(api, code, kind)| {
        let world = World::new(1, 1, 10);
        world.inject(Fault::on(api).error(code));
        let (handle, _) = keep_polling(member(&world, 1).await.assign([(TOPIC, 0)]).unwrap());
        sleep(seconds(61)).await;
        assert_eq!((handle.health().is_alive(), kinds(&handle.health())), (true, vec![kind]));
        world.clear_faults();
        sleep(seconds(10)).await;
        assert_stays_ready(&handle).await;
    });
}

#[test]
fn a_member_that_has_been_fenced_is_not_alive() {
    simulate(async || {
        let world = World::new(1, 1, 10);
        let join =
            async |seed| member(&world, seed).await.instance_id("a").subscribe([TOPIC]).unwrap();
        let first = join(1).await;
        sleep(seconds(5)).await;
        let _second = keep_polling(join(2).await);
        sleep(seconds(10)).await;
        assert_eq!(
            (first.health().is_alive(), kinds(&first.health())),
            (false, vec![ProblemKind::Failed])
        );
    });
}

#[test]
fn a_member_whose_topic_is_missing_is_not_ready_until_it_appears() {
    simulate_each(Protocol::ALL.into_iter(), async |protocol| {
        let world = World::new(1, 1, 0);
        let member = protocol.choose(member(&world, 1).await, seconds(1));
        let (handle, _) = keep_polling(member.subscribe([TOPIC, "odrers"]).unwrap());
        sleep(seconds(30)).await;
        assert_eq!(kinds(&handle.health()), [ProblemKind::Fault]);
        assert!(handle.health().to_string().contains("odrers"));
        world.create_topic("odrers", 1);
        sleep(seconds(30)).await;
        assert_stays_ready(&handle).await;
    });
}
