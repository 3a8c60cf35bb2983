use gracchus_protocol::messages::fetch::*;
use gracchus_protocol::records::AbortedTransaction;
use kafka_protocol::messages::{fetch_request as request, fetch_response as response};

use super::*;

/// A session, and the id and epoch that stand for it.
fn any_session() -> impl Strategy<Value = (Session, i32, i32)> {
    (any::<i32>(), 1..=i32::MAX, 0..5usize).prop_map(|(id, epoch, kind)| {
        [
            (Session::None, 0, -1),
            (Session::Open { replacing: None }, 0, 0),
            (Session::Open { replacing: Some(id) }, id, 0),
            (Session::Continue { id, epoch }, id, epoch),
            (Session::Close { id }, id, -1),
        ][kind]
    })
}

#[test]
fn requests() {
    let strategy = |v| {
        let size = || 0..=i32::MAX as usize;
        let partition = (any::<i32>(), any_id(true), any::<i64>(), size()).prop_map(
            |(partition, current_leader_epoch, offset, max_bytes)| FetchPartition {
                partition,
                current_leader_epoch,
                offset,
                max_bytes,
            },
        );
        let limits = (0..=i32::MAX, size(), size());
        let topics = (any_topics(v >= 13, partition), any_topics(v >= 13, any::<i32>()));
        (limits, any::<bool>(), any_session(), topics, any_text())
    };
    at_every_version(4..=18, strategy, |v, (limits, read_committed, session, topics, rack)| {
        let ((wait, min_bytes, max_bytes), (session, id, epoch)) = (limits, session);
        let ours = FetchRequest {
            max_wait: Duration::from_millis(wait as u64),
            min_bytes,
            max_bytes,
            read_committed,
            session,
            topics: topics.0,
            forgotten: topics.1,
            rack: &rack,
            by_name: false,
        };
        let partition = |p: &FetchPartition| {
            request::FetchPartition::default()
                .with_partition(p.partition)
                .with_current_leader_epoch(when(v >= 9, p.current_leader_epoch.unwrap_or(-1), -1))
                .with_fetch_offset(p.offset)
                .with_partition_max_bytes(p.max_bytes as i32)
        };
        let topics = each(&ours.topics, |t| {
            request::FetchTopic::default()
                .with_topic(name(t))
                .with_topic_id(uuid(t.id))
                .with_partitions(each(&t.partitions, partition))
        });
        let forgotten = each(&ours.forgotten, |t| {
            request::ForgottenTopic::default()
                .with_topic(name(t))
                .with_topic_id(uuid(t.id))
                .with_partitions(t.partitions.clone())
        });
        let theirs = request::FetchRequest::default()
            .with_replica_id((-1).into())
            .with_max_wait_ms(wait)
            .with_min_bytes(min_bytes as i32)
            .with_max_bytes(max_bytes as i32)
            .with_isolation_level(read_committed.into())
            .with_session_id(when(v >= 7, id, 0))
            .with_session_epoch(when(v >= 7, epoch, -1))
            .with_topics(topics)
            .with_forgotten_topics_data(when(v >= 7, forgotten, Vec::new()))
            .with_rack_id(text(when(v >= 11, &rack, "")));
        assert_broker_reads(&ours, v, theirs);
    });
}

#[test]
fn limits_beyond_32_bits_saturate() {
    let ours =
        FetchRequest { max_wait: Duration::MAX, max_bytes: usize::MAX, ..Default::default() };
    let theirs =
        request::FetchRequest::default().with_max_wait_ms(i32::MAX).with_max_bytes(i32::MAX);
    assert_broker_reads(&ours, 12, theirs);
}

#[test]
fn topic_ids_are_used_only_if_every_topic_has_one() {
    fn topic<P>(id: u128) -> Vec<Topic<P>> {
        vec![Topic { name: "t".into(), id: TopicId::new(id), partitions: Vec::new() }]
    }
    let versions = |fetched, forgotten, by_name| {
        let (topics, forgotten) = (topic(fetched), topic(forgotten));
        FetchRequest { topics, forgotten, by_name, ..Default::default() }.versions()
    };
    assert_eq!(versions(1, 2, false), 4..=18);
    assert_eq!(versions(0, 2, false), 4..=12);
    assert_eq!(versions(1, 0, false), 4..=12);
    assert_eq!(versions(1, 2, true), 4..=12);
}

fn any_partition(v: i16) -> impl Strategy<Value = FetchedPartition> {
    let aborted = any::<(i64, i64)>()
        .prop_map(|(producer_id, first_offset)| AbortedTransaction { producer_id, first_offset });
    let hint = (0..9, 0..9).prop_map(|(leader, epoch)| LeaderHint { leader, epoch });
    let offsets = (any_offset(true), any_offset(true), any_offset(v >= 5));
    let replicas = (any_id(v >= 11), maybe(v >= 12, hint));
    (any::<i32>(), any_error(true), offsets, vec(aborted, 0..3), replicas, any_bytes()).prop_map(
        |(partition, error, offsets, aborted, replicas, records)| FetchedPartition {
            partition,
            error,
            high_watermark: offsets.0,
            last_stable_offset: offsets.1,
            log_start_offset: offsets.2,
            aborted,
            preferred_replica: replicas.0,
            records,
            leader_hint: replicas.1,
        },
    )
}

