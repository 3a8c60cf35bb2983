//! What declared messages do beyond writing and reading their fields.

use gracchus_protocol::messages::admin::*;
use gracchus_protocol::messages::api_versions::*;
use gracchus_protocol::messages::classic_group::*;
use gracchus_protocol::messages::consumer_group_heartbeat::*;
use gracchus_protocol::messages::find_coordinator::*;
use gracchus_protocol::messages::metadata::*;
use gracchus_protocol::messages::sasl::*;
use gracchus_protocol::messages::transactions::*;
use gracchus_protocol::{Qualified, Secret};
use kafka_protocol::messages as theirs;

use super::*;

fn read<R: Request>(response: &(impl Encodable + HeaderVersion), version: i16) -> R::Response {
    let tags = Tags::from([(77, Bytes::from_static(b"of a later version"))]);
    decode_response::<R>(&response_frame(response, version, &tags), version).unwrap().response
}

#[test]
fn a_feature_level_comes_from_a_tagged_field() {
    let name = "transaction.version".to_owned();
    let feature = FinalizedFeature { name, max_version_level: 2, min_version_level: 1 };
    let ours = ApiVersionsResponse {
        api_keys: vec![ApiRange { key: 1, min_version: 2, max_version: 3 }],
        finalized_features: vec![feature],
        ..Default::default()
    };
    for version in 3..=4 {
        declared::assert_same::<_, theirs::ApiVersionsResponse>(&ours, version, true);
    }
    assert_eq!((ours.feature_level("transaction.version"), ours.feature_level("other")), (2, 0));
}

#[test]
fn a_refused_api_versions_request_is_answered_in_version_0() {
    let own = theirs::api_versions_response::ApiVersion::default().with_api_key(18);
    let refusal = theirs::ApiVersionsResponse::default().with_error_code(35);
    let frame =
        response_frame(&refusal.with_api_keys(vec![own.with_max_version(2)]), 0, &Tags::new());
    for version in 0..=4 {
        let read = |frame| decode_response::<ApiVersionsRequest>(&frame, version).unwrap().response;
        let (whole, cut_off) = (read(frame.clone()), read(frame.slice(..8)));
        assert_eq!([whole.error, cut_off.error], [Some(ErrorCode::UnsupportedVersion); 2]);
        assert_eq!(whole.api_keys, [ApiRange { key: 18, min_version: 0, max_version: 2 }]);
        assert_eq!(cut_off.api_keys, []);
    }
}

#[test]
fn a_throttle_counts_only_where_the_broker_has_not_waited_already() {
    let response = theirs::HeartbeatResponse::default().with_throttle_time_ms(THROTTLE_MS);
    for version in 0..=4 {
        let frame = response_frame(&response, version, &Tags::new());
        assert_we_read::<HeartbeatRequest>(frame, version, Default::default(), version >= 2);
    }
}

#[test]
fn leader_epochs_count_from_metadata_9_on() {
    use theirs::metadata_response::{MetadataResponsePartition, MetadataResponseTopic};
    let partition = MetadataResponsePartition::default().with_leader_epoch(5);
    let topic = MetadataResponseTopic::default().with_partitions(vec![partition]);
    let response = theirs::MetadataResponse::default().with_topics(vec![topic]);
    for version in 7..=13 {
        let epoch =
            read::<MetadataRequest>(&response, version).topics[0].partitions[0].leader_epoch;
        assert_eq!(epoch, (version >= 9).then_some(5));
    }
    assert!(!MetadataRequest::of(["t".into()]).allow_auto_topic_creation);
}

#[test]
fn an_old_broker_finds_only_the_first_coordinator() {
    let request = FindCoordinatorRequest::new(GROUP, vec!["a".into(), "b".into()]);
    let old = theirs::FindCoordinatorResponse::default().with_node_id(7.into());
    let found = request.answers(read::<FindCoordinatorRequest>(&old, 3));
    assert_eq!(each(&found, |found| (found.key.clone(), found.node_id)), [("a".into(), 7)]);
}

#[test]
fn versions_that_would_drop_a_part_of_a_request_are_ruled_out() {
    let instance_id = || Some("static".to_owned());
    let join = JoinGroupRequest { instance_id: instance_id(), ..Default::default() };
    let sync = SyncGroupRequest { instance_id: instance_id(), ..Default::default() };
    let beat = HeartbeatRequest { instance_id: instance_id(), ..Default::default() };
    assert_eq!([join.versions(), sync.versions(), beat.versions()], [5..=9, 3..=5, 3..=4]);
    let topic_regex = Some(".*".to_owned());
    let by_pattern = ConsumerGroupHeartbeatRequest { topic_regex, ..Default::default() };
    assert_eq!(by_pattern.versions(), 1..=1);
    assert_eq!(FindCoordinatorRequest::new(TRANSACTION, vec![]).versions(), 1..=6);
    let with_defaults =
        CreateTopicsRequest { topics: vec![Default::default()], ..Default::default() };
    assert_eq!(with_defaults.versions(), 4..=7);

    let of_member = TxnOffsetCommitRequest { generation: Some(1), ..Default::default() };
    let by_name = TxnOffsetCommitRequest { topics: vec![Default::default()], ..of_member.clone() };
    let under = |request: &TxnOffsetCommitRequest, kip_890| {
        Qualified::within(request.clone(), versions_of_protocol(kip_890)).versions()
    };
    assert_eq!([under(&of_member, false), under(&of_member, true)], [3..=4, 5..=6]);
    assert_eq!(under(&by_name, true), 5..=5);
}

#[test]
fn partitions_are_grouped_by_topic_id_and_back() {
    let ids = [(1, 0), (1, 4), (2, 3)].map(|(id, number)| (TopicId::new(id).unwrap(), number));
    let topic_partitions = TopicPartitions::group(&ids.into());
    assert_eq!(each(&topic_partitions, |topic| topic.partitions.clone()), [vec![0, 4], vec![3]]);
    assert_eq!(Assignment { topic_partitions }.partition_ids(), Some(ids.into()));
    assert_eq!(Assignment { topic_partitions: vec![Default::default()] }.partition_ids(), None);
}

#[test]
fn a_session_that_has_run_out_already_is_not_an_endless_one() {
    let lifetime = |session_lifetime_ms| {
        SaslAuthenticateResponse { session_lifetime_ms, ..Default::default() }.session_lifetime()
    };
    let expected = [Some(Duration::ZERO), None, Some(Duration::from_millis(3))];
    assert_eq!([-3, 0, 3].map(lifetime), expected);
}

#[test]
fn debug_shows_no_secret() {
    let login = SaslAuthenticateRequest { auth_bytes: Secret(Bytes::from_static(b"hunter2")) };
    let config = AlterableConfig { value: Secret(Some("hunter2".into())), ..Default::default() };
    assert!(!format!("{login:?} {config:?}").contains("hunter2"));
}
