use std::time::Duration;

use gracchus::admin::{
    ConfigChanges, ConfigResource, ConfigSource, NewPartitions, NewTopic, OffsetSpec, Results,
    TopicSelection,
};
use gracchus::{Error, ErrorKind, GroupProtocol};
use gracchus_mock::codes;
use test_support::kafka::*;

scenarios!(
    a_topic_is_created_grown_configured_and_deleted,
    validating_changes_nothing_and_refuses_what_it_cannot_check,
    replacing_configs_resets_the_others,
    metadata_reports_errors_and_creates_topics_only_if_asked,
    the_last_stable_offset_stops_at_an_open_transaction,
    options_bound_the_time_the_retries_and_the_broker,
    offsets_are_reset_and_deleted,
    a_live_classic_group_is_described_and_protected,
    a_live_consumer_group_is_described_and_protected,
);

fn only<K, T>(results: Results<K, T>) -> Result<T, Error>
where
    K: Ord,
{
    assert_eq!(results.len(), 1);
    results.into_iter().next().unwrap().1
}

/// Brokers learn of a change one by one.
async fn until(mut holds: impl AsyncFnMut() -> bool) {
    for _ in 0..200 {
        if holds().await {
            return;
        }
        tokio::time::sleep(Duration::from_millis(100)).await;
    }
    panic!("the change never showed");
}

async fn a_topic_is_created_grown_configured_and_deleted(kafka: Backend) {
    let (admin, name) = (kafka.client().await.admin(), kafka.unique_topic(2).name);
    let topic = NewTopic::new(&name).partitions(2).replication(1).config("retention.ms", "900000");
    let created = admin.create_topics([topic.clone(), NewTopic::new("not legal")]).await;
    assert!(created[&name].is_ok() && created["not legal"].is_err(), "{created:?}");
    let again = only(admin.create_topics([topic]).await).unwrap_err();
    assert_eq!(
        (again.kind(), again.code()),
        (ErrorKind::TopicExists, Some(codes::TOPIC_ALREADY_EXISTS))
    );
    assert!(again.to_string().contains("exists") && !again.may_be_written(), "{again}");

    let by_default = only(admin.create_topics([NewTopic::new(&name)]).await).unwrap_err();
    assert_mentions(&by_default, if kafka.is_at_least(2, 4) { "exists" } else { "give both" });

    only(admin.grow_topics_to([(&name, 3)]).await).unwrap();
    until(async || {
        only(admin.describe_topics([&name]).await).is_ok_and(|topic| topic.partitions().len() == 3)
    })
    .await;

    let resource = ConfigResource::Topic(name.clone());
    let changes = ConfigChanges::new().unset("retention.ms").set("segment.ms", "7200000");
    assert!(!format!("{changes:?}").contains("7200000"));
    let altered = only(admin.alter_configs([(resource.clone(), changes)]).await);
    let expected = match kafka.is_at_least(2, 3) {
        true => (Ok(()), (Some("7200000"), None)),
        false => (Err(ErrorKind::Unsupported), (None, Some("900000"))),
    };
    assert_eq!(altered.map_err(|error| error.kind()), expected.0);
    until(async || {
        let configs = only(admin.describe_configs([resource.clone()]).await).unwrap();
        let own = |key: &str| configs.get(key).filter(|entry| entry.is_overridden())?.value();
        (own("segment.ms"), own("retention.ms")) == expected.1
    })
    .await;
    let broker = admin.describe_cluster().await.unwrap().brokers()[0].id();
    only(admin.describe_configs([ConfigResource::Broker(broker)]).await).unwrap();

    only(admin.delete_topics([&name]).await).unwrap();
    let again = only(admin.delete_topics([&name]).await).unwrap_err();
    assert_eq!(again.kind(), ErrorKind::UnknownTopic);
}

