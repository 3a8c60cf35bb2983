use gracchus_protocol::messages::{Member, list_offsets::*, offset_commit::*, offset_fetch::*};
use kafka_protocol::messages as theirs;

use super::*;

#[test]
fn list_offsets_requests() {
    use theirs::list_offsets_request::{ListOffsetsPartition, ListOffsetsTopic};
    let strategy = |v| {
        let target = prop_oneof![
            Just(OffsetTarget::Earliest),
            Just(OffsetTarget::Latest),
            prop_oneof![-6..2i64, any::<i64>()].prop_map(OffsetTarget::Timestamp)
        ];
        let query = (any::<i32>(), any_id(true), target).prop_map(|(partition, epoch, target)| {
            OffsetQuery { partition, current_leader_epoch: epoch, target }
        });
        (any::<bool>().prop_map(move |on| on && v >= 2), any_topics(false, query), 0..=i32::MAX)
    };
    at_every_version(1..=10, strategy, |v, (read_committed, topics, millis)| {
        let partition = |q: &OffsetQuery| {
            ListOffsetsPartition::default()
                .with_partition_index(q.partition)
                .with_current_leader_epoch(when(v >= 4, q.current_leader_epoch.unwrap_or(-1), -1))
                .with_timestamp(match q.target {
                    OffsetTarget::Earliest => -2,
                    OffsetTarget::MaxTimestamp => -3,
                    OffsetTarget::EarliestLocal => -4,
                    OffsetTarget::LatestTiered => -5,
                    OffsetTarget::EarliestPendingUpload => -6,
                    OffsetTarget::Latest => -1,
                    OffsetTarget::Timestamp(..0) => 0,
                    OffsetTarget::Timestamp(millis) => millis,
                })
        };
        let expected = theirs::ListOffsetsRequest::default()
            .with_replica_id((-1).into())
            .with_isolation_level(read_committed.into())
            .with_timeout_ms(when(v >= 10, millis, 0))
            .with_topics(each(&topics, |t| {
                let partitions = each(&t.partitions, partition);
                ListOffsetsTopic::default().with_name(name(t)).with_partitions(partitions)
            }));
        let timeout = Duration::from_millis(millis as u64);
        assert_broker_reads(&ListOffsetsRequest { read_committed, topics, timeout }, v, expected);
    });
}

#[test]
fn list_offsets_responses() {
    use theirs::list_offsets_response::{ListOffsetsPartitionResponse, ListOffsetsTopicResponse};
    let strategy = |v| {
        let fields =
            (any::<i32>(), any_error(true), any_offset(true), any_offset(true), any_id(v >= 4));
        let listed = fields.prop_map(|(partition, error, timestamp, offset, leader_epoch)| {
            ListedOffset { partition, error, timestamp, offset, leader_epoch }
        });
        (any_topics(false, listed), any_tags())
    };
    at_every_version(1..=10, strategy, |v, (topics, tags)| {
        let partition = |p: &ListedOffset| {
            ListOffsetsPartitionResponse::default()
                .with_partition_index(p.partition)
                .with_error_code(code(p.error))
                .with_timestamp(p.timestamp.unwrap_or(-1))
                .with_offset(p.offset.unwrap_or(-1))
                .with_leader_epoch(p.leader_epoch.unwrap_or(-1))
                .with_unknown_tagged_fields(tags.clone())
        };
        let response = theirs::ListOffsetsResponse::default()
            .with_throttle_time_ms(THROTTLE_MS)
            .with_topics(each(&topics, |t| {
                ListOffsetsTopicResponse::default()
                    .with_name(name(t))
                    .with_partitions(each(&t.partitions, partition))
                    .with_unknown_tagged_fields(tags.clone())
            }))
            .with_unknown_tagged_fields(tags.clone());
        assert_we_read::<ListOffsetsRequest>(
            response_frame(&response, v, &tags),
            v,
            topics,
            v >= 3,
        );
    });
}

