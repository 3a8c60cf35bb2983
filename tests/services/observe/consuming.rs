//! A consumer's figures under faults, on a paused clock.

use gracchus::{Consumer, TopicPartition};
use gracchus_mock::Api;
use test_support::embedded::*;

use super::*;

fn member(client: &Client, protocol: Protocol) -> Consumer {
    protocol.quick(client.consumer().group(GROUP)).subscribe([TOPIC]).unwrap()
}

async fn poll_for(consumer: &mut Consumer, time: std::time::Duration) {
    let polling = async {
        loop {
            let _ = consumer.poll().await;
        }
    };
    let _: Result<(), _> = timeout(time, polling).await;
}

/// What the hooks have heard that the consumers own, which must never be given or taken twice.
fn owned_by_the_hooks(recorder: &Recorder) -> Vec<TopicPartition> {
    let mut owned = std::collections::BTreeSet::new();
    for change in &recorder.heard().rebalances {
        for partition in change.partitions() {
            match change.kind() {
                RebalanceKind::Assigned => assert!(owned.insert(partition.clone())),
                _ => assert!(owned.remove(partition)),
            }
        }
    }
    owned.into_iter().collect()
}

#[test]
fn a_rebalance_lasts_as_long_as_the_application_holds_it_up() {
    simulate_each(Protocol::ALL.into_iter(), async |protocol| {
        let world = World::new(1, 4, 0);
        let (client, recorder) = watched(world.client()).await;
        let mut first = member(&client, protocol);
        poll_for(&mut first, seconds(60)).await;
        assert_eq!(owned_by_the_hooks(&recorder).len(), 4);
        let before = first.metrics();

        let mut second = member(&world.client().replayable(8).connect().await.unwrap(), protocol);
        let slow = async {
            while !matches!(first.poll().await.unwrap(), Event::Revoking(_)) {}
            sleep(seconds(7)).await;
            poll_for(&mut first, seconds(30)).await;
        };
        tokio::join!(slow, poll_for(&mut second, seconds(30)));

        let metrics = first.metrics();
        let took = metrics.rebalance_latency().since(before.rebalance_latency());
        assert!((seconds(7)..seconds(11)).contains(&took.sum()), "{protocol:?}: {took:?}");
        assert_eq!(metrics.rebalance_latency().count(), metrics.rebalances());
        assert_eq!(owned_by_the_hooks(&recorder), first.assignment());
        assert_eq!((first.assignment().len(), metrics.lost_partitions()), (2, 0));
        first.close().await.unwrap();
        assert_eq!(owned_by_the_hooks(&recorder), []);
        assert!(recorder.heard().rebalances.iter().all(|it| it.kind() != RebalanceKind::Lost));
    });
}

#[test]
fn a_member_that_unsubscribes_or_is_dropped_gives_its_partitions_up_once() {
    simulate_each(Protocol::ALL.into_iter(), async |protocol| {
        let world = World::new(1, 2, 0);
        let (client, recorder) = watched(world.client()).await;
        let mut consumer = member(&client, protocol);
        poll_for(&mut consumer, seconds(20)).await;
        consumer.unsubscribe();
        sleep(seconds(5)).await;
        assert_eq!(owned_by_the_hooks(&recorder), []);
        consumer.subscribe([TOPIC]).unwrap();
        poll_for(&mut consumer, seconds(20)).await;
        assert_eq!(owned_by_the_hooks(&recorder).len(), 2);
        drop(consumer);
        sleep(seconds(5)).await;
        assert_eq!(owned_by_the_hooks(&recorder), []);
    });
}

