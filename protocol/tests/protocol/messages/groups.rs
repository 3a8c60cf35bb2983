use gracchus_protocol::messages::{Member, classic_group::*, consumer_group_heartbeat::*};
use kafka_protocol::messages as theirs;
use proptest::collection::btree_set;

use super::*;

#[derive(Debug)]
struct Sender {
    group: String,
    id: String,
    instance_id: Option<String>,
    generation: i32,
}

impl Sender {
    fn member(&self) -> Member<'_> {
        Member {
            id: &self.id,
            instance_id: self.instance_id.as_deref(),
            generation: self.generation,
        }
    }

    fn their_instance_id(&self) -> Option<StrBytes> {
        self.instance_id.as_deref().map(text)
    }
}

fn any_sender(may_be_static: bool) -> impl Strategy<Value = Sender> {
    (any_text(), any_text(), maybe(may_be_static, any_text()), any::<i32>()).prop_map(
        |(group, id, instance_id, generation)| Sender { group, id, instance_id, generation },
    )
}

/// Each topic has a partition at least.
fn any_partition_ids() -> impl Strategy<Value = BTreeMap<u128, Vec<i32>>> {
    btree_map(1..=u128::MAX, btree_set(any::<i32>(), 1..4).prop_map(Vec::from_iter), 0..3)
}

fn partition_ids(topics: &BTreeMap<u128, Vec<i32>>) -> PartitionIds {
    let id = |id: &u128| TopicId::new(*id).unwrap();
    topics.iter().flat_map(|(topic, numbers)| each(numbers, |n| (id(topic), *n))).collect()
}

fn duration(millis: i32) -> Duration {
    Duration::from_millis(millis as u64)
}

#[test]
fn join_group_requests() {
    use theirs::join_group_request::JoinGroupRequestProtocol;
    let strategy =
        |v| (any_sender(v >= 5), 0..=i32::MAX, 0..=i32::MAX, vec((any_text(), any_bytes()), 0..3));
    at_every_version(1..=9, strategy, |v, (sender, session, rebalance, assignors)| {
        let expected = theirs::JoinGroupRequest::default()
            .with_group_id(text(&sender.group).into())
            .with_session_timeout_ms(session)
            .with_rebalance_timeout_ms(rebalance)
            .with_member_id(text(&sender.id))
            .with_group_instance_id(sender.their_instance_id())
            .with_protocol_type(text("consumer"))
            .with_protocols(each(&assignors, |(name, bytes)| {
                JoinGroupRequestProtocol::default()
                    .with_name(text(name))
                    .with_metadata(bytes.clone())
            }));
        let request = JoinGroupRequest {
            group: &sender.group,
            member_id: &sender.id,
            instance_id: sender.instance_id.as_deref(),
            session_timeout: duration(session),
            rebalance_timeout: duration(rebalance),
            assignors: assignors.iter().map(|(name, bytes)| (&**name, bytes.clone())).collect(),
        };
        assert_broker_reads(&request, v, expected);
    });
}

#[test]
fn join_group_responses() {
    use theirs::join_group_response::JoinGroupResponseMember;
    let strategy = |v| {
        let member = (any_text(), maybe(v >= 5, any_text()), any_bytes()).prop_map(
            |(member_id, instance_id, subscription)| JoinedMember {
                member_id,
                instance_id,
                subscription,
            },
        );
        let names = (any_text(), any_text(), any_text());
        let fields = (any_error(true), any::<i32>(), names, any::<bool>(), vec(member, 0..3));
        let response = fields.prop_map(move |(error, generation, names, skip, members)| {
            let (assignor, leader, member_id) = names;
            let skip_assignment = skip && v >= 9;
            JoinGroupResponse {
                error,
                generation,
                assignor,
                leader,
                skip_assignment,
                member_id,
                members,
            }
        });
        (response, any_tags())
    };
    at_every_version(1..=9, strategy, |v, (ours, tags)| {
        let response = theirs::JoinGroupResponse::default()
            .with_throttle_time_ms(THROTTLE_MS)
            .with_error_code(code(ours.error))
            .with_generation_id(ours.generation)
            .with_protocol_type(Some(text("consumer")))
            .with_protocol_name((v < 7 || !ours.assignor.is_empty()).then(|| text(&ours.assignor)))
            .with_leader(text(&ours.leader))
            .with_skip_assignment(ours.skip_assignment)
            .with_member_id(text(&ours.member_id))
            .with_members(each(&ours.members, |member| {
                JoinGroupResponseMember::default()
                    .with_member_id(text(&member.member_id))
                    .with_group_instance_id(member.instance_id.as_deref().map(text))
                    .with_metadata(member.subscription.clone())
                    .with_unknown_tagged_fields(tags.clone())
            }))
            .with_unknown_tagged_fields(tags.clone());
        assert_we_read::<JoinGroupRequest>(response_frame(&response, v, &tags), v, ours, v >= 3);
    });
}

