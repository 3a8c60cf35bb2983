use gracchus_protocol::messages::admin::configs::*;
use gracchus_protocol::messages::admin::groups::*;
use gracchus_protocol::messages::admin::topics::*;
use gracchus_protocol::messages::admin::{Outcome, Refusal};
use kafka_protocol::messages as theirs;

use super::*;

const TIMEOUT: Duration = Duration::from_secs(3);
const REFUSED: ErrorCode = ErrorCode::PolicyViolation;

/// One of their structures, with defaults for the fields that are not named.
macro_rules! make {
    ($($path:ident)::+ { $($field:ident: $value:expr),* $(,)? }) => {{
        let mut made = theirs::$($path)::+::default();
        $(made.$field = $value;)*
        made
    }};
}

/// At every version, they read the whole request, and we read their response.
fn check<R, T>(
    request: R,
    is_as_sent: impl Fn(T) -> bool,
    exchange: impl Fn(i16) -> (T::Response, R::Response),
) where
    R: Request<Response: Debug + PartialEq>,
    T: kafka_protocol::protocol::Request,
{
    for version in request.versions() {
        let mut frame = Bytes::from(encode_request(&request, version, 1, "c").unwrap()).slice(4..);
        RequestHeader::decode(&mut frame, T::header_version(version)).unwrap();
        assert!(is_as_sent(T::decode(&mut frame, version).unwrap()), "version {version}");
        assert!(frame.is_empty(), "version {version}");
        let (response, expected) = exchange(version);
        let frame = response_frame(&response, version, &Tags::new());
        assert_we_read::<R>(frame, version, expected, false);
    }
}

fn why(present: bool) -> Option<StrBytes> {
    present.then(|| text("why"))
}

fn refused<T>(with_message: bool) -> Outcome<T> {
    Err(Refusal { code: REFUSED, message: with_message.then(|| "why".into()) })
}

#[test]
fn topics() {
    let configs = &BTreeMap::from([("k".into(), "v".into())]);
    check(
        CreateTopic {
            name: "t",
            partitions: Some(3),
            replication: Some(2),
            configs,
            timeout: TIMEOUT,
        },
        |sent: theirs::CreateTopicsRequest| {
            let topic = &sent.topics[0];
            (topic.num_partitions, topic.replication_factor, topic.configs.len()) == (3, 2, 1)
        },
        |_| {
            let result = make!(create_topics_response::CreatableTopicResult {
                error_code: REFUSED.code(),
                error_message: why(true)
            });
            (make!(CreateTopicsResponse { topics: vec![result] }), refused(true))
        },
    );
    check(
        DeleteTopic { name: "t", timeout: TIMEOUT },
        |sent: theirs::DeleteTopicsRequest| sent.topic_names[0].0 == text("t"),
        |v| {
            let result = make!(delete_topics_response::DeletableTopicResult {
                error_code: REFUSED.code(),
                error_message: why(v >= 5)
            });
            (make!(DeleteTopicsResponse { responses: vec![result] }), refused(v >= 5))
        },
    );
    check(
        CreatePartitions { topic: "t", total: 5, timeout: TIMEOUT },
        |sent: theirs::CreatePartitionsRequest| sent.topics[0].count == 5 && !sent.validate_only,
        |_| (make!(CreatePartitionsResponse { results: vec![Default::default()] }), Ok(())),
    );
    check(
        DeleteRecords { topic: "t", partition: 1, before: 9, timeout: TIMEOUT },
        |sent: theirs::DeleteRecordsRequest| sent.topics[0].partitions[0].offset == 9,
        |_| {
            let result =
                make!(delete_records_response::DeleteRecordsPartitionResult { low_watermark: 9 });
            let topic = make!(delete_records_response::DeleteRecordsTopicResult {
                partitions: vec![result]
            });
            (make!(DeleteRecordsResponse { topics: vec![topic] }), Ok(9))
        },
    );
}

#[test]
fn configs_never_hold_a_sensitive_value() {
    check(
        DescribeConfigs(Resource::Broker(7)),
        |sent: theirs::DescribeConfigsRequest| sent.resources[0].resource_name == text("7"),
        |_| {
            let secret = make!(describe_configs_response::DescribeConfigsResourceResult {
                value: why(true),
                config_source: 2,
                is_sensitive: true
            });
            let result =
                make!(describe_configs_response::DescribeConfigsResult { configs: vec![secret] });
            let config = Config {
                name: "".into(),
                value: None,
                read_only: false,
                source: 2,
                sensitive: true,
            };
            (make!(DescribeConfigsResponse { results: vec![result] }), Ok(vec![config]))
        },
    );
    check(
        AlterConfigs {
            resource: Resource::Topic("t"),
            changes: &BTreeMap::from([("k".into(), None)]),
        },
        |sent: theirs::IncrementalAlterConfigsRequest| {
            sent.resources[0].configs[0].config_operation == 1
        },
        |_| {
            (make!(IncrementalAlterConfigsResponse { responses: vec![Default::default()] }), Ok(()))
        },
    );
}

fn group_of_one() -> Outcome<Group> {
    let (id, client_id, host) = ("".into(), "".into(), "h".into());
    let member = Member { id, instance_id: None, client_id, host, assignment: vec![] };
    Ok(Group { state: "".into(), assignor: "".into(), members: vec![member] })
}

#[test]
fn groups() {
    check(
        ListGroups,
        |sent: theirs::ListGroupsRequest| sent == Default::default(),
        |_| {
            (
                make!(ListGroupsResponse { groups: vec![Default::default(); 2] }),
                Ok(vec!["".into(); 2]),
            )
        },
    );
    check(
        DescribeClassicGroup("g"),
        |sent: theirs::DescribeGroupsRequest| sent.groups[0].0 == text("g"),
        |_| {
            let member =
                make!(describe_groups_response::DescribedGroupMember { client_host: text("h") });
            let group = make!(describe_groups_response::DescribedGroup { members: vec![member] });
            (make!(DescribeGroupsResponse { groups: vec![group] }), group_of_one())
        },
    );
    check(
        DescribeConsumerGroup("g"),
        |sent: theirs::ConsumerGroupDescribeRequest| sent.group_ids[0].0 == text("g"),
        |_| {
            let member = make!(consumer_group_describe_response::Member { client_host: text("h") });
            let group =
                make!(consumer_group_describe_response::DescribedGroup { members: vec![member] });
            (make!(ConsumerGroupDescribeResponse { groups: vec![group] }), group_of_one())
        },
    );
    check(
        DeleteGroup("g"),
        |sent: theirs::DeleteGroupsRequest| sent.groups_names[0].0 == text("g"),
        |_| (make!(DeleteGroupsResponse { results: vec![Default::default()] }), Ok(())),
    );
    check(
        DeleteOffset { group: "g", topic: "t", partition: 4 },
        |sent: theirs::OffsetDeleteRequest| sent.topics[0].partitions[0].partition_index == 4,
        |_| (make!(OffsetDeleteResponse { error_code: REFUSED.code() }), refused(false)),
    );
}
