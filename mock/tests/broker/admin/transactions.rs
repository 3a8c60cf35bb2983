use gracchus_mock::codes::*;
use kafka_protocol::messages::add_partitions_to_txn_request::AddPartitionsToTxnTopic;
use kafka_protocol::messages::describe_producers_request::TopicRequest;
use kafka_protocol::messages::produce_request::{PartitionProduceData, TopicProduceData};
use kafka_protocol::messages::write_txn_markers_request::{
    WritableTxnMarker, WritableTxnMarkerTopic,
};
use kafka_protocol::messages::*;

use super::site::{Site, text};
use crate::support::*;

as_in_kafka!(a_transaction_is_listed_described_and_aborted_by_force);

pub fn producers_of(topic: TopicName, index: i32) -> DescribeProducersRequest {
    let topic = TopicRequest::default().with_name(topic).with_partition_indexes(vec![index]);
    DescribeProducersRequest::default().with_topics(vec![topic])
}

pub fn abort(topic: TopicName, producer: ProducerId, epochs: (i16, i32)) -> WriteTxnMarkersRequest {
    let topic = WritableTxnMarkerTopic::default().with_name(topic).with_partition_indexes(vec![0]);
    let marker = WritableTxnMarker::default().with_producer_id(producer).with_topics(vec![topic]);
    let marker = marker.with_producer_epoch(epochs.0).with_coordinator_epoch(epochs.1);
    WriteTxnMarkersRequest::default().with_markers(vec![marker])
}

/// One empty record, in the producer's first transactional batch of epoch 1.
fn write_of(topic: TopicName, id: &TransactionalId, producer: ProducerId) -> ProduceRequest {
    let mut checked = [&[0; 40][..], &[12, 0, 0, 0, 1, 0, 0]].concat();
    checked[22..30].copy_from_slice(&producer.0.to_be_bytes());
    (checked[1], checked[31], checked[39]) = (0x10, 1, 1);
    let (len, crc) = (checked.len() as u32 + 9, crc32c::crc32c(&checked));
    let batch = [&[0; 8][..], &len.to_be_bytes(), &[0, 0, 0, 0, 2], &crc.to_be_bytes(), &checked];
    let data = PartitionProduceData::default().with_records(Some(batch.concat().into()));
    let topic = TopicProduceData::default().with_name(topic).with_partition_data(vec![data]);
    let request = ProduceRequest::default().with_acks(-1).with_timeout_ms(30_000);
    request.with_transactional_id(Some(id.clone())).with_topic_data(vec![topic])
}