#[test]
fn partitions_that_are_lost_are_counted_and_told() {
    simulate_each(Protocol::ALL.into_iter(), async |protocol| {
        let world = World::new(1, 3, 0);
        let (client, recorder) = watched(world.client()).await;
        let mut consumer = member(&client, protocol);
        poll_for(&mut consumer, seconds(20)).await;
        world.inject(Fault::on(protocol.heartbeat()).times(1).error(codes::UNKNOWN_MEMBER_ID));
        poll_for(&mut consumer, seconds(120)).await;

        assert_eq!(consumer.metrics().lost_partitions(), 3);
        assert_eq!(owned_by_the_hooks(&recorder).len(), 3);
        let heard = recorder.heard();
        let lost = heard.rebalances.iter().filter(|it| it.kind() == RebalanceKind::Lost);
        let row = |it: &Rebalance| (it.partitions().len(), it.consumer().group() == Some(GROUP));
        assert_eq!(Vec::from_iter(lost.map(row)), [(3, true)]);
    });
}

#[test]
fn each_attempt_to_commit_is_told_with_its_offsets_and_its_outcome() {
    simulate(async || {
        let world = World::new(1, 2, 0);
        let (client, recorder) = watched(world.client().api_timeout(seconds(5))).await;
        let consumer = client.consumer().group(GROUP).auto_commit(false).build().unwrap();
        let commit = async |offset: i64| {
            consumer.commit_offsets([((TOPIC, 0), offset), ((TOPIC, 1), offset + 1)]).await.is_ok()
        };
        let commits = || Fault::on(Api::OffsetCommit).times(1);
        world.inject(commits().error(codes::COORDINATOR_LOAD_IN_PROGRESS));
        world.inject(commits().delay_reply(millis(40)));
        assert!(commit(10).await);
        world.inject(commits().partition(TOPIC, 1).error(codes::TOPIC_AUTHORIZATION_FAILED));
        assert!(!commit(20).await);
        world.inject(commits().hang());
        assert!(!commit(30).await);

        let row = |it: &CommitEnded| {
            let failed = it.errors().iter().map(|(at, error)| (at.partition(), error.kind()));
            (Vec::from_iter(it.offsets().values().copied()), Vec::from_iter(failed))
        };
        let both = |kind| vec![(0, kind), (1, kind)];
        let expected = [
            (vec![10, 11], both(ErrorKind::Broker)),
            (vec![10, 11], vec![]),
            (vec![20, 21], vec![(1, ErrorKind::Authorization)]),
            (vec![30, 31], both(ErrorKind::Timeout)),
        ];
        assert_eq!(Vec::from_iter(recorder.heard().commits.iter().map(row)), expected);
        let metrics = consumer.metrics();
        assert_eq!(
            (metrics.commit_latency().count(), metrics.commit_latency().sum()),
            (1, millis(40))
        );
        assert_eq!([metrics.commits(), metrics.commit_failures()], [1, 2]);
        assert_eq!([metrics.errors(), metrics.retries()], [3, 1]);
    });
}

#[test]
fn failed_and_throttled_fetches_are_counted() {
    simulate(async || {
        let world = World::new(1, 1, 10);
        let fetches = || Fault::on(Api::Fetch).times(1);
        world.inject(fetches().disconnect());
        world.inject(fetches().error(codes::NOT_LEADER_OR_FOLLOWER));
        world.inject(fetches().throttle(millis(250)));
        let client = world.client().connect().await.unwrap();
        let mut consumer = client.consumer().start(Start::Earliest).assign([(TOPIC, 0)]).unwrap();
        poll_for(&mut consumer, seconds(5)).await;

        let (metrics, client) = (consumer.metrics(), client.metrics());
        assert_eq!([metrics.records(), metrics.errors(), metrics.retries()], [10, 2, 2]);
        assert_eq!([client.traffic().errors(), client.traffic().retries()], [1, 2]);
        assert_eq!(
            (metrics.throttle_time().count(), metrics.throttle_time().sum()),
            (1, millis(250))
        );
        assert_eq!(metrics.throttle_time(), client.traffic().throttle_time());
        assert_eq!(
            [metrics.fetch_sizes().count(), metrics.fetch_latency().count()],
            [metrics.fetches(); 2]
        );
    });
}
