//! Topics by id, places in logs, lost answers and many topics at once.

use gracchus::TopicPartition;
use gracchus::admin::{NewTopic, OffsetSpec};
use serde_json::json;
use test_support::embedded::*;
use test_support::kafka::{Backend, RealKafka, assert_mentions, eventually};

scenarios!(topics_are_described_and_deleted_by_id);

mod judged {
    use super::*;

    real_only!(java_agrees_on_ids_and_eligible_leaders, java_agrees_on_every_place_in_a_log);
}

async fn topics_are_described_and_deleted_by_id(kafka: Backend) {
    let (admin, topic) = (kafka.client().await.admin(), kafka.unique_topic(1));
    admin.create_topics([NewTopic::new(&topic.name)]).await.all().unwrap();
    eventually("the topic", async || admin.describe_topics([&topic.name]).await.all().is_ok())
        .await;
    let id = admin.describe_topics([&topic.name]).await.all().unwrap()[&topic.name].id().unwrap();

    let by_id = admin.describe_topics_by_id([id, !id, 0]).await;
    assert_eq!(by_id[&id].as_ref().unwrap().name(), topic.name);
    assert_eq!(by_id[&!id].as_ref().unwrap_err().kind(), ErrorKind::UnknownTopic);
    assert_eq!(by_id[&0].as_ref().unwrap_err().kind(), ErrorKind::Usage);

    let deleted = admin.delete_topics_by_id([id, !id]).await;
    assert!(deleted[&id].is_ok(), "{deleted:?}");
    assert_eq!(deleted[&!id].as_ref().unwrap_err().kind(), ErrorKind::UnknownTopic);
    eventually("the deletion", async || !kafka.topic_exists(&topic).await).await;
}

async fn java_agrees_on_ids_and_eligible_leaders(kafka: RealKafka) {
    // More partitions than one answer holds would be slow to create; the embedded broker pages.
    let (admin, topic) = (kafka.client().await.admin(), kafka.empty_topic(3).await.name);
    let theirs = kafka.ask_java("topic_details", json!({"topic": topic})).await;
    let id = admin.describe_topics([&topic]).await.all().unwrap()[&topic].id().unwrap();
    let leaders = admin.describe_eligible_leaders([&topic]).await.all().unwrap();
    let eligible = Vec::from_iter(leaders[&topic].values().map(|it| it.eligible()));
    assert_eq!(json!({"id": format!("{id:032x}"), "eligible": eligible}), theirs);
}

async fn java_agrees_on_every_place_in_a_log(kafka: RealKafka) {
    use OffsetSpec::*;
    let topic = kafka.configured_topic(2, json!({"retention.ms": "-1"})).await.name;
    let records = [5000, 9000, 7000].map(|time| json!({"partition": 0, "timestamp": time}));
    kafka.ask_java("produce", json!({"topic": topic, "records": records})).await;
    let (admin, at) = (kafka.client().await.admin(), TopicPartition::new(topic.as_str(), 0));

    for place in
        [Earliest, Latest, MaxTimestamp, EarliestLocal, LatestTiered, EarliestPendingUpload]
    {
        let ours = admin.find_offsets([(&at, place)]).await.all().unwrap()[&at];
        let ours = ours.map_or([-1, -1], |it| [it.offset(), it.timestamp().unwrap_or(-1)]);
        let question = json!({"topic": topic, "partition": 0, "place": format!("{place:?}")});
        assert_eq!(json!(ours), kafka.ask_java("find_offset", question).await, "{place:?}");
    }
    let newest = admin.list_offsets([0, 1].map(|n| ((topic.as_str(), n), MaxTimestamp))).await;
    assert_eq!(Vec::from_iter(newest.all().unwrap().into_values()), [1, 0]);
    let tiered = admin.list_offsets([(&at, LatestTiered)]).await;
    assert_mentions(&tiered.all().unwrap_err(), "tiered storage");
}

#[test]
fn eligible_leaders_are_read_page_by_page() {
    simulate(async || {
        let world = World::new(1, 4500, 0);
        let admin = world.client().connect().await.unwrap().admin();
        let leaders = admin.describe_eligible_leaders([TOPIC]).await.all().unwrap();
        assert!(leaders[TOPIC].keys().copied().eq(0..4500));
        assert_eq!(world.sent(Api::DescribeTopicPartitions).len(), 3);
    });
}

