//! When admin calls start and end, and which failures are the whole call's.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use gracchus_mock::{Api, Fault, codes};
use rdkafka::admin::{AlterConfig, NewPartitions, OwnedResourceSpecifier, ResourceSpecifier};
use rdkafka::config::RDKafkaLogLevel;
use rdkafka::error::KafkaError::{AdminOp, AdminOpCreation, Nul, OffsetFetch};
use rdkafka::error::{KafkaError, RDKafkaErrorCode as Code};
use rdkafka::util::Timeout;
use rdkafka::{ClientContext, Statistics};

use super::*;
use crate::support::{block_on, wait_until};

#[test]
fn a_call_starts_unawaited_and_its_future_borrows_nothing() {
    fn portable<F: Future + Send + Sync + Unpin + 'static>(future: F) -> F {
        future
    }
    let cluster = Embedded::start(1);
    let admin = admin(&cluster.config());
    drop(admin.create_topics([&topic("a", 1, 1)], &patiently()));
    wait_until(|| cluster.topics() == ["a"]);
    let deleting = portable(admin.delete_topics(&[&String::from("a")], &patiently()));
    wait_until(|| cluster.topics().is_empty());
    assert_eq!(block_on(deleting), Ok(vec![Ok("a".to_owned())]));
}

#[test]
fn a_call_waits_for_a_broker_to_start() {
    let cluster = stopped();
    let admin = admin(&cluster.config());
    let late = topic("late", 1, 1);
    let creating = admin.create_topics([&late], &patiently());
    std::thread::sleep(BRIEFLY);
    cluster.start_broker(1);
    assert_eq!(block_on(creating), Ok(vec![Ok("late".to_owned())]));
}

#[test]
fn without_a_broker_every_call_times_out() {
    let cluster = stopped();
    for config in [cluster.config(), ClientConfig::new()] {
        let (admin, options) = (admin(&config), briefly());
        let (new, more) = (topic("t", 1, 1), NewPartitions::new("t", 2));
        let resource = ResourceSpecifier::Topic("t");
        let (settings, records) = (AlterConfig::new(resource), list(&[("t", 0, Offset::End)]));
        let (created, none, grown, deleted, described, altered, trimmed, groups) = (
            admin.create_topics([&new], &options),
            admin.create_topics([], &options),
            admin.create_partitions([&more], &options),
            admin.delete_topics(&["t"], &options),
            admin.describe_configs([&resource], &options),
            admin.alter_configs([&settings], &options),
            admin.delete_records(&records, &options),
            admin.delete_groups(&["g"], &options),
        );
        let errors = [
            block_on(created).err(),
            block_on(none).err(),
            block_on(grown).err(),
            block_on(deleted).err(),
            block_on(described).err(),
            block_on(altered).err(),
            block_on(trimmed).err(),
        ];
        assert_eq!(errors, [const { Some(AdminOp(Code::OperationTimedOut)) }; 7]);
        assert_eq!(block_on(groups), Ok(vec![Err(("g".to_owned(), Code::OperationTimedOut))]));
    }
}

#[test]
fn a_request_that_makes_no_sense_fails_as_a_whole() {
    let cluster = Embedded::start(2);
    cluster.create_topic("t", 1);
    let (admin, options) = (admin(&cluster.config()), patiently());
    let twice = list(&[("t", 0, Offset::End), ("t", 0, Offset::Offset(0))]);
    let errors = [
        block_on(admin.create_topics([], &options)).err(),
        block_on(admin.create_partitions([], &options)).err(),
        block_on(admin.delete_topics(&[], &options)).err(),
        block_on(admin.describe_configs([], &options)).err(),
        block_on(admin.alter_configs([], &options)).err(),
        block_on(admin.delete_groups(&[], &options)).err(),
        block_on(admin.delete_groups(&["g", "g"], &options)).err(),
        block_on(admin.delete_records(&list(&[]), &options)).err(),
        block_on(admin.delete_records(&twice, &options)).err(),
        block_on(admin.describe_configs(&[ResourceSpecifier::Broker(-1)], &options)).err(),
    ];
    assert_eq!(errors, [const { Some(AdminOp(Code::InvalidArgument)) }; 10]);
    let describe = |resources: [ResourceSpecifier<'static>; 2]| {
        block_on(admin.describe_configs(&resources, &options)).unwrap_err()
    };
    assert_eq!(describe([1, 2].map(ResourceSpecifier::Broker)), AdminOp(Code::Conflict));
    assert_eq!(describe(["t", "t"].map(ResourceSpecifier::Topic)), AdminOp(Code::BadMessage));
}

