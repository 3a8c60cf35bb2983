use gracchus_protocol::messages::offset_commit::{CommitOutcome, PartitionCommit};
use gracchus_protocol::messages::{Member, transactions::*};
use kafka_protocol::messages as theirs;

use super::*;

fn any_identity() -> impl Strategy<Value = Identity> {
    (0..=i64::MAX, 0..=i16::MAX).prop_map(|(producer_id, epoch)| Identity { producer_id, epoch })
}

fn id_and_epoch(identity: Option<Identity>) -> (i64, i16) {
    identity.map_or((-1, -1), |identity| (identity.producer_id, identity.epoch))
}

fn any_outcomes() -> impl Strategy<Value = Vec<Topic<CommitOutcome>>> {
    let outcome = (any::<i32>(), any_error(true));
    any_topics(false, outcome.prop_map(|(partition, error)| CommitOutcome { partition, error }))
}

#[test]
fn transaction_version() {
    use theirs::api_versions_response::{ApiVersion, FinalizedFeatureKey};
    at_every_version(
        3..=4,
        |_| (option::of(0..4i16), any_tags()),
        |v, (level, tags)| {
            let feature = |name, level| {
                FinalizedFeatureKey::default().with_name(text(name)).with_max_version_level(level)
            };
            let mut features = vec![feature("metadata.version", 25)];
            features.extend(level.map(|level| feature("transaction.version", level)));
            let response = theirs::ApiVersionsResponse::default()
                .with_api_keys(vec![ApiVersion::default(); 2])
                .with_throttle_time_ms(THROTTLE_MS)
                .with_finalized_features(features)
                .with_unknown_tagged_fields(tags.clone());
            let frame = response_frame(&response, v, &tags);
            assert_we_read::<TransactionVersionRequest>(frame, v, Ok(level.unwrap_or(0)), true);
        },
    );
}

#[test]
fn init_producer_id() {
    let strategy = |v| {
        let request = (option::of(any_text()), 0..=i32::MAX, maybe(v >= 3, any_identity()));
        (request, any_error(true), any_identity(), any_tags())
    };
    at_every_version(0..=5, strategy, |v, ((id, millis, current), error, granted, tags)| {
        let expected = theirs::InitProducerIdRequest::default()
            .with_transactional_id(id.as_ref().map(|id| text(id).into()))
            .with_transaction_timeout_ms(millis)
            .with_producer_id(id_and_epoch(current).0.into())
            .with_producer_epoch(id_and_epoch(current).1);
        let transaction_timeout = Duration::from_millis(millis as u64);
        let transactional_id = id.as_deref();
        let request = InitProducerIdRequest { transactional_id, transaction_timeout, current };
        assert_broker_reads(&request, v, expected);

        let response = theirs::InitProducerIdResponse::default()
            .with_throttle_time_ms(THROTTLE_MS)
            .with_error_code(code(error))
            .with_producer_id(granted.producer_id.into())
            .with_producer_epoch(granted.epoch);
        let (frame, ours) = (response_frame(&response, v, &tags), error.map_or(Ok(granted), Err));
        assert_we_read::<InitProducerIdRequest>(frame, v, ours, v >= 1);
    });
}

#[test]
fn add_partitions_to_txn() {
    use theirs::add_partitions_to_txn_request::AddPartitionsToTxnTopic;
    use theirs::add_partitions_to_txn_response::*;
    let strategy = |_| {
        (any_text(), any_identity(), any_topics(false, any::<i32>()), any_outcomes(), any_tags())
    };
    at_every_version(0..=3, strategy, |v, (id, identity, topics, outcomes, tags)| {
        let expected = theirs::AddPartitionsToTxnRequest::default()
            .with_v3_and_below_transactional_id(text(&id).into())
            .with_v3_and_below_producer_id(identity.producer_id.into())
            .with_v3_and_below_producer_epoch(identity.epoch)
            .with_v3_and_below_topics(each(&topics, |t| {
                let topic = AddPartitionsToTxnTopic::default().with_name(name(t));
                topic.with_partitions(t.partitions.clone())
            }));
        let request = AddPartitionsToTxnRequest { transactional_id: &id, identity, topics };
        assert_broker_reads(&request, v, expected);

        let partition = |p: &CommitOutcome| {
            AddPartitionsToTxnPartitionResult::default()
                .with_partition_index(p.partition)
                .with_partition_error_code(code(p.error))
                .with_unknown_tagged_fields(tags.clone())
        };
        let response = AddPartitionsToTxnResponse::default()
            .with_throttle_time_ms(THROTTLE_MS)
            .with_results_by_topic_v3_and_below(each(&outcomes, |t| {
                let topic = AddPartitionsToTxnTopicResult::default().with_name(name(t));
                topic.with_results_by_partition(each(&t.partitions, partition))
            }));
        let frame = response_frame(&response, v, &tags);
        assert_we_read::<AddPartitionsToTxnRequest>(frame, v, outcomes, v >= 1);
    });
}

