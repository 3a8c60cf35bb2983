//! Messages that fail after they have been queued.

use std::time::Instant;

use super::*;

#[test]
fn messages_time_out_without_a_broker() {
    let producers = [ClientConfig::new(), config_for("127.0.0.1:1")].map(|config| {
        let producer = producer(config, &[("message.timeout.ms", "100")]);
        send(&producer, record(0).key("k").timestamp(5).headers(headers())).unwrap();
        send(&producer, record(1).partition(3)).unwrap();
        producer
    });
    for producer in producers {
        producer.flush(PATIENCE).unwrap();
        let reports = producer.context().take();
        let seen = |Report { error, message, .. }: &Report| {
            (*error, message.partition(), message.offset(), message.timestamp())
        };
        let expected = |at| (Some(Code::MessageTimedOut), at, -1001, Timestamp::NotAvailable);
        assert_eq!(Vec::from_iter(reports.iter().map(seen)), [expected(-1), expected(3)]);
        let first = &reports[0].message;
        assert_eq!((first.key(), first.payload()), (Some(&b"k"[..]), Some(&b"payload"[..])));
        assert_eq!(first.headers().unwrap().count(), 2);
    }
}

#[test]
fn in_an_outage_each_message_gets_its_whole_timeout() {
    let cluster = cluster(2);
    let producer = producer(cluster.config(), &[("message.timeout.ms", "1000")]);
    cluster.remove_leader(TOPIC, 1);
    warm_up(&producer);
    send(&producer, record(1).partition(1)).unwrap();
    thread::sleep(Duration::from_millis(700));
    let sent = Instant::now();
    send(&producer, record(2).partition(1)).unwrap();
    assert_eq!(flush(&producer), [1, 2].map(|id| (id, Some(Code::MessageTimedOut))));
    assert!(sent.elapsed() >= Duration::from_secs(1));
}

#[test]
fn a_partition_that_turns_out_not_to_exist_fails_alone() {
    let cluster = cluster(1);
    cluster.inject(Fault::on(Api::Metadata).delay(Duration::from_millis(50)));
    let producer = producer(cluster.config(), &[]);
    let is_queued = send(&producer, record(0).partition(7)).is_ok();
    send(&producer, record(1)).unwrap();
    let failure = is_queued.then_some((0, Some(Code::UnknownPartition)));
    assert_eq!(flush(&producer), Vec::from_iter(failure.into_iter().chain([(1, None)])));
}

#[test]
fn a_topic_that_cannot_be_used_fails_its_messages_and_then_its_sends() {
    let cluster = cluster(1);
    cluster
        .inject(Fault::on(Api::Metadata).topic("secret").error(codes::TOPIC_AUTHORIZATION_FAILED));
    let settings =
        [("allow.auto.create.topics", "false"), ("topic.metadata.propagation.max.ms", "200")];
    let producer = producer(cluster.config(), &settings);
    for (topic, in_report, at_once) in [
        ("absent", Code::UnknownTopicOrPartition, Code::UnknownTopic),
        ("secret", Code::TopicAuthorizationFailed, Code::TopicAuthorizationFailed),
    ] {
        send(&producer, record(0).topic(topic)).unwrap();
        assert_eq!(flush(&producer), [(0, Some(in_report))]);
        assert_eq!(send(&producer, record(1).topic(topic)), Err(at_once));
    }
    warm_up(&producer);
}

#[test]
fn an_invalid_topic_name_fails_in_the_report() {
    let cluster = cluster(1);
    let producer = producer(cluster.config(), &[]);
    send(&producer, record(0).topic("no spaces")).unwrap();
    assert_eq!(flush(&producer), [(0, Some(Code::InvalidTopic))]);
    assert_eq!(send(&producer, record(1).topic("no spaces")), Err(Code::UnknownTopic));
}

#[test]
fn a_topic_is_created_or_waited_for() {
    let cluster = cluster(1);
    let waiting = producer(cluster.config(), &[("allow.auto.create.topics", "false")]);
    send(&waiting, record(0).topic("late")).unwrap();
    wait_until(|| cluster.requests().iter().any(|request| request.topics() == ["late"]));
    assert_eq!(cluster.topics(), [TOPIC]);
    let creating = producer(cluster.config(), &[]);
    send(&creating, record(1).topic("late")).unwrap();
    assert_eq!([flush(&waiting), flush(&creating)], [[(0, None)], [(1, None)]]);
}

#[test]
fn retries_are_limited_but_a_move_of_the_leader_is_free() {
    let produce = || Fault::on(Api::Produce);
    let cases = [
        ("0", produce().times(1).lose_reply(), Some(Code::BrokerTransportFailure), 2),
        ("0", produce().times(1).error(codes::NOT_LEADER_OR_FOLLOWER), None, 2),
        ("2", produce().times(2).error(codes::NOT_ENOUGH_REPLICAS), None, 2),
        (
            "2",
            produce().times(3).error(codes::NOT_ENOUGH_REPLICAS),
            Some(Code::NotEnoughReplicas),
            1,
        ),
    ];
    for (retries, fault, outcome, written) in cases {
        let cluster = cluster(1);
        let producer =
            producer(cluster.config(), &[("retries", retries), ("retry.backoff.ms", "10")]);
        warm_up(&producer);
        cluster.inject(fault);
        send(&producer, record(1)).unwrap();
        assert_eq!(flush(&producer), [(1, outcome)]);
        assert_eq!(cluster.end_offset(TOPIC, 0), written);
    }
}

#[test]
fn a_message_that_the_broker_finds_too_large_fails_with_its_partition() {
    let cluster = cluster(2);
    cluster.set_topic_config(TOPIC, "max.message.bytes", "500");
    let producer = producer(cluster.config(), &[]);
    send(&producer, record(0).key("k").payload(&"x".repeat(600))).unwrap();
    producer.flush(PATIENCE).unwrap();
    let Report { error, message, .. } = producer.context().take().remove(0);
    assert_eq!((error, message.partition()), (Some(Code::MessageSizeTooLarge), 1));
}

#[test]
fn a_producer_that_may_not_be_idempotent_fails_for_good() {
    let cluster = cluster(1);
    cluster.inject(Fault::on(Api::InitProducerId).error(codes::CLUSTER_AUTHORIZATION_FAILED));
    let producer = producer(cluster.config(), &[("enable.idempotence", "true")]);
    let queued = send(&producer, record(0));
    let reports = flush(&producer);
    assert!(reports.len() == queued.iter().len() && reports.iter().all(|it| it.1.is_some()));
    poll_until(&producer, || !producer.context().errors.lock().unwrap().is_empty());
    assert_eq!(producer.client().fatal_error().unwrap().0, Code::ClusterAuthorizationFailed);
    assert_eq!(send(&producer, record(1)), Err(Code::Fatal));
}