async fn validating_changes_nothing_and_refuses_what_it_cannot_check(kafka: Backend) {
    let (admin, topic, new) =
        (kafka.client().await.admin(), kafka.empty_topic(1).await, kafka.unique_topic(1));
    let checker = admin.validate_only();
    let broker = admin.describe_cluster().await.unwrap().brokers()[0].id();
    only(checker.create_topics([NewTopic::new(&new.name).replicas([[broker]])]).await).unwrap();
    only(checker.create_partitions([NewPartitions::new(&topic.name, 2)]).await).unwrap();
    let shrunk = only(checker.grow_topics_to([(&topic.name, 1)]).await).unwrap_err();
    assert_eq!(shrunk.code(), Some(codes::INVALID_PARTITIONS));

    let refused = only(checker.delete_topics([&topic.name]).await).unwrap_err();
    assert_mentions(&refused, "deleting topics cannot be validated");
    let refused = only(checker.delete_records([(topic.partition(0), 0)]).await).unwrap_err();
    assert_eq!(refused.kind(), ErrorKind::Usage);
    // Both would fail if the checks had made their changes.
    only(admin.create_topics([NewTopic::new(&new.name).replicas([[broker]])]).await).unwrap();
    only(admin.grow_topics_to([(&topic.name, 2)]).await).unwrap();
}

async fn replacing_configs_resets_the_others(kafka: Backend) {
    let admin = kafka.client().await.admin();
    let resource = ConfigResource::Topic(kafka.empty_topic(1).await.name);
    let just = |key| [(resource.clone(), ConfigChanges::new().set(key, "7200000"))];
    let has_only = async |key: &str| {
        let configs = only(admin.describe_configs([resource.clone()]).await).unwrap();
        let own = configs.iter().filter(|(_, entry)| entry.source() == ConfigSource::Topic);
        own.map(|(key, _)| key).eq([key])
    };
    only(admin.replace_configs(just("retention.ms")).await).unwrap();
    until(async || has_only("retention.ms").await).await;
    only(admin.replace_configs(just("segment.ms")).await).unwrap();
    only(admin.validate_only().replace_configs(just("flush.ms")).await).unwrap();
    until(async || has_only("segment.ms").await).await;
}

async fn metadata_reports_errors_and_creates_topics_only_if_asked(kafka: Backend) {
    let (admin, topic, absent) =
        (kafka.client().await.admin(), kafka.empty_topic(2).await, kafka.unique_topic(1));
    let names = vec![topic.name.clone(), absent.name.clone(), "not legal".to_owned()];
    let answer = admin.metadata(TopicSelection::Named(names.clone())).await.unwrap();
    let seen = Vec::from_iter(names.iter().map(|name| {
        let topic = answer.topics().iter().find(|it| it.name() == name).unwrap();
        (topic.error_code().is_some(), topic.partitions().len())
    }));
    assert_eq!(seen, [(false, 2), (true, 0), (true, 0)]);
    let mut brokers = answer.cluster().brokers().iter();
    let source = brokers.find(|it| Some(it.id()) == answer.source_broker()).unwrap();
    assert_eq!(answer.source_address(), format!("{}:{}", source.host(), source.port()));
    assert_eq!(admin.last_known_cluster().as_ref(), Some(answer.cluster()));
    assert!(!kafka.topic_exists(&absent).await);

    admin.metadata(TopicSelection::NamedOrCreated(names)).await.unwrap();
    until(async || kafka.topic_exists(&absent).await).await;
}

async fn the_last_stable_offset_stops_at_an_open_transaction(kafka: Backend) {
    let (client, partition) = (kafka.client().await, kafka.empty_topic(1).await.partition(0));
    kafka.produce(&partition, &NewRecord::repeated("settled", 2)).await;
    let producer = kafka.transactional_producer().await;
    producer.begin().await;
    producer.send(&partition, &NewRecord::repeated("open", 3)).await;
    let end = async |spec| only(client.admin().list_offsets([(&partition, spec)]).await).unwrap();
    assert_eq!((end(OffsetSpec::LastStable).await, end(OffsetSpec::Latest).await), (2, 5));
    producer.abort().await;
    producer.close().await;
}