#[test]
fn values_out_of_range_fail_before_anything_is_sent() {
    let admin = admin(&ClientConfig::new());
    let create = |topic: NewTopic<'_>| block_on(admin.create_topics([&topic], &briefly()));
    let grow = |more: NewPartitions<'_>| block_on(admin.create_partitions([&more], &briefly()));
    let with = |options: AdminOptions| block_on(admin.delete_topics(&["t"], &options));
    let too_long = Some(Duration::from_secs(3601));
    let outcomes = [
        create(topic("t", -2, 1)),
        create(topic("t", 100_001, 1)),
        create(topic("t", 1, -2)),
        create(topic("t", 1, 10_001)),
        create(NewTopic::new("t", -1, TopicReplication::Variable(&[&[1]]))),
        grow(NewPartitions::new("t", 0)),
        grow(NewPartitions::new("t", usize::MAX)),
        grow(NewPartitions::new("t", 1).assign(&[&[1], &[1]])),
        with(AdminOptions::new().request_timeout(Some(Timeout::Never))),
        with(AdminOptions::new().request_timeout(too_long)),
        with(AdminOptions::new().operation_timeout(too_long)),
        with(AdminOptions::new().broker_id(-1)),
    ];
    for (case, outcome) in outcomes.iter().enumerate() {
        assert!(matches!(outcome, Err(AdminOpCreation(_))), "case {case}: {outcome:?}");
    }
    assert!(matches!(create(topic("t", 1, 1).set("a", "b\0")), Err(Nul(_))));
}

#[test]
fn a_refusal_is_final_and_a_lost_answer_is_not_asked_for_again() {
    let cluster = Embedded::start(1);
    let admin = admin(&cluster.config());
    let create = |name, options| block_on(admin.create_topics([&topic(name, 1, 1)], &options));
    let once = || Fault::on(Api::CreateTopics).times(1);

    cluster.inject(once().error(codes::NOT_CONTROLLER));
    assert_eq!(create("a", patiently()), Ok(vec![Err(("a".to_owned(), Code::NotController))]));
    cluster.inject(once().error(codes::REQUEST_TIMED_OUT));
    assert_eq!(create("a", patiently()), Ok(vec![Err(("a".to_owned(), Code::RequestTimedOut))]));
    cluster.inject(once().error(codes::REQUEST_TIMED_OUT));
    let hasty = patiently().operation_timeout(Some(Duration::ZERO));
    assert_eq!(create("a", hasty), Ok(vec![Ok("a".to_owned())]));

    cluster.inject(once().lose_reply());
    assert_eq!(create("b", patiently()), Err(AdminOp(Code::BrokerTransportFailure)));
    let sent = cluster.requests().into_iter().filter(|it| it.api() == Api::CreateTopics);
    assert_eq!((sent.count(), cluster.topics()), (4, vec!["b".to_owned()]));

    cluster.inject(once().hang());
    assert_eq!(create("c", briefly()), Err(AdminOp(Code::OperationTimedOut)));
}

#[test]
fn a_request_goes_to_the_broker_that_is_chosen() {
    let cluster = Embedded::start(3);
    let admin = admin(&cluster.config());
    block_on(admin.create_topics([&topic("t", 1, 1)], &patiently().broker_id(3))).unwrap();
    let sent = cluster.requests().into_iter().filter(|it| it.api() == Api::CreateTopics);
    assert_eq!(Vec::from_iter(sent.map(|it| it.broker())), [3]);
    let absent = block_on(admin.delete_topics(&["t"], &briefly().broker_id(4)));
    assert_eq!(absent, Err(AdminOp(Code::OperationTimedOut)));
}

#[test]
fn validating_changes_nothing_but_a_deletion_ignores_it() {
    let cluster = Embedded::start(1);
    cluster.create_topic("t", 1);
    cluster.set_topic_config("t", "segment.ms", "1");
    let (admin, options) = (admin(&cluster.config()), patiently().validate_only(true));
    let resource = ResourceSpecifier::Topic("t");
    block_on(admin.create_topics([&topic("new", 1, 1)], &options)).unwrap();
    block_on(admin.create_partitions([&NewPartitions::new("t", 2)], &options)).unwrap();
    let altered = block_on(admin.alter_configs([&AlterConfig::new(resource)], &options));
    assert_eq!(altered, Ok(vec![Ok(OwnedResourceSpecifier::Topic("t".to_owned()))]));
    let described = block_on(admin.describe_configs([&resource], &options)).unwrap();
    assert!(described[0].as_ref().unwrap().get("segment.ms").is_some());
    assert_eq!((cluster.topics().len(), cluster.partition_count("t")), (1, Some(1)));

    block_on(admin.delete_topics(&["t"], &options)).unwrap();
    assert_eq!(cluster.partition_count("t"), None);
}