#[test]
fn add_offsets_to_txn() {
    let strategy = |_| (any_text(), any_identity(), any_text(), any_error(true), any_tags());
    at_every_version(0..=4, strategy, |v, (id, identity, group, error, tags)| {
        let expected = theirs::AddOffsetsToTxnRequest::default()
            .with_transactional_id(text(&id).into())
            .with_producer_id(identity.producer_id.into())
            .with_producer_epoch(identity.epoch)
            .with_group_id(text(&group).into());
        let request = AddOffsetsToTxnRequest { transactional_id: &id, identity, group: &group };
        assert_broker_reads(&request, v, expected);

        let response = theirs::AddOffsetsToTxnResponse::default()
            .with_throttle_time_ms(THROTTLE_MS)
            .with_error_code(code(error));
        let frame = response_frame(&response, v, &tags);
        assert_we_read::<AddOffsetsToTxnRequest>(frame, v, error, v >= 1);
    });
}

#[test]
fn txn_offset_commit_requests() {
    use theirs::txn_offset_commit_request as request;
    let strategy = |v| {
        let commit = (any::<i32>(), any::<i64>(), any_id(v >= 2)).prop_map(
            |(partition, offset, leader_epoch)| PartitionCommit {
                partition,
                offset,
                leader_epoch,
                metadata: "chëckpoint",
            },
        );
        let member = maybe(v >= 3, (any_text(), option::of(any_text()), 0..=i32::MAX));
        (any_text(), any_identity(), any_text(), member, any_topics(false, commit))
    };
    at_every_version(0..=5, strategy, |v, (id, identity, group, member, topics)| {
        let member = member.as_ref().map(|(id, instance_id, generation)| Member {
            id,
            instance_id: instance_id.as_deref(),
            generation: *generation,
        });
        let partition = |p: &PartitionCommit| {
            request::TxnOffsetCommitRequestPartition::default()
                .with_partition_index(p.partition)
                .with_committed_offset(p.offset)
                .with_committed_leader_epoch(p.leader_epoch.unwrap_or(-1))
                .with_committed_metadata(Some(text(p.metadata)))
        };
        let expected = theirs::TxnOffsetCommitRequest::default()
            .with_transactional_id(text(&id).into())
            .with_group_id(text(&group).into())
            .with_producer_id(identity.producer_id.into())
            .with_producer_epoch(identity.epoch)
            .with_generation_id(member.map_or(-1, |member| member.generation))
            .with_member_id(text(member.map_or("", |member| member.id)))
            .with_group_instance_id(member.and_then(|member| member.instance_id).map(text))
            .with_topics(each(&topics, |t| {
                let topic = request::TxnOffsetCommitRequestTopic::default().with_name(name(t));
                topic.with_partitions(each(&t.partitions, partition))
            }));
        let (transactional_id, group, kip_890) = (&*id, &*group, v >= 5);
        let request =
            TxnOffsetCommitRequest { transactional_id, identity, group, member, topics, kip_890 };
        assert_broker_reads(&request, v, expected);
    });
}

#[test]
fn txn_offset_commit_responses() {
    use theirs::txn_offset_commit_response::*;
    let strategy = |_| (any_outcomes(), any_tags());
    at_every_version(0..=5, strategy, |v, (outcomes, tags)| {
        let partition = |p: &CommitOutcome| {
            TxnOffsetCommitResponsePartition::default()
                .with_partition_index(p.partition)
                .with_error_code(code(p.error))
                .with_unknown_tagged_fields(tags.clone())
        };
        let response = TxnOffsetCommitResponse::default()
            .with_throttle_time_ms(THROTTLE_MS)
            .with_topics(each(&outcomes, |t| {
                let topic = TxnOffsetCommitResponseTopic::default().with_name(name(t));
                topic.with_partitions(each(&t.partitions, partition))
            }));
        let frame = response_frame(&response, v, &tags);
        assert_we_read::<TxnOffsetCommitRequest>(frame, v, outcomes, v >= 1);
    });
}

#[test]
fn end_txn() {
    let strategy = |v| {
        let request = (any_text(), any_identity(), any::<bool>());
        (request, any_error(true), maybe(v >= 5, any_identity()), any_tags())
    };
    at_every_version(0..=5, strategy, |v, ((id, identity, commit), error, next, tags)| {
        let expected = theirs::EndTxnRequest::default()
            .with_transactional_id(text(&id).into())
            .with_producer_id(identity.producer_id.into())
            .with_producer_epoch(identity.epoch)
            .with_committed(commit);
        let request = EndTxnRequest { transactional_id: &id, identity, commit, kip_890: v >= 5 };
        assert_broker_reads(&request, v, expected);

        let response = theirs::EndTxnResponse::default()
            .with_throttle_time_ms(THROTTLE_MS)
            .with_error_code(code(error))
            .with_producer_id(id_and_epoch(next).0.into())
            .with_producer_epoch(id_and_epoch(next).1);
        let frame = response_frame(&response, v, &tags);
        assert_we_read::<EndTxnRequest>(frame, v, error.map_or(Ok(next), Err), v >= 1);
    });
}