#[test]
fn offset_commit_requests() {
    use theirs::offset_commit_request::{OffsetCommitRequestPartition, OffsetCommitRequestTopic};
    let strategy = |v| {
        let metadata = prop::sample::select(vec!["", "chëckpoint"]);
        let commit = (any::<i32>(), any::<i64>(), any_id(true), metadata).prop_map(
            |(partition, offset, leader_epoch, metadata)| PartitionCommit {
                partition,
                offset,
                leader_epoch,
                metadata,
            },
        );
        let member = option::of((any_text(), maybe(v >= 7, any_text()), 0..=i32::MAX));
        (any_text(), member, any_topics(false, commit))
    };
    at_every_version(2..=9, strategy, |v, (group, member, topics)| {
        let partition = |c: &PartitionCommit| {
            OffsetCommitRequestPartition::default()
                .with_partition_index(c.partition)
                .with_committed_offset(c.offset)
                .with_committed_leader_epoch(when(v >= 6, c.leader_epoch.unwrap_or(-1), -1))
                .with_committed_metadata(Some(text(c.metadata)))
        };
        let (id, instance, generation) = member.clone().unwrap_or((String::new(), None, -1));
        let expected = theirs::OffsetCommitRequest::default()
            .with_group_id(text(&group).into())
            .with_generation_id_or_member_epoch(generation)
            .with_member_id(text(&id))
            .with_group_instance_id(instance.as_deref().map(text))
            .with_retention_time_ms(-1)
            .with_topics(each(&topics, |t| {
                let partitions = each(&t.partitions, partition);
                OffsetCommitRequestTopic::default().with_name(name(t)).with_partitions(partitions)
            }));
        let member =
            member.map(|_| Member { id: &id, instance_id: instance.as_deref(), generation });
        assert_broker_reads(&OffsetCommitRequest { group: &group, member, topics }, v, expected);
    });
}

#[test]
fn offset_commit_responses() {
    use theirs::offset_commit_response::{
        OffsetCommitResponsePartition, OffsetCommitResponseTopic,
    };
    let strategy = |v| {
        let outcome = (any::<i32>(), any_error(true))
            .prop_map(|(partition, error)| CommitOutcome { partition, error });
        (any_topics(v >= 10, outcome), any_tags())
    };
    at_every_version(2..=10, strategy, |v, (topics, tags)| {
        let partition = |p: &CommitOutcome| {
            OffsetCommitResponsePartition::default()
                .with_partition_index(p.partition)
                .with_error_code(code(p.error))
                .with_unknown_tagged_fields(tags.clone())
        };
        let response = theirs::OffsetCommitResponse::default()
            .with_throttle_time_ms(THROTTLE_MS)
            .with_topics(each(&topics, |t| {
                OffsetCommitResponseTopic::default()
                    .with_name(name(t))
                    .with_topic_id(uuid(t.id))
                    .with_partitions(each(&t.partitions, partition))
                    .with_unknown_tagged_fields(tags.clone())
            }))
            .with_unknown_tagged_fields(tags.clone());
        let frame = response_frame(&response, v, &tags);
        assert_we_read::<OffsetCommitRequest>(frame, v, topics, v >= 4);
    });
}

#[test]
fn offset_fetch_requests() {
    use theirs::offset_fetch_request::{
        OffsetFetchRequestGroup, OffsetFetchRequestTopic, OffsetFetchRequestTopics,
    };
    let strategy = |_| (any_text(), any_topics(false, any::<i32>()), any::<[bool; 2]>());
    at_every_version(1..=9, strategy, |v, (group, topics, [ask_for_all, require_stable])| {
        let topics = Some(topics).filter(|_| !(ask_for_all && v >= 2));
        let mut expected =
            theirs::OffsetFetchRequest::default().with_require_stable(v >= 7 && require_stable);
        if v < 8 {
            let topic = |t: &Topic<i32>| {
                let topic = OffsetFetchRequestTopic::default().with_name(name(t));
                topic.with_partition_indexes(t.partitions.clone())
            };
            expected.group_id = text(&group).into();
            expected.topics = topics.as_ref().map(|topics| each(topics, topic));
        } else {
            let topic = |t: &Topic<i32>| {
                let topic = OffsetFetchRequestTopics::default().with_name(name(t));
                topic.with_partition_indexes(t.partitions.clone())
            };
            let group = OffsetFetchRequestGroup::default()
                .with_group_id(text(&group).into())
                .with_member_id(None)
                .with_member_epoch(-1)
                .with_topics(topics.as_ref().map(|topics| each(topics, topic)));
            expected.groups = vec![group];
        }
        assert_broker_reads(
            &OffsetFetchRequest { group: &group, topics, require_stable },
            v,
            expected,
        );
    });
}

