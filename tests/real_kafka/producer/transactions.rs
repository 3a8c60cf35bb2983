mod upgrades;

use std::future::poll_fn;
use std::task::Poll;
use std::time::Duration;

use gracchus::{
    Client, ConsumedOffsets, ErrorKind, Isolation, OffsetResetStrategy, Recovery, Start,
};
use serde_json::json;
use test_support::kafka::*;

use super::*;

scenarios!(
    only_committed_records_and_offsets_count,
    a_zombie_is_fenced,
    a_former_member_cannot_send_offsets,
    lag_is_told_while_a_transaction_holds_offsets,
    a_transaction_that_has_timed_out_says_so,
);

mod under_each_protocol {
    use super::*;

    real_only!(
        the_older_protocol_commits_aborts_and_fences,
        kip_890_is_used_where_the_cluster_has_it,
        offsets_that_arrive_late_do_not_join_the_next_transaction,
        offsets_that_reach_a_new_topic_by_name_abort_their_transaction,
        a_refused_record_aborts_its_transaction_and_no_later_one,
    );
}

const ADD_PARTITIONS_TO_TXN: i16 = 24;
const END_TXN: i16 = 26;
const TXN_OFFSET_COMMIT: i16 = 28;

async fn transactional(client: &Client, id: &str) -> Producer {
    client.producer().build_transactional(id).await.unwrap()
}

async fn begin_with(producer: &Producer, topic: &Topic, value: &str) {
    producer.begin_transaction().unwrap();
    for index in 0..topic.partition_count {
        let record = ProducerRecord::to(&topic.name).partition(index).value(value);
        outcome(producer, record).await.unwrap();
    }
}

async fn assert_committed(kafka: &Backend, topic: &Topic, values: &[&str]) {
    for partition in topic.partitions() {
        let builder = kafka.consumer().await.isolation(Isolation::ReadCommitted);
        let mut consumer = builder.start(Start::Earliest).assign([partition]).unwrap();
        let records = read(&mut consumer, values.len()).await;
        let text = records.iter().map(|record| str::from_utf8(record.value().unwrap()).unwrap());
        assert_eq!(Vec::from_iter(text), values);
    }
}

/// A client from which the cluster's `transaction.version` is hidden.
async fn with_older_protocol(kafka: &RealKafka) -> (std::sync::Arc<Proxy>, Client) {
    let (proxy, client) = Proxy::connect(kafka).await;
    proxy.corrupt(b"transaction.version");
    (proxy, client)
}

async fn commit_and_abort(kafka: &Backend, client: &Client) {
    let (topic, group) = (kafka.empty_topic(2).await, kafka.unique_group());
    let producer = transactional(client, &group).await;
    let offsets =
        |index, offset: i64| ConsumedOffsets::new(&group, [(topic.partition(index), offset)]);

    begin_with(&producer, &topic, "first").await;
    producer.send_offsets(&offsets(0, 10)).await.unwrap();
    producer.commit_transaction().await.unwrap();

    begin_with(&producer, &topic, "aborted").await;
    producer.send_offsets(&offsets(0, 20)).await.unwrap();
    producer.abort_transaction().await.unwrap();

    producer.begin_transaction().unwrap();
    producer.commit_transaction().await.unwrap();

    producer.begin_transaction().unwrap();
    drop(producer.send(ProducerRecord::to(&topic.name).value("never awaited")).await.unwrap());
    producer.abort_transaction().await.unwrap();

    producer.begin_transaction().unwrap();
    producer.send_offsets(&offsets(1, 30)).await.unwrap();
    producer.commit_transaction().await.unwrap();

    begin_with(&producer, &topic, "last").await;
    producer.commit_transaction().await.unwrap();
    producer.close().await.unwrap();

    assert_committed(kafka, &topic, &["first", "last"]).await;
    assert_eq!(kafka.committed_offsets(&group, &topic).await, [Some(10), Some(30)]);
}

