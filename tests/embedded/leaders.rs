//! Leaders that move, vanish or disagree with the metadata.

use test_support::embedded::*;

#[test]
fn leaders_that_keep_moving_lose_and_repeat_nothing() {
    simulate(async || {
        for versions in [Versions::Latest, Versions::Kafka21, Versions::EventHubs] {
            let world = World::speaking(versions, 3, 2, BACKLOG);
            let mut reader = world.reader_with(|c| c.memory_budget(60_000)).await;
            for round in 0..30 {
                reader.take(130).await;
                world.move_leader(TOPIC, round % 2, round % 3 + 1);
            }
            reader.catch_up(&world).await;
        }
    });
}

#[test]
fn a_leader_hint_is_followed_without_waiting_for_metadata() {
    simulate(async || {
        let world = World::new(3, 1, BACKLOG);
        let mut reader = world.reader().await;
        reader.run_for(seconds(1)).await;
        world.inject(Fault::on(Api::Metadata).delay(seconds(20)));
        world.move_leader(TOPIC, 0, 3);
        world.fill(0, BACKLOG);
        reader.run_for(seconds(1)).await;
        assert_eq!(reader.next(0), 2 * BACKLOG);
    });
}

#[test]
fn an_answer_older_than_a_leader_hint_does_not_undo_it() {
    simulate(async || {
        let world = World::new(3, 1, BACKLOG);
        let client = world.client().metadata_max_age(seconds(2));
        let mut reader = world.reader_of(client, |c| c).await;
        reader.run_for(seconds(1)).await;
        let stale = world.inject(Fault::on(Api::Metadata).times(1).delay_reply(millis(900)));
        while stale.hits() == 0 {
            reader.run_for(millis(10)).await;
        }
        world.move_leader(TOPIC, 0, 3);
        reader.run_for(millis(600)).await;
        world.clear_requests();
        reader.run_for(seconds(5)).await;
        let mut fetches = world.sent(Api::Fetch);
        fetches.retain(|fetch| !fetch.covered_partitions().is_empty());
        assert!(fetches.iter().all(|fetch| fetch.broker() == 3));
        assert!(world.sent(Api::OffsetForLeaderEpoch).is_empty());
    });
}

#[test]
fn one_broker_that_knows_no_leader_does_not_block_reading() {
    simulate(async || {
        for broker in 1..=3 {
            let world = World::new(3, 1, BACKLOG);
            let unavailable = codes::LEADER_NOT_AVAILABLE;
            world.inject(Fault::on(Api::Metadata).broker(broker).error(unavailable));
            let mut reader = world.reader().await;
            reader.run_for(seconds(30)).await;
            assert_eq!(reader.next(0), BACKLOG);
        }
    });
}

#[test]
fn each_retry_of_a_validation_goes_to_the_leader_of_that_moment() {
    simulate(async || {
        let world = World::new(3, 1, BACKLOG);
        let mut reader = world.reader().await;
        reader.catch_up(&world).await;
        let slow = world.inject(Fault::on(Api::OffsetForLeaderEpoch).delay(millis(300)));
        for (round, leader) in [2, 3, 1, 2].into_iter().enumerate() {
            world.move_leader(TOPIC, 0, leader);
            while slow.hits() <= round {
                reader.run_for(millis(10)).await;
            }
        }
        world.fill(0, BACKLOG);
        reader.catch_up(&world).await;
        let asked: Vec<_> =
            world.sent(Api::OffsetForLeaderEpoch).iter().map(|request| request.broker()).collect();
        assert_eq!(asked, [2, 3, 1, 2]);
    });
}

#[test]
fn a_validation_that_keeps_failing_backs_off_and_fetches_nothing() {
    simulate(async || {
        let world = World::new(2, 1, BACKLOG);
        let mut reader = world.reader().await;
        reader.catch_up(&world).await;
        let fenced = Fault::on(Api::OffsetForLeaderEpoch).error(codes::FENCED_LEADER_EPOCH);
        let fenced = world.inject(fenced);
        world.move_leader(TOPIC, 0, 2);
        world.fill(0, BACKLOG);
        reader.run_for(seconds(30)).await;
        assert!((20..45).contains(&fenced.hits()), "{}", fenced.hits());
        assert_eq!(reader.next(0), BACKLOG);
        fenced.remove();
        reader.catch_up(&world).await;
    });
}

/// Reads a topic with a raised epoch, then replaces it with a longer one whose epoch is 0.
async fn recreate_under(strategy: OffsetResetStrategy) -> (World, Reader) {
    let world = World::new(2, 1, 0);
    [2, 1, 2].into_iter().for_each(|leader| world.move_leader(TOPIC, 0, leader));
    world.fill(0, BACKLOG);
    let mut reader = world.reader_with(|c| c.reset(strategy)).await;
    reader.catch_up(&world).await;
    world.delete_topic(TOPIC);
    world.create_topic(TOPIC, 1);
    world.fill(0, 2 * BACKLOG);
    (world, reader)
}

#[test]
fn a_recreated_topic_is_reported_and_follows_the_reset_strategy() {
    simulate(async || {
        for (strategy, to) in
            [(OffsetResetStrategy::Earliest, 0), (OffsetResetStrategy::Latest, 2 * BACKLOG)]
        {
            let (world, mut reader) = recreate_under(strategy).await;
            assert_eq!(reader.next_reset().await, (ResetCause::TopicRecreated, BACKLOG, to));
            world.fill(0, 10);
            reader.catch_up(&world).await;
        }
    });
}

#[test]
fn a_recreated_topic_without_a_reset_strategy_is_an_error_until_a_seek() {
    simulate(async || {
        let (world, mut reader) = recreate_under(OffsetResetStrategy::None).await;
        let errors = reader.errors_during(seconds(5)).await;
        assert!((3..=6).contains(&errors.len()), "{errors:?}");
        assert!(errors.iter().all(|error| error.kind() == ErrorKind::TopicRecreated));
        assert_eq!(reader.next(0), BACKLOG);
        reader.seek(0, 5);
        reader.catch_up(&world).await;
    });
}

#[test]
fn a_topic_that_stays_deleted_for_a_while_is_an_error_and_then_a_reset() {
    simulate(async || {
        for (versions, cause) in [
            (Versions::Latest, ResetCause::TopicRecreated),
            (Versions::Kafka21, ResetCause::OutOfRange),
        ] {
            let world = World::speaking(versions, 1, 1, BACKLOG);
            let mut reader = world.reader().await;
            reader.catch_up(&world).await;
            world.delete_topic(TOPIC);
            assert_eq!(reader.next_error().await.kind(), ErrorKind::UnknownTopic);
            world.create_topic(TOPIC, 1);
            world.fill(0, 100);
            reader.errors_during(seconds(5)).await;
            assert_eq!(reader.take_resets(), [(cause, BACKLOG, 0)]);
            assert_eq!(reader.next(0), 100);
        }
    });
}
