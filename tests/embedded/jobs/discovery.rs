//! Topics and partitions that come and go.

use gracchus::Stop;
use test_support::embedded::*;

use super::{consumer, read_to_end, stored_checkpoint, whole_topic};

#[test]
fn a_named_topic_that_is_created_later_is_read_whole() {
    simulate(async || {
        for start in [Start::Latest, Start::Committed] {
            let world = World::new(1, 1, 0);
            world.delete_topic(TOPIC);
            let mut reader = whole_topic(consumer(&world).await.start(start));
            assert_eq!(reader.next_error().await.kind(), ErrorKind::UnknownTopic);
            world.create_topic(TOPIC, 1);
            world.fill(0, 100);
            reader.errors_during(seconds(5)).await;
            assert_eq!(reader.next(0), 100);
        }
    });
}

#[test]
fn each_new_partition_goes_to_one_shard() {
    simulate(async || {
        let world = World::new(1, 1, 0);
        let mut shards = Vec::new();
        for index in 0..3 {
            shards.push(whole_topic(consumer(&world).await.start(Start::Latest).shard(index, 3)));
        }
        sleep(seconds(1)).await;
        world.grow_topic_to(TOPIC, 7);
        (0..7).for_each(|partition| world.fill(partition, 100));
        for shard in &mut shards {
            shard.run_for(seconds(5)).await;
        }
        for partition in 0..7 {
            assert_eq!(shards.iter().map(|shard| shard.next(partition)).sum::<i64>(), 100);
        }
    });
}

#[test]
fn a_pattern_drops_a_deleted_topic_and_reads_its_successor_whole() {
    simulate(async || {
        let world = World::new(1, 1, 100);
        let builder = consumer(&world).await.start(Start::Earliest);
        let mut reader = Reader::new(builder.assign_pattern("ord.*").unwrap());
        reader.read_to(0, 100).await;
        world.delete_topic(TOPIC);
        reader.run_for(seconds(30)).await;
        assert_eq!(reader.assignment(), []);
        world.create_topic(TOPIC, 1);
        world.fill(0, 200);
        reader.expect(0, 0);
        reader.read_to(0, 200).await;
    });
}

#[test]
fn a_restored_pattern_ends_although_one_of_its_topics_is_gone() {
    simulate(async || {
        let world = World::new(1, 1, 100);
        world.create_topic("orders-old", 1);
        world.append("orders-old", 0, ["unread"]);
        let job = async |from| {
            let builder = consumer(&world).await.stop(Stop::Latest).restore(from);
            Reader::new(builder.assign_pattern("ord.*").unwrap())
        };
        let first = job(None).await;
        sleep(seconds(1)).await;
        world.delete_topic("orders-old");
        let mut second = job(Some(stored_checkpoint(&first))).await;
        read_to_end(&mut second).await;
        assert_eq!(second.next(0), 100);
    });
}

#[test]
fn a_bounded_read_leaves_out_what_appears_later() {
    simulate(async || {
        let world = World::new(1, 1, 100);
        let builder = consumer(&world).await.stop(Stop::Latest);
        let mut reader = Reader::new(builder.assign_pattern("ord.*").unwrap());
        sleep(seconds(1)).await;
        world.grow_topic_to(TOPIC, 2);
        world.create_topic("orders-new", 1);
        world.fill(0, 100);
        sleep(seconds(5)).await;
        read_to_end(&mut reader).await;
        assert_eq!((reader.assignment().len(), reader.next(0)), (1, 100));
    });
}