async fn fence(kafka: &Backend, client: &Client) {
    for writes_again in [false, true] {
        let (topic, id) = (kafka.empty_topic(1).await, kafka.unique_group());
        let zombie = transactional(client, &id).await;
        begin_with(&zombie, &topic, "zombie").await;

        let successor = transactional(client, &id).await;
        begin_with(&successor, &topic, "successor").await;
        if writes_again {
            outcome(&zombie, ProducerRecord::to(&topic.name).value("late")).await.unwrap_err();
        }
        let error = zombie.commit_transaction().await.unwrap_err();

        let verdict = (error.kind(), error.recovery());
        assert_eq!(verdict, (ErrorKind::Fenced, Some(Recovery::GiveUp)), "{error}");
        assert_eq!(zombie.begin_transaction().unwrap_err().kind(), ErrorKind::Fenced);
        successor.commit_transaction().await.unwrap();
        assert_committed(kafka, &topic, &["successor"]).await;
    }
}

async fn only_committed_records_and_offsets_count(kafka: Backend) {
    commit_and_abort(&kafka, &kafka.client().await).await;
}

async fn a_zombie_is_fenced(kafka: Backend) {
    fence(&kafka, &kafka.client().await).await;
}

async fn a_former_member_cannot_send_offsets(kafka: Backend) {
    let (topic, group) = (kafka.empty_topic(1).await, kafka.unique_group());
    kafka.produce_sequence(&topic, 0..5).await;
    let client = kafka.client().await;
    let builder = client.consumer().group(&group).auto_commit(false);
    let mut member = builder.reset(OffsetResetStrategy::Earliest).subscribe([&topic.name]).unwrap();
    read(&mut member, 5).await;
    let consumed = member.consumed().unwrap();
    member.close().await.unwrap();
    let producer = transactional(&client, &group).await;

    producer.begin_transaction().unwrap();
    let error = producer.send_offsets(&consumed).await.unwrap_err();

    let verdict = (error.kind(), error.recovery());
    assert_eq!(verdict, (ErrorKind::NotOwner, Some(Recovery::Abort)), "{error}");
    producer.abort_transaction().await.unwrap();
    assert_eq!(kafka.committed_offsets(&group, &topic).await, [None]);
}

async fn lag_is_told_while_a_transaction_holds_offsets(kafka: Backend) {
    let (topic, group) = (kafka.empty_topic(1).await, kafka.unique_group());
    let (partition, client) = (topic.partition(0), kafka.client().await);
    kafka.produce_sequence(&topic, 0..10).await;
    kafka.commit(&group, &partition, 3).await;
    let producer = transactional(&client, &group).await;
    producer.begin_transaction().unwrap();
    producer.send_offsets(&ConsumedOffsets::new(&group, [(partition.clone(), 8)])).await.unwrap();

    let lags = patiently("the lag", client.admin().lag(&group)).await.unwrap();

    assert_eq!(lags[&partition].as_ref().unwrap().lag(), 7);
    producer.abort_transaction().await.unwrap();
}

async fn a_transaction_that_has_timed_out_says_so(kafka: Backend) {
    for writes_again in [false, true] {
        let topic = kafka.empty_topic(1).await;
        let builder = producer_builder(&kafka).await.transaction_timeout(Duration::from_secs(4));
        let producer = builder.build_transactional(&kafka.unique_group()).await.unwrap();
        begin_with(&producer, &topic, "too slow").await;
        eventually("the marker of the abort", async || log_length(&kafka, &topic).await == 2).await;
        if writes_again {
            outcome(&producer, ProducerRecord::to(&topic.name).value("late")).await.unwrap_err();
        }

        let error = producer.commit_transaction().await.unwrap_err();

        assert_mentions(&error, "timeout of 4s");
        if !kafka.is_at_least(4, 0) {
            assert_eq!(error.recovery(), Some(Recovery::GiveUp), "{error}");
            continue;
        }
        assert_eq!(error.recovery(), Some(Recovery::Abort), "{error}");
        producer.abort_transaction().await.unwrap();
        begin_with(&producer, &topic, "in time").await;
        producer.commit_transaction().await.unwrap();
        assert_committed(&kafka, &topic, &["in time"]).await;
    }
}

async fn the_older_protocol_commits_aborts_and_fences(kafka: RealKafka) {
    let (proxy, client) = with_older_protocol(&kafka).await;

    commit_and_abort(&kafka, &client).await;
    fence(&kafka, &client).await;

    assert!(proxy.version_used(ADD_PARTITIONS_TO_TXN).is_some());
    assert!(proxy.version_used(END_TXN) < Some(5));
}