fn their_partition(p: &FetchedPartition, v: i16, tags: &Tags) -> response::PartitionData {
    let aborted = each(&p.aborted, |a| {
        response::AbortedTransaction::default()
            .with_producer_id(a.producer_id.into())
            .with_first_offset(a.first_offset)
            .with_unknown_tagged_fields(tags.clone())
    });
    let empty_is_null = p.partition % 2 == 0;
    let mut theirs = response::PartitionData::default()
        .with_partition_index(p.partition)
        .with_error_code(code(p.error))
        .with_high_watermark(p.high_watermark.unwrap_or(-1))
        .with_last_stable_offset(p.last_stable_offset.unwrap_or(-1))
        .with_log_start_offset(p.log_start_offset.unwrap_or(-1))
        .with_aborted_transactions(Some(aborted).filter(|a| !(a.is_empty() && empty_is_null)))
        .with_preferred_read_replica(p.preferred_replica.unwrap_or(-1).into())
        .with_records(Some(p.records.clone()).filter(|r| !(r.is_empty() && empty_is_null)))
        .with_unknown_tagged_fields(tags.clone());
    if let Some(hint) = p.leader_hint {
        theirs.current_leader.leader_id = hint.leader.into();
        theirs.current_leader.leader_epoch = hint.epoch;
        theirs.current_leader.unknown_tagged_fields = tags.clone();
    }
    if v >= 12 && p.partition % 3 == 0 {
        theirs.diverging_epoch.epoch = 3;
        theirs.snapshot_id.end_offset = 4;
    }
    theirs
}

#[test]
fn responses() {
    let strategy = |v| {
        let endpoints = vec(any_endpoint(), 0..when(v >= 16, 3, 1));
        let topics = any_topics(v >= 13, any_partition(v));
        (any_error(v >= 7), maybe(v >= 7, 1..=i32::MAX), topics, endpoints, any_tags())
    };
    at_every_version(4..=18, strategy, |v, (error, session_id, topics, endpoints, tags)| {
        let theirs = response::FetchResponse::default()
            .with_throttle_time_ms(THROTTLE_MS)
            .with_error_code(code(error))
            .with_session_id(session_id.unwrap_or(0))
            .with_responses(each(&topics, |t| {
                response::FetchableTopicResponse::default()
                    .with_topic(name(t))
                    .with_topic_id(uuid(t.id))
                    .with_partitions(each(&t.partitions, |p| their_partition(p, v, &tags)))
                    .with_unknown_tagged_fields(tags.clone())
            }))
            .with_node_endpoints(each(&endpoints, |e| {
                response::NodeEndpoint::default()
                    .with_node_id(e.id.into())
                    .with_host(text(&e.host))
                    .with_port(e.port)
                    .with_rack(e.rack.as_deref().map(text))
                    .with_unknown_tagged_fields(tags.clone())
            }))
            .with_unknown_tagged_fields(tags.clone());
        let ours = FetchResponse { error, session_id, topics, endpoints };
        assert_we_read::<FetchRequest>(response_frame(&theirs, v, &tags), v, ours, v >= 8);
    });
}

#[test]
fn records_are_a_slice_of_the_frame() {
    let partition = response::PartitionData::default().with_records(Some("records".into()));
    let topic = response::FetchableTopicResponse::default().with_partitions(vec![partition]);
    let theirs = response::FetchResponse::default().with_responses(vec![topic]);
    let frame = response_frame(&theirs, 18, &Tags::new());
    let ours = decode_response::<FetchRequest>(&frame, 18).unwrap().response;
    let records = &ours.topics[0].partitions[0].records;
    assert_eq!(records, "records");
    assert!(frame.as_ptr_range().contains(&records.as_ptr()));
}

#[test]
fn the_first_batch_is_found_in_any_head_that_holds_its_header() {
    use kafka_protocol::messages::fetch_response::{FetchableTopicResponse, PartitionData};
    let mut batch = vec![0; 5000];
    batch[..8].copy_from_slice(&40i64.to_be_bytes());
    batch[8..12].copy_from_slice(&4988i32.to_be_bytes());
    let (magic_at, last_offset_delta_at) = (16, 26);
    (batch[magic_at], batch[last_offset_delta_at]) = (2, 9);
    for version in 4..=18 {
        let (topic, topic_id) = when(version >= 13, ("", TopicId::new(7)), ("orders", None));
        let partition = |index, records: &[u8]| {
            let records = Some(Bytes::copy_from_slice(records));
            PartitionData::default().with_partition_index(index).with_records(records)
        };
        let answer = FetchableTopicResponse::default()
            .with_topic(text(topic).into())
            .with_topic_id(uuid(topic_id))
            .with_partitions(vec![partition(0, &[]), partition(1, &batch), partition(2, &[])]);
        let response =
            kafka_protocol::messages::FetchResponse::default().with_responses(vec![answer]);
        let frame = response_frame(&response, version, &Tags::new());

        let extent = gracchus_protocol::records::BatchExtent { bytes: 5000, next_offset: 50 };
        let expected = FirstBatch { topic: topic.into(), topic_id, partition: 1, extent };
        for len in 0..=frame.len() {
            match FirstBatch::find(&frame.slice(..len), version) {
                Some(found) => assert_eq!(found, expected, "version {version}, {len} bytes"),
                None => assert!(len < 200, "version {version}, {len} bytes"),
            }
        }
    }
}