#[test]
fn records_are_deleted_with_an_outcome_for_each_partition_in_sorted_order() {
    let cluster = Embedded::start(2);
    cluster.create_topic("t", 5);
    for partition in 0..5 {
        cluster.append("t", partition, ["a", "b", "c"]);
    }
    cluster.remove_leader("t", 4);
    let admin = admin(cluster.config().set("allow.auto.create.topics", "false"));
    let asked = list(&[
        ("t", 9, Offset::Offset(1)),
        ("t", 4, Offset::Offset(1)),
        ("t", 3, Offset::Beginning),
        ("t", 2, Offset::Offset(4)),
        ("t", 1, Offset::End),
        ("t", 0, Offset::Offset(2)),
        ("absent", 0, Offset::Offset(1)),
    ]);
    let trimmed = block_on(admin.delete_records(&asked, &patiently())).unwrap();
    let outcomes =
        trimmed.elements().into_iter().map(|it| (it.partition(), it.offset(), it.error()));
    let expected = [
        (0, Offset::Offset(1), Err(OffsetFetch(Code::UnknownTopicOrPartition))),
        (0, Offset::Offset(2), Ok(())),
        (1, Offset::Offset(3), Ok(())),
        (2, Offset::End, Err(OffsetFetch(Code::OffsetOutOfRange))),
        (3, Offset::End, Err(OffsetFetch(Code::OffsetOutOfRange))),
        (4, Offset::Offset(1), Err(OffsetFetch(Code::LeaderNotAvailable))),
        (9, Offset::Offset(1), Err(OffsetFetch(Code::UnknownPartition))),
    ];
    assert_eq!(Vec::from_iter(outcomes), expected);
    assert_eq!([0, 1, 2, 3, 4].map(|it| cluster.start_offset("t", it)), [2, 3, 0, 0, 0]);

    let leaderless = admin.delete_records(&list(&[("t", 9, Offset::End)]), &patiently());
    assert_eq!(block_on(leaderless).unwrap_err(), AdminOp(Code::NoEnt));
}

#[test]
fn each_group_has_its_own_outcome_and_a_late_coordinator_is_waited_for() {
    let cluster = Embedded::start(3);
    cluster.create_topic("t", 1);
    cluster.set_committed("idle", "t", 0, 1);
    cluster
        .inject(Fault::on(Api::FindCoordinator).times(1).error(codes::COORDINATOR_NOT_AVAILABLE));
    let admin = admin(&cluster.config());
    let deleted = block_on(admin.delete_groups(&["unknown", "idle"], &patiently())).unwrap();
    assert_eq!(
        deleted,
        [Err(("unknown".to_owned(), Code::GroupIdNotFound)), Ok("idle".to_owned())]
    );
    assert_eq!(cluster.committed("idle", "t", 0), None);
}

struct Counting(Arc<AtomicUsize>);

impl ClientContext for Counting {
    fn log(&self, _: RDKafkaLogLevel, _: &str, _: &str) {
        self.0.fetch_add(1, Ordering::SeqCst);
    }

    fn stats(&self, _: Statistics) {
        self.0.fetch_add(1, Ordering::SeqCst);
    }

    fn error(&self, _: KafkaError, _: &str) {
        self.0.fetch_add(1, Ordering::SeqCst);
    }
}

#[test]
fn the_context_is_never_called() {
    let (cluster, calls) = (stopped(), Arc::<AtomicUsize>::default());
    let mut config = cluster.config();
    config.set("statistics.interval.ms", "10").set_log_level(RDKafkaLogLevel::Debug);
    let admin: AdminClient<_> = config.create_with_context(Counting(calls.clone())).unwrap();
    block_on(admin.delete_topics(&["t"], &briefly())).unwrap_err();
    admin.inner().fetch_metadata(None, BRIEFLY).unwrap_err();
    drop(admin);
    assert_eq!(calls.load(Ordering::SeqCst), 0);
}