async fn kip_890_is_used_where_the_cluster_has_it(kafka: RealKafka) {
    let has_it = kafka.is_at_least(4, 0);
    let (proxy, client) = Proxy::connect(&kafka).await;

    commit_and_abort(&kafka, &client).await;

    assert_eq!(proxy.version_used(ADD_PARTITIONS_TO_TXN).is_none(), has_it);
    assert_eq!(proxy.version_used(END_TXN) >= Some(5), has_it);
}

async fn a_refused_record_aborts_its_transaction_and_no_later_one(kafka: RealKafka) {
    for client in [kafka.client().await, with_older_protocol(&kafka).await.1] {
        let topic = kafka.configured_topic(1, json!({"max.message.bytes": 1_000})).await;
        let producer = transactional(&client, &kafka.unique_group()).await;
        begin_with(&producer, &topic, "aborted").await;
        drop(producer.send(ProducerRecord::to(&topic.name).value(&[0; 2_000])).await.unwrap());

        let error = producer.commit_transaction().await.unwrap_err();
        assert_eq!(error.recovery(), Some(Recovery::Abort), "{error}");
        producer.abort_transaction().await.unwrap();

        begin_with(&producer, &topic, "committed").await;
        producer.commit_transaction().await.unwrap();
        assert_committed(&kafka, &topic, &["committed"]).await;
    }
}

/// Without KIP-890 one epoch can serve many transactions, and a broker cannot tell them apart.
async fn offsets_that_arrive_late_do_not_join_the_next_transaction(kafka: RealKafka) {
    let (topic, group) = (kafka.empty_topic(1).await, kafka.unique_group());
    let (proxy, client) = with_older_protocol(&kafka).await;
    let producer = transactional(&client, &group).await;
    let begin_with = async |offset: i64| {
        producer.begin_transaction().unwrap();
        let offsets = ConsumedOffsets::new(&group, [(topic.partition(0), offset)]);
        producer.send_offsets(&offsets).await.unwrap();
    };
    // The coordinator is ready after this, so that a request which comes late could be accepted.
    begin_with(1).await;
    producer.commit_transaction().await.unwrap();

    for (late, is_committed, next) in [(100, false, 10), (20, true, 30)] {
        proxy.intercept_next(TXN_OFFSET_COMMIT);
        begin_with(late).await;
        match is_committed {
            true => producer.commit_transaction().await.unwrap(),
            false => producer.abort_transaction().await.unwrap(),
        }
        begin_with(next).await;
        proxy.deliver_intercepted().await;
        producer.commit_transaction().await.unwrap();

        let is_stored = async || kafka.committed_offsets(&group, &topic).await == [Some(next)];
        eventually("the next transaction's own offset", is_stored).await;
    }
}

async fn offsets_that_reach_a_new_topic_by_name_abort_their_transaction(kafka: RealKafka) {
    let (mut topic, group) = (kafka.empty_topic(1).await, kafka.unique_group());
    kafka.produce_sequence(&topic, 0..5).await;
    let reading = kafka.consumer().await.group(&group).auto_commit(false);
    let mut consumer = reading.start(gracchus::Start::Earliest).assign(topic.partitions()).unwrap();
    patiently("a batch", consumer.next_batch()).await.unwrap();
    let consumed = consumer.consumed().unwrap();
    let (proxy, client) = with_older_protocol(&kafka).await;
    let producer = transactional(&client, &group).await;

    producer.begin_transaction().unwrap();
    proxy.intercept_next(TXN_OFFSET_COMMIT);
    // The lost connection wakes this task, which then cancels the call before it can try again.
    let intercepted =
        poll_fn(|_| if proxy.has_intercepted() { Poll::Ready(()) } else { Poll::Pending });
    tokio::select! {
        biased;
        () = intercepted => {}
        sent = producer.send_offsets(&consumed) => panic!("{sent:?}"),
    }
    kafka.recreate_topic(&mut topic, 1).await;
    kafka.produce_sequence(&topic, 0..5).await;
    proxy.deliver_intercepted().await;

    let error = producer.send_offsets(&consumed).await.unwrap_err();
    assert_eq!(
        (error.kind(), error.recovery()),
        (ErrorKind::TopicRecreated, Some(Recovery::Abort))
    );
    producer.abort_transaction().await.unwrap();
    producer.begin_transaction().unwrap();
    producer.send_offsets(&consumed).await.unwrap();
    producer.commit_transaction().await.unwrap();
    assert_eq!(kafka.committed_offsets(&group, &topic).await, [None]);
}