async fn a_transaction_is_listed_described_and_aborted_by_force(site: &Site) {
    let (topic, id) = (site.topic("t", 1).await, TransactionalId(site.name("id")));
    let describe = async |id: &TransactionalId| {
        let request =
            DescribeTransactionsRequest::default().with_transactional_ids(vec![id.clone()]);
        site.call(&request).await.transaction_states.remove(0)
    };
    let find = FindCoordinatorRequest::default().with_key_type(1).with_key(id.0.clone());
    site.eventually(async || site.call_in(3, &find).await.error_code, NONE).await;
    site.eventually(async || describe(&id).await.error_code, TRANSACTIONAL_ID_NOT_FOUND).await;
    site.check("no id", describe(&TransactionalId(text(""))).await.error_code, INVALID_REQUEST);

    let init = InitProducerIdRequest::default().with_transactional_id(Some(id.clone()));
    let init = init.with_transaction_timeout_ms(600_000);
    site.eventually(async || site.call_in(4, &init).await.producer_epoch, 0).await;
    let producer = site.call_in(4, &init).await.producer_id;
    let empty = describe(&id).await;
    site.check(
        "empty",
        (&*empty.transaction_state, empty.transaction_start_time_ms),
        ("Empty", -1),
    );
    let added =
        AddPartitionsToTxnTopic::default().with_name(topic.clone()).with_partitions(vec![0]);
    let add = AddPartitionsToTxnRequest::default()
        .with_v3_and_below_transactional_id(id.clone())
        .with_v3_and_below_producer_id(producer)
        .with_v3_and_below_producer_epoch(1)
        .with_v3_and_below_topics(vec![added]);
    site.call_in(3, &add).await;
    let written = site.call_in(9, &write_of(topic.clone(), &id, producer)).await;
    assert_eq!(written.responses[0].partition_responses[0].error_code, NONE);
    let open = describe(&id).await;
    let found = (&*open.transaction_state, open.producer_epoch, open.transaction_timeout_ms);
    site.check("open", (found, &open.topics[0].topic), (("Ongoing", 1, 600_000), &topic));

    let own = || ListTransactionsRequest::default().with_producer_id_filters(vec![producer]);
    let matching = |pattern: &str| own().with_transactional_id_pattern(Some(text(pattern)));
    for (request, expected) in [
        (own(), (NONE, 1, 0)),
        (own().with_state_filters(vec![text("Ongoing"), text("ongoing")]), (NONE, 1, 1)),
        (own().with_state_filters(vec![text("Empty")]), (NONE, 0, 0)),
        (own().with_state_filters(vec![text("Other")]), (NONE, 0, 1)),
        (own().with_duration_filter(3_600_000), (NONE, 0, 0)),
        (matching(".*-id"), (NONE, 1, 0)),
        (matching("-id"), (NONE, 0, 0)),
        (matching("("), (INVALID_REGULAR_EXPRESSION, 0, 0)),
    ] {
        let it = site.call(&request).await;
        let found = (it.error_code, it.transaction_states.len(), it.unknown_state_filters.len());
        site.check(request, found, expected);
    }

    let producers = async |index| {
        site.call(&producers_of(topic.clone(), index)).await.topics.remove(0).partitions.remove(0)
    };
    let last_write = async || {
        let it = producers(0).await.active_producers.remove(0);
        (it.producer_epoch, it.last_sequence, it.coordinator_epoch, it.current_txn_start_offset)
    };
    site.check("no partition", producers(1).await.error_code, UNKNOWN_TOPIC_OR_PARTITION);
    site.check("before", last_write().await, (1, 0, -1, 0));
    for (topic, epochs, expected) in [
        (TopicName(site.name("missing")), (1, 0), UNKNOWN_TOPIC_OR_PARTITION),
        (topic.clone(), (0, 0), INVALID_PRODUCER_EPOCH),
        (topic.clone(), (1, 0), NONE),
        (topic.clone(), (1, -1), TRANSACTION_COORDINATOR_FENCED),
    ] {
        let response = site.call(&abort(topic, producer, epochs)).await;
        site.check(epochs, response.markers[0].topics[0].partitions[0].error_code, expected);
    }
    site.check("after", last_write().await, (1, 0, 0, -1));
    site.check("the coordinator", &*describe(&id).await.transaction_state, "Ongoing");
    site.call_in(4, &init).await;
    site.eventually(async || describe(&id).await.transaction_state, text("CompleteAbort")).await;
}

#[tokio::test]
async fn a_hanging_transaction_is_found_and_aborted_at_its_leader() {
    let cluster = cluster(2, 1);
    cluster.append(TOPIC, 0, ["plain"]);
    cluster.begin_transaction().append(TOPIC, 0, ["hanging"]);
    let mut follower = Peer::of(&cluster, 2).await;
    let found = follower.call(&producers_of(topic(), 0), 0).await;
    let producer = &found.topics[0].partitions[0].active_producers[0];
    assert_eq!(producer.current_txn_start_offset, 1);
    let abort = abort(topic(), producer.producer_id, (0, 0));
    let refused = follower.call(&abort, 1).await;
    assert_eq!(refused.markers[0].topics[0].partitions[0].error_code, NOT_LEADER_OR_FOLLOWER);
    Peer::of(&cluster, 1).await.call(&abort, 1).await;
    assert!(cluster.records(TOPIC, 0)[1].aborted);
}