#[test]
fn offset_fetch_responses() {
    use theirs::offset_fetch_response as wire;
    let strategy = |v| {
        let fields = (any::<i32>(), any_offset(true), any_id(v >= 5), any_text(), any_error(true));
        let fetched = fields.prop_map(|(partition, offset, leader_epoch, metadata, error)| {
            FetchedOffset { partition, offset, leader_epoch, metadata, error }
        });
        (any_topics(v >= 10, fetched), any_error(v >= 2), any_tags())
    };
    at_every_version(1..=10, strategy, |v, (topics, error, tags)| {
        // Versions from 8 on have the same fields under other type names.
        macro_rules! their_topics {
            ($topic:ident, $partition:ident) => {
                each(&topics, |t| {
                    let partitions = each(&t.partitions, |p| {
                        let is_null = p.metadata.is_empty() && p.partition % 2 == 0;
                        wire::$partition::default()
                            .with_partition_index(p.partition)
                            .with_committed_offset(p.offset.unwrap_or(-1))
                            .with_committed_leader_epoch(p.leader_epoch.unwrap_or(-1))
                            .with_metadata((!is_null).then(|| text(&p.metadata)))
                            .with_error_code(code(p.error))
                            .with_unknown_tagged_fields(tags.clone())
                    });
                    wire::$topic::default()
                        .with_name(name(t))
                        .with_partitions(partitions)
                        .with_unknown_tagged_fields(tags.clone())
                })
            };
        }
        let mut response = theirs::OffsetFetchResponse::default()
            .with_throttle_time_ms(THROTTLE_MS)
            .with_unknown_tagged_fields(tags.clone());
        if v < 8 {
            response.topics = their_topics!(OffsetFetchResponseTopic, OffsetFetchResponsePartition);
            response.error_code = code(error);
        } else {
            let named = their_topics!(OffsetFetchResponseTopics, OffsetFetchResponsePartitions);
            let with_ids = named.into_iter().zip(&topics);
            let topics =
                with_ids.map(|(theirs, ours)| theirs.with_topic_id(uuid(ours.id))).collect();
            let group = wire::OffsetFetchResponseGroup::default()
                .with_group_id(text("group").into())
                .with_topics(topics)
                .with_error_code(code(error))
                .with_unknown_tagged_fields(tags.clone());
            response.groups = vec![group];
        }
        let ours = OffsetFetchResponse { topics, error };
        assert_we_read::<OffsetFetchRequest>(response_frame(&response, v, &tags), v, ours, v >= 4);
    });
}

#[test]
fn versions_that_would_change_a_requests_meaning_are_ruled_out() {
    let list = ListOffsetsRequest { read_committed: true, topics: vec![], timeout: Duration::ZERO };
    assert_eq!(list.versions(), 2..=10);
    let member = Some(Member { id: "m", instance_id: Some("static"), generation: 1 });
    assert_eq!(OffsetCommitRequest { group: "g", member, topics: vec![] }.versions(), 7..=10);
    assert_eq!(
        OffsetFetchRequest { require_stable: true, group: "g", topics: None }.versions(),
        2..=9
    );
    let topic = |id| Topic { name: "t".into(), id: TopicId::new(id), partitions: vec![0] };
    let one_lacks_an_id = Some(vec![topic(7), topic(0)]);
    assert_eq!(
        OffsetFetchRequest { require_stable: true, group: "g", topics: one_lacks_an_id }.versions(),
        1..=9
    );
}

/// `kafka-protocol` cannot read these requests. So the topic has a name that spells its id, and
/// version 10 must be version 9 without the length before that name.
#[test]
fn version_10_has_a_topics_id_in_place_of_its_name() {
    const NAME: &str = "sixteen-letters!";
    fn topics<P>(partition: P) -> Vec<Topic<P>> {
        let id = TopicId::new(u128::from_be_bytes(NAME.as_bytes().try_into().unwrap()));
        vec![Topic { name: NAME.into(), id, partitions: vec![partition] }]
    }
    fn check(request: impl Request) {
        assert!(request.versions().contains(&10));
        let after_version =
            |version| encode_request(&request, version, 1, "c").unwrap().split_off(8);
        let mut expected = after_version(9);
        let name_at = expected.windows(NAME.len()).position(|at| at == NAME.as_bytes()).unwrap();
        expected.remove(name_at - 1);
        assert_eq!(after_version(10), expected);
    }
    let commit = PartitionCommit { partition: 3, offset: 7, leader_epoch: Some(1), metadata: "m" };
    check(OffsetCommitRequest { group: "g", member: None, topics: topics(commit) });
    check(OffsetFetchRequest { require_stable: true, group: "g", topics: Some(topics(3)) });
}
