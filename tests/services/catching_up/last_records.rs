//! Starting at the last records, under faults and beside commits, checkpoints, stops and groups.

use gracchus::{Checkpoint, Consumer, Isolation, Stop};
use gracchus_mock::Record;
use test_support::embedded::*;

async fn last(world: &World, count: u64) -> Reader {
    world.reader_with(|consumer| consumer.start(Start::Last(count))).await
}

async fn position(consumer: &Consumer) -> i64 {
    consumer.position((TOPIC, 0)).await.unwrap()
}

#[test]
fn many_partitions_share_few_requests_on_every_version() {
    simulate_each(
        [Versions::Kafka21, Versions::EventHubs, Versions::Latest].into_iter(),
        async |versions| {
            let world = World::speaking(versions, 2, 200, 120);
            let mut reader = last(&world, 70).await;
            reader.pause(world.partitions()).unwrap();
            for partition in world.partitions() {
                assert_eq!(reader.position(partition).await.unwrap(), 50);
                reader.expect(partition.1, 50);
            }
            assert_eq!((world.sent(Api::ListOffsets).len(), world.sent(Api::Fetch).len()), (4, 4));
            reader.resume(world.partitions()).unwrap();
            reader.catch_up(&world).await;
        },
    );
}

#[test]
fn a_compaction_gap_and_aborted_records_are_crossed_in_few_fetches() {
    simulate(async || {
        let world = World::new(1, 1, 50_000);
        world.append(TOPIC, 0, (0..50_000).map(|_| Record::new("again").key("hot")));
        world.compact(TOPIC, 0);
        let transaction = world.begin_transaction();
        transaction.append(TOPIC, 0, ["never"; 500]);
        transaction.abort();
        let client = world.client().connect().await.unwrap();
        let builder = client.consumer().isolation(Isolation::ReadCommitted).start(Start::Last(10));
        let consumer = builder.assign(world.partitions()).unwrap();
        assert_eq!(position(&consumer).await, 49_991);
        assert!(world.sent(Api::Fetch).len() < 40, "{:?}", world.fetch_offsets(0));
    });
}

#[test]
fn batches_that_are_larger_than_every_limit_are_counted() {
    simulate(async || {
        let world = World::new(1, 3, 200);
        let settings =
            |it: gracchus::ConsumerBuilder| it.start(Start::Last(120)).fetch_max_bytes(1);
        let reader = world.reader_with(settings).await;
        for partition in world.partitions() {
            assert_eq!(reader.position(partition).await.unwrap(), 80);
        }
    });
}

#[test]
fn retention_during_the_search_leaves_what_there_is_without_a_reset() {
    simulate(async || {
        let world = World::new(1, 1, 1000);
        world.inject(Fault::on(Api::Fetch).times(1).delay(millis(300)));
        let mut reader = last(&world, 500).await;
        sleep(millis(100)).await;
        world.delete_records(TOPIC, 0, 900);
        reader.expect(0, 900);
        reader.catch_up(&world).await;
        assert!(reader.events.is_empty(), "{:?}", reader.events);
    });
}

#[test]
fn records_that_are_appended_during_the_search_follow_the_last_ones() {
    simulate(async || {
        let world = World::new(1, 1, 1000);
        world.inject(Fault::on(Api::Fetch).times(1).delay(millis(300)));
        let mut reader = last(&world, 10).await;
        sleep(millis(100)).await;
        world.fill(0, 500);
        reader.expect(0, 990);
        reader.catch_up(&world).await;
    });
}

#[test]
fn the_search_outlasts_faults_and_reports_those_that_stay() {
    simulate(async || {
        let world = World::new(2, 1, 1000);
        world.inject(Fault::on(Api::ListOffsets).times(1).error(codes::OFFSET_NOT_AVAILABLE));
        world.inject(Fault::on(Api::Fetch).times(1).disconnect());
        let mut reader = last(&world, 10).await;
        world.move_leader(TOPIC, 0, 2);
        assert_eq!(position(&reader).await, 990);

        let refusal = world.inject(Fault::on(Api::Fetch).error(codes::TOPIC_AUTHORIZATION_FAILED));
        reader.seek_all_to_last(20).unwrap();
        assert_eq!(reader.next_error().await.kind(), ErrorKind::Authorization);
        refusal.remove();
        sleep(seconds(2)).await;
        assert_eq!(position(&reader).await, 980);
    });
}

