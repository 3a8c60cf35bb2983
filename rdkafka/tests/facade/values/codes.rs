use rdkafka::error::{IsError, RDKafkaErrorCode};
use rdkafka::types::*;

fn all() -> impl Iterator<Item = RDKafkaRespErr> {
    (-40_000..40_000).filter_map(|number| RDKafkaRespErr::try_from(number).ok())
}

#[test]
fn every_code_has_its_number_and_both_its_names() {
    let mut expected = include_str!("codes.txt").lines();
    for spelled_in_c in all() {
        let code = RDKafkaErrorCode::from(spelled_in_c);
        let line = format!("{} {code:?} {spelled_in_c:?}", code as i32);
        assert_eq!(Some(&*line), expected.next());
        assert_eq!(RDKafkaRespErr::try_from(code as i32), Ok(spelled_in_c));
        assert_eq!(spelled_in_c as i32, code as i32);
        assert_eq!(spelled_in_c.is_error(), code != RDKafkaErrorCode::NoError);
    }
    assert_eq!(expected.next(), None);
    assert_eq!(RDKafkaRespErr::try_from(98).unwrap_err().number, 98);
}

#[test]
fn a_code_prints_its_name_and_whose_it_is() {
    for code in all().map(RDKafkaErrorCode::from) {
        let whose = match code as i32 {
            -191 | 1..134 => "Broker: ",
            -199..-100 => "Local: ",
            _ => "",
        };
        let text = code.to_string();
        assert!(text.starts_with(&format!("{code:?} ({whose}")) && text.ends_with(')'), "{text}");
    }
}

#[test]
fn the_descriptions_that_programs_compare_are_exact() {
    use RDKafkaErrorCode::*;
    for (code, description) in [
        (PartitionEOF, "Broker: No more messages"),
        (UnknownPartition, "Local: Unknown partition"),
        (InvalidArgument, "Local: Invalid argument or configuration"),
        (OperationTimedOut, "Local: Timed out"),
        (UnknownGroup, "Local: Unknown group"),
        (Conflict, "Local: Conflicting use"),
        (State, "Local: Erroneous state"),
        (PurgeQueue, "Local: Purged in queue"),
        (Fatal, "Local: Fatal error"),
    ] {
        assert_eq!(code.to_string(), format!("{code:?} ({description})"));
    }
}

macro_rules! assert_numbered {
    ($numbers:expr, $kind:ident: $($variant:ident)*) => {
        assert_eq!(vec![$($kind::$variant as i32),*], Vec::from_iter($numbers));
    };
}

#[test]
fn requests_have_kafkas_numbers() {
    assert_numbered!(0..=58, RDKafkaApiKey:
        Produce Fetch ListOffsets Metadata LeaderAndIsr StopReplica UpdateMetadata
        ControlledShutdown OffsetCommit OffsetFetch FindCoordinator JoinGroup Heartbeat LeaveGroup
        SyncGroup DescribeGroups ListGroups SaslHandshake ApiVersion CreateTopics DeleteTopics
        DeleteRecords InitProducerId OffsetForLeaderEpoch AddPartitionsToTxn AddOffsetsToTxn EndTxn
        WriteTxnMarkers TxnOffsetCommit DescribeAcls CreateAcls DeleteAcls DescribeConfigs
        AlterConfigs AlterReplicaLogDirs DescribeLogDirs SaslAuthenticate CreatePartitions
        CreateDelegationToken RenewDelegationToken ExpireDelegationToken DescribeDelegationToken
        DeleteGroups ElectLeaders IncrementalAlterConfigs AlterPartitionReassignments
        ListPartitionReassignments OffsetDelete DescribeClientQuotas AlterClientQuotas
        DescribeUserScramCredentials AlterUserScramCredentials Vote BeginQuorumEpoch EndQuorumEpoch
        DescribeQuorum AlterIsr UpdateFeatures Envelope
    );
    assert_eq!(i16::from(RDKafkaApiKey::EndTxn), 26);
}

