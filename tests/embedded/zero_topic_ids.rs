//! A service that speaks the newest versions but gives its topics no ids.

use kafka_protocol::messages::MetadataResponse;
use test_support::embedded::go_between::{GoBetween, edit, relayed};
use test_support::embedded::*;

#[derive(Clone)]
struct ZeroTopicIds;

impl GoBetween for ZeroTopicIds {
    fn alter(&self, api_key: i16, version: i16, answer: &mut Vec<u8>) {
        if api_key == Api::Metadata as i16 {
            edit(answer, version, |metadata: &mut MetadataResponse| {
                metadata.topics.iter_mut().for_each(|topic| topic.topic_id = Default::default());
            });
        }
    }
}

#[test]
fn topics_whose_ids_are_zero_are_fetched_by_name() {
    simulate(async || {
        let world = World::new(2, 2, BACKLOG);
        let mut reader = world.group_reader_of(relayed(&world, ZeroTopicIds)).await;
        reader.catch_up(&world).await;
        world.move_leader(TOPIC, 0, 2);
        world.fill_all(BACKLOG);
        reader.catch_up(&world).await;
        reader.commit().await.unwrap();
        assert_eq!([0, 1].map(|p| world.committed(GROUP, TOPIC, p)), [Some(2 * BACKLOG); 2]);

        let mut fetches = world.sent(Api::Fetch);
        fetches.retain(|fetch| !fetch.covered_partitions().is_empty());
        assert!(fetches.iter().all(|fetch| fetch.version() == 12));
        assert!(world.sent(Api::Metadata).iter().all(|request| request.version() == 13));
    });
}

#[test]
fn without_topic_ids_a_recreated_topic_is_noticed_by_its_lower_epoch() {
    simulate(async || {
        for (strategy, to) in
            [(OffsetResetStrategy::Earliest, 0), (OffsetResetStrategy::Latest, 2 * BACKLOG)]
        {
            let world = World::new(2, 1, 0);
            [2, 1, 2].into_iter().for_each(|leader| world.move_leader(TOPIC, 0, leader));
            world.fill(0, BACKLOG);
            let client = relayed(&world, ZeroTopicIds);
            let mut reader = world.reader_of(client, |c| c.reset(strategy)).await;
            reader.catch_up(&world).await;
            world.delete_topic(TOPIC);
            world.create_topic(TOPIC, 1);
            world.fill(0, 2 * BACKLOG);

            let reset = timeout(seconds(30), reader.next_reset()).await.unwrap();
            assert_eq!(reset, (ResetCause::Truncation, BACKLOG, to));
            world.fill(0, 10);
            reader.catch_up(&world).await;
        }
    });
}