#[test]
fn an_old_broker_names_the_release_and_still_answers_what_it_can() {
    simulate(async || {
        let world = World::speaking(Versions::Kafka21, 1, 2, 10);
        let admin = world.client().connect().await.unwrap().admin();
        let places = [((TOPIC, 0), OffsetSpec::MaxTimestamp), ((TOPIC, 1), OffsetSpec::Latest)];
        let offsets = Vec::from_iter(admin.list_offsets(places).await.into_map().into_values());
        assert!(matches!(offsets[1], Ok(10)), "{offsets:?}");
        for (error, release) in [
            (offsets[0].clone().unwrap_err(), "Kafka 3.0"),
            (admin.delete_topics_by_id([1]).await.all().unwrap_err(), "Kafka 2.8"),
            (admin.describe_topics_by_id([1]).await.all().unwrap_err(), "Kafka 2.8"),
            (admin.describe_eligible_leaders([TOPIC]).await.all().unwrap_err(), "Kafka 3.8"),
        ] {
            assert_eq!((error.kind(), error.may_be_written()), (ErrorKind::Unsupported, false));
            assert_mentions(&error, release);
        }
    });
}

#[test]
fn a_lost_answer_does_not_fail_a_deletion_or_a_growth() {
    for versions in [Versions::Latest, Versions::Kafka21] {
        simulate(async move || {
            let world = World::speaking(versions, 3, 1, 0);
            let admin = world.client().connect().await.unwrap().admin();
            let faults = [Api::CreatePartitions, Api::DeleteTopics]
                .map(|api| world.inject(Fault::on(api).times(1).lose_reply()));
            admin.grow_topics_to([(TOPIC, 4)]).await.all().unwrap();
            let deleted = admin.delete_topics([TOPIC, "misspelt"]).await;
            assert!(deleted[TOPIC].is_ok(), "{deleted:?}");
            assert_eq!(deleted["misspelt"].as_ref().unwrap_err().kind(), ErrorKind::UnknownTopic);
            assert_eq!(faults.map(|fault| fault.hits()), [1, 1]);
        });
    }
}

#[test]
fn a_deletion_whose_answer_was_lost_spares_the_next_topic_of_that_name() {
    for (versions, is_settled) in [(Versions::Latest, true), (Versions::Kafka21, false)] {
        simulate(async move || {
            let world = World::speaking(versions, 1, 1, 0);
            let admin = world.client().connect().await.unwrap().admin();
            world.inject(Fault::on(Api::DeleteTopics).times(1).lose_reply());
            let create_again = async {
                while world.topics().iter().any(|name| name == TOPIC) {
                    tokio::time::sleep(millis(1)).await;
                }
                world.create_topic(TOPIC, 1);
            };
            let (deleted, ()) = tokio::join!(admin.delete_topics([TOPIC]), create_again);
            assert!(world.topics().iter().any(|name| name == TOPIC));
            match deleted.all() {
                Ok(_) => assert!(is_settled),
                Err(error) => assert!(!is_settled && error.may_be_written(), "{error}"),
            }
        });
    }
}

#[test]
fn describing_three_thousand_topics_takes_a_few_requests_for_each_broker() {
    simulate(async || {
        let world = World::new(3, 1, 0);
        let admin = world.client().connect().await.unwrap().admin();
        let names = Vec::from_iter((0..3000).map(|number| format!("topic-{number}")));
        let topics = names.iter().map(|name| NewTopic::new(name).partitions(3));
        admin.create_topics(topics).await.all().unwrap();

        world.clear_requests();
        let topics = admin.describe_topics(&names).await.all().unwrap();
        let resources = names.iter().cloned().map(gracchus::admin::ConfigResource::Topic);
        assert_eq!(admin.describe_configs(resources).await.all().unwrap().len(), 3000);
        let partitions = topics.values().flat_map(|topic| topic.partitions());
        let ends = admin.list_offsets(partitions.map(|at| (at, OffsetSpec::Latest))).await;
        assert_eq!(ends.all().unwrap().len(), 9000);
        let apis = [Api::Metadata, Api::DescribeConfigs, Api::ListOffsets];
        assert_eq!(apis.map(|api| world.sent(api).len()), [3, 1, 3]);
    });
}
