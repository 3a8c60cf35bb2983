//! What only Kafka itself can judge: its refusals, its configs and its groups.

use rdkafka::admin::{AlterConfig, ConfigSource, NewPartitions, ResourceSpecifier};
use rdkafka::consumer::{BaseConsumer, Consumer};
use rdkafka::error::RDKafkaErrorCode as Code;

use super::*;
use crate::support::{block_on, kafka, new_topic, unique, wait_until};

#[test]
#[ignore = "needs Kafka: run tests/run"]
fn each_topic_gets_the_refusal_that_kafka_gives() {
    let (admin, existing) = (admin(&kafka()), new_topic(2));
    let names = [(); 8].map(|()| unique("facade"));
    let cases = [
        (topic(&existing, 1, 1), Some(Code::TopicAlreadyExists)),
        (topic("not legal", 1, 1), Some(Code::InvalidTopic)),
        (topic("not legal at all", 0, 0), Some(Code::InvalidTopic)),
        (topic(&names[0], 0, 1), Some(Code::InvalidPartitions)),
        (topic(&names[1], 1, 0), Some(Code::InvalidReplicationFactor)),
        (topic(&names[2], 1, 99), Some(Code::InvalidReplicationFactor)),
        (topic(&names[3], 1, 1).set("no.such.key", "1"), Some(Code::InvalidConfig)),
        (
            NewTopic::new(&names[4], 1, TopicReplication::Variable(&[&[99]])),
            Some(Code::InvalidReplicaAssignment),
        ),
        (
            NewTopic::new(&names[5], 0, TopicReplication::Variable(&[])),
            Some(Code::InvalidPartitions),
        ),
        (topic(&names[6], 1, 1), None),
    ];
    let options = patiently().validate_only(true);
    let created = block_on(admin.create_topics(cases.iter().map(|it| &it.0), &options)).unwrap();
    let expected = cases.iter().map(|(topic, code)| {
        code.map_or(Ok(topic.name.to_owned()), |code| Err((topic.name.to_owned(), code)))
    });
    assert_eq!(created, Vec::from_iter(expected));

    let twice = [topic(&names[7], 1, 1), topic(&names[7], 1, 1)];
    let refused = |name: &str, code| Err((name.to_owned(), code));
    let created = block_on(admin.create_topics(&twice, &options)).unwrap();
    assert_eq!(created, [refused(&names[7], Code::InvalidRequest)]);
    let more = [NewPartitions::new(&existing, 1), NewPartitions::new("not legal", 2)];
    let unknown = |name| refused(name, Code::UnknownTopicOrPartition);
    let grown = block_on(admin.create_partitions(&more, &options)).unwrap();
    assert_eq!(grown, [refused(&existing, Code::InvalidPartitions), unknown("not legal")]);
    let deleted = block_on(admin.delete_topics(&[&existing, &existing], &patiently()));
    assert_eq!(deleted.unwrap(), [refused(&existing, Code::InvalidRequest)]);
    let deleted = block_on(admin.delete_topics(&[&names[6], "not legal", &existing], &patiently()));
    assert_eq!(deleted.unwrap(), [unknown(&names[6]), unknown("not legal"), Ok(existing.clone())]);
}

#[test]
#[ignore = "needs Kafka: run tests/run"]
fn partitions_go_where_they_are_assigned() {
    let (admin, name) = (admin(kafka().set("allow.auto.create.topics", "false")), unique("facade"));
    let metadata = || admin.inner().fetch_metadata(Some(&name), PATIENCE).unwrap();
    let ids = Vec::from_iter(metadata().brokers().iter().map(|broker| broker.id()));
    let (first, last) = (&ids[..1], &ids[ids.len() - 1..]);
    let assignment = [last, last];
    let new = NewTopic::new(&name, 2, TopicReplication::Variable(&assignment));
    assert_eq!(block_on(admin.create_topics([&new], &patiently())), Ok(vec![Ok(name.clone())]));
    let assignment = [first];
    let more = NewPartitions::new(&name, 3).assign(&assignment);
    assert_eq!(
        block_on(admin.create_partitions([&more], &patiently())),
        Ok(vec![Ok(name.clone())])
    );
    wait_until(|| {
        metadata().topics()[0].partitions().iter().map(|it| it.replicas()).eq([last, last, first])
    });
}

#[test]
#[ignore = "needs Kafka: run tests/run"]
fn altering_configs_resets_the_others_and_hides_a_refusal() {
    let (admin, name, absent) = (admin(&kafka()), new_topic(1), unique("absent"));
    let resource = ResourceSpecifier::Topic(&name);
    let describe =
        |it| block_on(admin.describe_configs([&it], &patiently())).unwrap().remove(0).unwrap();
    let alter = |key, value| {
        let settings = AlterConfig::new(resource).set(key, value);
        assert!(block_on(admin.alter_configs([&settings], &patiently())).unwrap()[0].is_ok());
    };
    let is_own =
        |key| describe(resource).get(key).is_some_and(|it| it.source == ConfigSource::DynamicTopic);
    alter("retention.ms", "900000");
    wait_until(|| is_own("retention.ms"));
    alter("segment.ms", "7200000");
    alter("no.such.key", "1");
    wait_until(|| is_own("segment.ms") && !is_own("retention.ms"));
    assert!(describe(ResourceSpecifier::Topic(&absent)).entries.is_empty());

    let id = admin.inner().fetch_metadata(Some(&name), PATIENCE).unwrap().brokers()[0].id();
    let broker = describe(ResourceSpecifier::Broker(id));
    let (node, password) =
        (broker.get("broker.id").unwrap(), broker.entry_map()["ssl.key.password"]);
    assert!(node.is_read_only && !node.is_sensitive, "{node:?}");
    assert!(
        password.is_sensitive && password.is_default && password.value.is_none(),
        "{password:?}"
    );
    assert_eq!(broker.get("listeners").unwrap().source, ConfigSource::StaticBroker);
}

#[test]
#[ignore = "needs Kafka: run tests/run"]
fn a_member_is_described_with_its_own_bytes() {
    let (admin, name, group) = (admin(&kafka()), new_topic(1), unique("facade"));
    let mut config = kafka();
    let member: BaseConsumer =
        config.set("group.id", &group).set("client.id", "seen").create().unwrap();
    member.subscribe(&[&name]).unwrap();
    wait_until(|| {
        member.poll(Duration::from_millis(20));
        member.assignment().unwrap().count() == 1
    });
    let list = admin.inner().fetch_group_list(Some(&group), PATIENCE).unwrap();
    let [described] = list.groups() else { panic!("{:?}", list.groups()) };
    let summary = [described.state(), described.protocol(), described.protocol_type()];
    assert_eq!(summary, ["Stable", "range", "consumer"]);
    let [seen] = described.members() else { panic!("there is one member") };
    assert!(seen.id().starts_with("seen-") && seen.client_host().starts_with('/'));
    for bytes in [seen.metadata(), seen.assignment()] {
        assert!(String::from_utf8_lossy(bytes.unwrap()).contains(&name));
    }
    let deleted = block_on(admin.delete_groups(&[&group, ""], &patiently())).unwrap();
    assert_eq!(deleted[0], Err((group.clone(), Code::NonEmptyGroup)));
    assert_eq!(deleted[1], Err((String::new(), Code::GroupIdNotFound)));
}