async fn options_bound_the_time_the_retries_and_the_broker(kafka: Backend) {
    let (admin, topic) = (kafka.client().await.admin(), kafka.empty_topic(1).await);
    let astray = admin.through_broker(i32::MAX);
    let once = only(astray.without_retries().delete_topics([&topic.name]).await).unwrap_err();
    assert_eq!((once.kind(), once.may_be_written()), (ErrorKind::Unreachable, false));
    let hurried = astray.timeout(Duration::from_millis(200));
    assert_mentions(&only(hurried.delete_topics([&topic.name]).await).unwrap_err(), "after 200ms");
    let patient = admin.operation_timeout(Duration::MAX).timeout(Duration::MAX);
    only(patient.grow_topics_to([(&topic.name, 2)]).await).unwrap();
}

async fn offsets_are_reset_and_deleted(kafka: Backend) {
    let (admin, group) = (kafka.client().await.admin(), kafka.unique_group());
    let timeline = kafka.timeline(2).await;
    let (first, second) = (timeline.topic.partition(0), timeline.topic.partition(1));
    assert_eq!(only(admin.delete_records([(&first, 40)]).await).unwrap(), 40);
    only(admin.alter_group_offsets(&group, [(&first, 70i64)]).await.unwrap()).unwrap();

    let time = OffsetSpec::Timestamp(timeline.time_of(300));
    let places = [(&first, OffsetSpec::Offset(5)), (&second, time)];
    let plan = admin.plan_reset(&group, places).await.unwrap();
    let moves: Vec<_> =
        plan.changes().values().map(|it| (it.old_offset(), it.new_offset())).collect();
    assert_eq!(moves, [(Some(70), 40), (None, 300)]);
    assert_eq!(admin.group_offsets(&group).await.unwrap()[&first].offset(), 70);
    assert!(admin.execute_reset(&plan).await.unwrap().values().all(Result::is_ok));

    let deleted = only(admin.delete_group_offsets(&group, [&first]).await.unwrap());
    let lags = admin.lag(&group).await.unwrap().all().unwrap();
    let expected =
        if kafka.is_at_least(2, 4) { (Ok(()), 1) } else { (Err(ErrorKind::Unsupported), 2) };
    assert_eq!((deleted.map_err(|error| error.kind()), lags.len()), expected);
    let lag = &lags[&second];
    assert_eq!((lag.committed(), lag.lag()), (300, Timeline::DEPTH - 300));

    assert!(admin.list_groups().await.unwrap().contains(&group));
    only(admin.delete_groups([&group]).await).unwrap();
    let gone = only(admin.describe_groups([&group]).await).unwrap_err();
    assert_eq!(
        (gone.kind(), gone.code()),
        (ErrorKind::UnknownGroup, Some(codes::GROUP_ID_NOT_FOUND))
    );
}

async fn a_live_classic_group_is_described_and_protected(kafka: Backend) {
    live_group(kafka, GroupProtocol::Classic).await;
}

async fn a_live_consumer_group_is_described_and_protected(kafka: Backend) {
    live_group(kafka, GroupProtocol::Consumer).await;
}

async fn live_group(kafka: Backend, protocol: GroupProtocol) {
    let (admin, group) = (kafka.client().await.admin(), kafka.unique_group());
    let topic = kafka.empty_topic(2).await;
    let builder = kafka.consumer().await.group(&group).group_protocol(protocol);
    let mut consumer = builder.subscribe([&topic.name]).unwrap();
    until(async || {
        let _ = tokio::time::timeout(Duration::from_millis(20), consumer.poll()).await;
        let Ok(info) = only(admin.describe_groups([&group]).await) else { return false };
        info.protocol() == protocol
            && info.members().iter().any(|member| member.assignment() == topic.partitions())
    })
    .await;

    let places = [(topic.partition(0), OffsetSpec::Earliest)];
    let refused = admin.plan_reset(&group, places).await.unwrap_err();
    assert!(refused.to_string().contains(&format!("{group:?} has live members")), "{refused}");
    let refused = only(admin.delete_groups([&group]).await).unwrap_err();
    assert_eq!(refused.code(), Some(codes::NON_EMPTY_GROUP));
}
