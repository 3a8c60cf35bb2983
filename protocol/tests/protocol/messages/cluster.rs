use gracchus_protocol::messages::{
    api_versions::*, find_coordinator::*, metadata::*, offset_for_leader_epoch::*,
};
use kafka_protocol::messages as theirs;

use super::*;

#[test]
fn api_versions_requests() {
    let ours = ApiVersionsRequest { software_name: "gracchus", software_version: "1.2" };
    for v in 0..=4 {
        let expected = theirs::ApiVersionsRequest::default()
            .with_client_software_name(text(when(v >= 3, "gracchus", "")))
            .with_client_software_version(text(when(v >= 3, "1.2", "")));
        assert_broker_reads(&ours, v, expected);
    }
}

fn api_versions(ranges: &[ApiRange], tags: &Tags) -> theirs::ApiVersionsResponse {
    theirs::ApiVersionsResponse::default().with_api_keys(each(ranges, |range| {
        theirs::api_versions_response::ApiVersion::default()
            .with_api_key(range.key)
            .with_min_version(*range.versions.start())
            .with_max_version(*range.versions.end())
            .with_unknown_tagged_fields(tags.clone())
    }))
}

#[test]
fn api_versions_responses() {
    let strategy = |_| {
        let range =
            any::<[i16; 3]>().prop_map(|[key, min, max]| ApiRange { key, versions: min..=max });
        (vec(range, 0..5), any_tags())
    };
    at_every_version(0..=4, strategy, |v, (ranges, tags)| {
        let response = api_versions(&ranges, &tags)
            .with_throttle_time_ms(THROTTLE_MS)
            .with_finalized_features_epoch(7)
            .with_unknown_tagged_fields(tags.clone());
        let ours = ApiVersionsResponse::Supported(ranges);
        assert_we_read::<ApiVersionsRequest>(response_frame(&response, v, &tags), v, ours, v >= 2);
    });
}

#[test]
fn a_refused_api_versions_request_is_answered_in_version_0() {
    let ranges = [ApiRange { key: 1, versions: 0..=10 }, ApiRange { key: 18, versions: 0..=2 }];
    let frame = |error, ranges| {
        response_frame(&api_versions(ranges, &Tags::new()).with_error_code(error), 0, &Tags::new())
    };
    for v in 0..=4 {
        let read = |frame| decode_response::<ApiVersionsRequest>(&frame, v).unwrap().response;
        assert_eq!(read(frame(35, &ranges)), ApiVersionsResponse::TooNew { highest: Some(2) });
        assert_eq!(read(frame(35, &[])), ApiVersionsResponse::TooNew { highest: None });
        let cut_off = frame(35, &ranges).slice(..8);
        assert_eq!(read(cut_off), ApiVersionsResponse::TooNew { highest: None });
        assert_eq!(read(frame(42, &[])), ApiVersionsResponse::Failed(ErrorCode::InvalidRequest));
    }
}

#[test]
fn metadata_requests_never_create_topics() {
    use theirs::metadata_request::MetadataRequestTopic;
    let strategy = |_| option::of(vec(any_text(), 0..3));
    at_every_version(4..=13, strategy, |v, names| {
        let topic =
            |name: &String| MetadataRequestTopic::default().with_name(Some(text(name).into()));
        let expected = theirs::MetadataRequest::default()
            .with_topics(names.as_ref().map(|names| each(names, topic)))
            .with_allow_auto_topic_creation(false);
        let topics = names.map(|names| each(&names, |name| name.as_str().into()));
        assert_broker_reads(&MetadataRequest { topics, create_topics: false }, v, expected);
    });
}

fn any_topic_metadata(v: i16) -> impl Strategy<Value = TopicMetadata> {
    let brokers = |present| vec(any::<i32>(), 0..when(present, 3, 1));
    let replicas = (brokers(true), brokers(true), brokers(v >= 5));
    let partition = (any_error(true), any::<i32>(), any_id(true), any_id(v >= 9), replicas)
        .prop_map(|(error, partition, leader, leader_epoch, replicas)| PartitionMetadata {
            error,
            partition,
            leader,
            leader_epoch,
            replicas: replicas.0,
            in_sync_replicas: replicas.1,
            offline_replicas: replicas.2,
        });
    let id = maybe(v >= 10, any::<u128>()).prop_map(|id| id.and_then(TopicId::new));
    (any_error(true), any_text(), id, any::<bool>(), vec(partition, 0..3)).prop_map(
        |(error, name, id, internal, partitions)| TopicMetadata {
            error,
            name: name.into(),
            id,
            internal,
            partitions,
        },
    )
}