#[test]
fn sync_group_requests() {
    use theirs::sync_group_request::SyncGroupRequestAssignment;
    let strategy = |v| (any_sender(v >= 3), any_text(), vec((any_text(), any_bytes()), 0..3));
    at_every_version(0..=5, strategy, |v, (sender, assignor, assignments)| {
        let expected = theirs::SyncGroupRequest::default()
            .with_group_id(text(&sender.group).into())
            .with_generation_id(sender.generation)
            .with_member_id(text(&sender.id))
            .with_group_instance_id(sender.their_instance_id())
            .with_protocol_type((v >= 5).then(|| text("consumer")))
            .with_protocol_name((v >= 5).then(|| text(&assignor)))
            .with_assignments(each(&assignments, |(id, bytes)| {
                SyncGroupRequestAssignment::default()
                    .with_member_id(text(id))
                    .with_assignment(bytes.clone())
            }));
        let request = SyncGroupRequest {
            group: &sender.group,
            member: sender.member(),
            assignor: &assignor,
            assignments,
            rebalance_timeout: Duration::ZERO,
        };
        assert_broker_reads(&request, v, expected);
    });
}

#[test]
fn sync_group_responses() {
    let strategy = |v| (any_error(true), maybe(v >= 5, any_text()), any_bytes(), any_tags());
    at_every_version(0..=5, strategy, |v, (error, protocol, assignment, tags)| {
        let response = theirs::SyncGroupResponse::default()
            .with_throttle_time_ms(THROTTLE_MS)
            .with_error_code(code(error))
            .with_protocol_type(protocol.as_deref().map(text))
            .with_protocol_name(protocol.as_deref().map(text))
            .with_assignment(assignment.clone())
            .with_unknown_tagged_fields(tags.clone());
        let expected = error.map_or(Ok(assignment), Err);
        assert_we_read::<SyncGroupRequest>(
            response_frame(&response, v, &tags),
            v,
            expected,
            v >= 2,
        );
    });
}

#[test]
fn heartbeats() {
    let strategy = |v| (any_sender(v >= 3), any_error(true), any_tags());
    at_every_version(0..=4, strategy, |v, (sender, error, tags)| {
        let expected = theirs::HeartbeatRequest::default()
            .with_group_id(text(&sender.group).into())
            .with_generation_id(sender.generation)
            .with_member_id(text(&sender.id))
            .with_group_instance_id(sender.their_instance_id());
        let request = HeartbeatRequest { group: &sender.group, member: sender.member() };
        assert_broker_reads(&request, v, expected);

        let response = theirs::HeartbeatResponse::default()
            .with_throttle_time_ms(THROTTLE_MS)
            .with_error_code(code(error))
            .with_unknown_tagged_fields(tags.clone());
        assert_we_read::<HeartbeatRequest>(response_frame(&response, v, &tags), v, error, v >= 2);
    });
}

#[test]
fn leaving() {
    use theirs::{leave_group_request::MemberIdentity, leave_group_response::MemberResponse};
    let strategy = |v| (any_sender(true), any_error(true), any_error(v >= 3), any_tags());
    at_every_version(0..=5, strategy, |v, (sender, error, member_error, tags)| {
        let identity = MemberIdentity::default()
            .with_member_id(text(&sender.id))
            .with_group_instance_id(sender.their_instance_id());
        let expected = theirs::LeaveGroupRequest::default()
            .with_group_id(text(&sender.group).into())
            .with_member_id(text(when(v < 3, &sender.id, "")))
            .with_members(when(v >= 3, vec![identity], Vec::new()));
        let instance_id = sender.instance_id.as_deref();
        let request =
            LeaveGroupRequest { group: &sender.group, member_id: &sender.id, instance_id };
        assert_broker_reads(&request, v, expected);

        let member = MemberResponse::default()
            .with_member_id(text(&sender.id))
            .with_group_instance_id(sender.their_instance_id())
            .with_error_code(code(member_error))
            .with_unknown_tagged_fields(tags.clone());
        let response = theirs::LeaveGroupResponse::default()
            .with_throttle_time_ms(THROTTLE_MS)
            .with_error_code(code(error))
            .with_members(when(v >= 3, vec![member], Vec::new()))
            .with_unknown_tagged_fields(tags.clone());
        let frame = response_frame(&response, v, &tags);
        assert_we_read::<LeaveGroupRequest>(frame, v, error.or(member_error), v >= 2);
    });
}