#[test]
fn a_damaged_batch_counts_as_empty_and_can_be_skipped_in_its_turn() {
    simulate(async || {
        let world = World::new(1, 1, 200);
        world.corrupt_batch(TOPIC, 0, 100);
        let mut reader = last(&world, 60).await;
        reader.expect(0, 90);
        let error = reader.next_error().await;
        assert!(reader.next(0) == 100 && reader.skip(&error), "{error}");
        reader.expect(0, 150);
        reader.catch_up(&world).await;
    });
}

#[test]
fn a_bounded_read_counts_back_from_its_stop() {
    let stops = [(Stop::Latest, 990), (Stop::offsets([((TOPIC, 0), 300)]), 290)];
    simulate_each(stops.into_iter(), async |(stop, first)| {
        let world = World::new(1, 1, 1000);
        world.inject(Fault::on(Api::ListOffsets).delay_reply(seconds(1)));
        let mut reader = world.reader_with(|it| it.start(Start::Last(10)).stop(stop)).await;
        sleep(millis(500)).await;
        world.fill(0, 500);
        reader.expect(0, first);
        reader.take(10).await;
        assert!(reader.consumer.next_batch().await.unwrap().is_none());
    });
}

#[test]
fn a_checkpoint_keeps_a_start_that_is_still_being_searched_for() {
    simulate(async || {
        let world = World::new(1, 1, 1000);
        let saved = last(&world, 10).await.checkpoint().to_bytes();
        assert!(String::from_utf8_lossy(&saved).contains("partition orders 0 last 10\n"));
        let checkpoint = Checkpoint::from_bytes(&saved).unwrap();
        let restored = world.reader_with(|consumer| consumer.restore(checkpoint)).await;
        assert_eq!(position(&restored).await, 990);
    });
}

#[test]
fn a_member_cannot_start_there_but_can_seek_and_commit() {
    simulate(async || {
        let world = World::new(1, 1, 1000);
        let builder = world.client().connect().await.unwrap().consumer().group(GROUP);
        let refused = builder.clone().start(Start::Last(10)).subscribe([TOPIC]).unwrap_err();
        assert_eq!(refused.kind(), ErrorKind::Config);

        let mut member = builder.subscribe([TOPIC]).unwrap();
        let Event::Assigned(partitions) = member.poll().await.unwrap() else { panic!() };
        member.seek_to_last(partitions, 10).unwrap();
        member.commit().await.unwrap();
        assert_eq!(world.commits(0), [990]);
    });
}

#[test]
fn a_later_seek_ends_the_search() {
    simulate(async || {
        let world = World::new(1, 1, 50_000);
        world.inject(Fault::on(Api::Fetch).delay(seconds(1)));
        let reader = last(&world, 40_000).await;
        reader.pause(world.partitions()).unwrap();
        sleep(millis(500)).await;
        reader.consumer.seek((TOPIC, 0), 7).unwrap();
        sleep(seconds(30)).await;
        assert_eq!((position(&reader).await, world.sent(Api::Fetch).len()), (7, 1));
    });
}

#[test]
fn all_of_a_topic_that_appears_later_is_read() {
    simulate(async || {
        let world = World::new(1, 1, 0);
        world.delete_topic(TOPIC);
        let builder = world.client().connect().await.unwrap().consumer().start(Start::Last(1));
        let mut reader = Reader::new(builder.assign_topics([TOPIC]).unwrap());
        assert_eq!(reader.next_error().await.kind(), ErrorKind::UnknownTopic);
        world.create_topic(TOPIC, 1);
        world.fill(0, 20);
        reader.read_to(0, 20).await;
    });
}