#[test]
fn metadata_responses() {
    use theirs::metadata_response as wire;
    let strategy = |v| {
        let cluster = (vec(any_endpoint(), 0..3), option::of(any_text()), any_id(true));
        (cluster, vec(any_topic_metadata(v), 0..3), any_error(v >= 13), any_tags())
    };
    at_every_version(4..=13, strategy, |v, (cluster, topics, error, tags)| {
        let (brokers, cluster_id, controller) = cluster;
        let unreliable_epoch = 5;
        let partition = |p: &PartitionMetadata| {
            wire::MetadataResponsePartition::default()
                .with_error_code(code(p.error))
                .with_partition_index(p.partition)
                .with_leader_id(p.leader.unwrap_or(-1).into())
                .with_leader_epoch(when(v >= 9, p.leader_epoch.unwrap_or(-1), unreliable_epoch))
                .with_replica_nodes(each(&p.replicas, |id| (*id).into()))
                .with_isr_nodes(each(&p.in_sync_replicas, |id| (*id).into()))
                .with_offline_replicas(each(&p.offline_replicas, |id| (*id).into()))
                .with_unknown_tagged_fields(tags.clone())
        };
        let response = theirs::MetadataResponse::default()
            .with_throttle_time_ms(THROTTLE_MS)
            .with_brokers(each(&brokers, |e| {
                wire::MetadataResponseBroker::default()
                    .with_node_id(e.id.into())
                    .with_host(text(&e.host))
                    .with_port(e.port)
                    .with_rack((e.id % 2 == 0).then(|| text("rack")))
                    .with_unknown_tagged_fields(tags.clone())
            }))
            .with_cluster_id(cluster_id.as_deref().map(text))
            .with_controller_id(controller.unwrap_or(-1).into())
            .with_topics(each(&topics, |t| {
                wire::MetadataResponseTopic::default()
                    .with_error_code(code(t.error))
                    .with_name((v < 12 || !t.name.is_empty()).then(|| text(&t.name).into()))
                    .with_topic_id(uuid(t.id))
                    .with_is_internal(t.internal)
                    .with_partitions(each(&t.partitions, partition))
                    .with_unknown_tagged_fields(tags.clone())
            }))
            .with_error_code(code(error))
            .with_unknown_tagged_fields(tags.clone());
        let ours = MetadataResponse { brokers, cluster_id, controller, topics, error };
        assert_we_read::<MetadataRequest>(response_frame(&response, v, &tags), v, ours, v >= 6);
    });
}

#[test]
fn find_coordinator_requests() {
    for v in 0..=6 {
        let expected = theirs::FindCoordinatorRequest::default()
            .with_key(text(when(v < 4, "grøup", "")))
            .with_coordinator_keys(when(v < 4, vec![], vec![text("grøup")]));
        assert_broker_reads(
            &FindCoordinatorRequest { key: "grøup", transactional: false },
            v,
            expected,
        );
    }
}

#[test]
fn find_coordinator_responses() {
    let strategy = |_| (any_endpoint(), any_error(true), option::of(any_text()), any_tags());
    at_every_version(0..=6, strategy, |v, (endpoint, error, message, tags)| {
        let response = theirs::FindCoordinatorResponse::default()
            .with_throttle_time_ms(THROTTLE_MS)
            .with_unknown_tagged_fields(tags.clone());
        let response = if v < 4 {
            response
                .with_error_code(code(error))
                .with_error_message(message.as_deref().map(text))
                .with_node_id(endpoint.id.into())
                .with_host(text(&endpoint.host))
                .with_port(endpoint.port)
        } else {
            let coordinator = theirs::find_coordinator_response::Coordinator::default()
                .with_key(text("group"))
                .with_error_code(code(error))
                .with_error_message(message.as_deref().map(text))
                .with_node_id(endpoint.id.into())
                .with_host(text(&endpoint.host))
                .with_port(endpoint.port)
                .with_unknown_tagged_fields(tags.clone());
            response.with_coordinators(vec![coordinator])
        };
        let (frame, ours) = (response_frame(&response, v, &tags), error.map_or(Ok(endpoint), Err));
        assert_we_read::<FindCoordinatorRequest>(frame, v, ours, v >= 2);
    });
}

#[test]
fn offset_for_leader_epoch_requests() {
    use theirs::offset_for_leader_epoch_request::{OffsetForLeaderPartition, OffsetForLeaderTopic};
    let strategy = |_| {
        let query = (any::<i32>(), any_id(true), any::<i32>()).prop_map(
            |(partition, current_leader_epoch, epoch)| EpochQuery {
                partition,
                current_leader_epoch,
                epoch,
            },
        );
        any_topics(false, query)
    };
    at_every_version(3..=4, strategy, |v, topics| {
        let partition = |q: &EpochQuery| {
            OffsetForLeaderPartition::default()
                .with_partition(q.partition)
                .with_current_leader_epoch(q.current_leader_epoch.unwrap_or(-1))
                .with_leader_epoch(q.epoch)
        };
        let expected = theirs::OffsetForLeaderEpochRequest::default()
            .with_replica_id((-1).into())
            .with_topics(each(&topics, |t| {
                let partitions = each(&t.partitions, partition);
                OffsetForLeaderTopic::default().with_topic(name(t)).with_partitions(partitions)
            }));
        assert_broker_reads(&OffsetForLeaderEpochRequest { topics }, v, expected);
    });
}

#[test]
fn offset_for_leader_epoch_responses() {
    use theirs::offset_for_leader_epoch_response::{EpochEndOffset, OffsetForLeaderTopicResult};
    let strategy = |_| {
        let end = (any_error(true), any::<i32>(), any_id(true), any_offset(true)).prop_map(
            |(error, partition, epoch, end_offset)| EpochEnd {
                error,
                partition,
                epoch,
                end_offset,
            },
        );
        (any_topics(false, end), any_tags())
    };
    at_every_version(3..=4, strategy, |v, (topics, tags)| {
        let partition = |p: &EpochEnd| {
            EpochEndOffset::default()
                .with_error_code(code(p.error))
                .with_partition(p.partition)
                .with_leader_epoch(p.epoch.unwrap_or(-1))
                .with_end_offset(p.end_offset.unwrap_or(-1))
                .with_unknown_tagged_fields(tags.clone())
        };
        let response = theirs::OffsetForLeaderEpochResponse::default()
            .with_throttle_time_ms(THROTTLE_MS)
            .with_topics(each(&topics, |t| {
                OffsetForLeaderTopicResult::default()
                    .with_topic(name(t))
                    .with_partitions(each(&t.partitions, partition))
                    .with_unknown_tagged_fields(tags.clone())
            }))
            .with_unknown_tagged_fields(tags.clone());
        let frame = response_frame(&response, v, &tags);
        assert_we_read::<OffsetForLeaderEpochRequest>(frame, v, topics, true);
    });
}