#[test]
fn consumer_group_heartbeat_requests() {
    use theirs::consumer_group_heartbeat_request::TopicPartitions;
    let strategy = |v| {
        let names = (option::of(any_text()), maybe(v >= 1, any_text()), option::of(any_text()));
        let lists = (option::of(vec(any_text(), 0..3)), option::of(any_partition_ids()));
        (any_sender(true), -2..4, any_id(true), names, lists)
    };
    at_every_version(0..=1, strategy, |v, (sender, epoch, timeout, names, (topics, owned))| {
        let (rack, pattern, assignor) = names;
        let their_topic = |(id, numbers)| {
            TopicPartitions::default().with_topic_id(Uuid::from_u128(id)).with_partitions(numbers)
        };
        let expected = theirs::ConsumerGroupHeartbeatRequest::default()
            .with_group_id(text(&sender.group).into())
            .with_member_id(text(&sender.id))
            .with_member_epoch(epoch)
            .with_instance_id(sender.their_instance_id())
            .with_rack_id(rack.as_deref().map(text))
            .with_rebalance_timeout_ms(timeout.unwrap_or(-1))
            .with_subscribed_topic_names(topics.as_ref().map(|all| each(all, |t| text(t).into())))
            .with_subscribed_topic_regex(pattern.as_deref().map(text))
            .with_server_assignor(assignor.as_deref().map(text))
            .with_topic_partitions(
                owned.clone().map(|all| all.into_iter().map(their_topic).collect()),
            );
        let owned = owned.as_ref().map(partition_ids);
        let request = ConsumerGroupHeartbeatRequest {
            group: &sender.group,
            member_id: &sender.id,
            epoch: match epoch {
                -2 => Epoch::LeaveForNow,
                -1 => Epoch::Leave,
                0 => Epoch::Join,
                _ => Epoch::Current(epoch),
            },
            instance_id: sender.instance_id.as_deref(),
            rack: rack.as_deref(),
            rebalance_timeout: timeout.map(duration),
            topics: topics.map(|all| each(&all, |topic| topic.as_str().into())),
            pattern: pattern.as_deref(),
            assignor: assignor.as_deref(),
            owned: owned.as_ref(),
        };
        assert_broker_reads(&request, v, expected);
    });
}

#[test]
fn consumer_group_heartbeat_responses() {
    use theirs::consumer_group_heartbeat_response::{Assignment, TopicPartitions};
    let strategy = |_| {
        let texts = (option::of(any_text()), option::of(any_text()));
        (any_error(true), texts, any::<(i32, i32)>(), option::of(any_partition_ids()), any_tags())
    };
    at_every_version(0..=1, strategy, |v, (error, texts, (epoch, interval), assigned, tags)| {
        let (error_message, member_id) = texts;
        let their_topic = |(id, numbers)| {
            TopicPartitions::default()
                .with_topic_id(Uuid::from_u128(id))
                .with_partitions(numbers)
                .with_unknown_tagged_fields(tags.clone())
        };
        let response = theirs::ConsumerGroupHeartbeatResponse::default()
            .with_throttle_time_ms(THROTTLE_MS)
            .with_error_code(code(error))
            .with_error_message(error_message.as_deref().map(text))
            .with_member_id(member_id.as_deref().map(text))
            .with_member_epoch(epoch)
            .with_heartbeat_interval_ms(interval)
            .with_assignment(assigned.clone().map(|all| {
                Assignment::default()
                    .with_topic_partitions(all.into_iter().map(their_topic).collect())
                    .with_unknown_tagged_fields(tags.clone())
            }))
            .with_unknown_tagged_fields(tags.clone());
        let expected = ConsumerGroupHeartbeatResponse {
            error,
            error_message,
            member_id,
            epoch,
            interval: duration(interval.max(0)),
            assignment: assigned.as_ref().map(partition_ids),
        };
        let frame = response_frame(&response, v, &tags);
        assert_we_read::<ConsumerGroupHeartbeatRequest>(frame, v, expected, true);
    });
}