#[test]
fn the_small_enums_have_their_numbers() {
    assert_numbered!(0..=1, RDKafkaType:
        RD_KAFKA_PRODUCER RD_KAFKA_CONSUMER
    );
    assert_numbered!(-2..=0, RDKafkaConfRes:
        RD_KAFKA_CONF_UNKNOWN RD_KAFKA_CONF_INVALID RD_KAFKA_CONF_OK
    );
    assert_numbered!(0..=23, RDKafkaAdminOp:
        RD_KAFKA_ADMIN_OP_ANY RD_KAFKA_ADMIN_OP_CREATETOPICS RD_KAFKA_ADMIN_OP_DELETETOPICS
        RD_KAFKA_ADMIN_OP_CREATEPARTITIONS RD_KAFKA_ADMIN_OP_ALTERCONFIGS
        RD_KAFKA_ADMIN_OP_DESCRIBECONFIGS RD_KAFKA_ADMIN_OP_DELETERECORDS
        RD_KAFKA_ADMIN_OP_DELETEGROUPS RD_KAFKA_ADMIN_OP_DELETECONSUMERGROUPOFFSETS
        RD_KAFKA_ADMIN_OP_CREATEACLS RD_KAFKA_ADMIN_OP_DESCRIBEACLS RD_KAFKA_ADMIN_OP_DELETEACLS
        RD_KAFKA_ADMIN_OP_LISTCONSUMERGROUPS RD_KAFKA_ADMIN_OP_DESCRIBECONSUMERGROUPS
        RD_KAFKA_ADMIN_OP_LISTCONSUMERGROUPOFFSETS RD_KAFKA_ADMIN_OP_ALTERCONSUMERGROUPOFFSETS
        RD_KAFKA_ADMIN_OP_INCREMENTALALTERCONFIGS RD_KAFKA_ADMIN_OP_DESCRIBEUSERSCRAMCREDENTIALS
        RD_KAFKA_ADMIN_OP_ALTERUSERSCRAMCREDENTIALS RD_KAFKA_ADMIN_OP_DESCRIBETOPICS
        RD_KAFKA_ADMIN_OP_DESCRIBECLUSTER RD_KAFKA_ADMIN_OP_LISTOFFSETS
        RD_KAFKA_ADMIN_OP_ELECTLEADERS RD_KAFKA_ADMIN_OP__CNT
    );
    assert_numbered!(0..=6, RDKafkaResourceType:
        RD_KAFKA_RESOURCE_UNKNOWN RD_KAFKA_RESOURCE_ANY RD_KAFKA_RESOURCE_TOPIC
        RD_KAFKA_RESOURCE_GROUP RD_KAFKA_RESOURCE_BROKER RD_KAFKA_RESOURCE_TRANSACTIONAL_ID
        RD_KAFKA_RESOURCE__CNT
    );
    assert_numbered!((0..=5).chain(8..=9), RDKafkaConfigSource:
        RD_KAFKA_CONFIG_SOURCE_UNKNOWN_CONFIG RD_KAFKA_CONFIG_SOURCE_DYNAMIC_TOPIC_CONFIG
        RD_KAFKA_CONFIG_SOURCE_DYNAMIC_BROKER_CONFIG
        RD_KAFKA_CONFIG_SOURCE_DYNAMIC_DEFAULT_BROKER_CONFIG
        RD_KAFKA_CONFIG_SOURCE_STATIC_BROKER_CONFIG RD_KAFKA_CONFIG_SOURCE_DEFAULT_CONFIG
        RD_KAFKA_CONFIG_SOURCE_GROUP_CONFIG RD_KAFKA_CONFIG_SOURCE__CNT
    );
    assert!(!RDKafkaConfRes::RD_KAFKA_CONF_OK.is_error());
    assert!(RDKafkaConfRes::RD_KAFKA_CONF_INVALID.is_error());
    assert!(RDKafkaConfRes::RD_KAFKA_CONF_UNKNOWN.is_error());
}
