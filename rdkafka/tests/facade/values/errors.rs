use std::error::Error;
use std::ffi::CString;

use rdkafka::error::KafkaError::{self, *};
use rdkafka::error::{IsError, RDKafkaError, RDKafkaErrorCode};
use rdkafka::producer::{BaseProducer, Producer};
use rdkafka::types::RDKafkaConfRes;

const CODE: RDKafkaErrorCode = RDKafkaErrorCode::OperationTimedOut;
const CAUSE: &str = "OperationTimedOut (Local: Timed out)";

#[track_caller]
fn assert_prints(error: &KafkaError, display: &str, debug: &str) {
    assert_eq!(error.to_string(), display);
    assert_eq!(format!("{error:?}"), debug);
    assert_eq!(format!("{error:#?}"), debug);
}

#[track_caller]
fn assert_code(error: &KafkaError, code: Option<RDKafkaErrorCode>) {
    assert_eq!(error.rdkafka_error_code(), code);
    assert_eq!(error.source().map(|cause| *cause.downcast_ref().unwrap()), code);
}

#[test]
fn an_error_with_a_code_prints_it_and_gives_it() {
    for (error, label) in [
        (ConsumerCommit(CODE), "Consumer commit"),
        (ConsumerQueueClose(CODE), "Consumer queue close"),
        (Flush(CODE), "Flush"),
        (Global(CODE), "Global"),
        (GroupListFetch(CODE), "Group list fetch"),
        (MessageConsumption(CODE), "Message consumption"),
        (MessageProduction(CODE), "Message production"),
        (MockCluster(CODE), "Mock cluster"),
        (OffsetFetch(CODE), "Offset fetch"),
        (Rebalance(CODE), "Rebalance"),
        (SetPartitionOffset(CODE), "Set partition offset"),
        (StoreOffset(CODE), "Store offset"),
    ] {
        let text = format!("{label} error: {CAUSE}");
        assert_prints(&error, &text, &format!("KafkaError ({text})"));
        assert_code(&error, Some(CODE));
    }
}

#[test]
fn other_errors_give_no_code() {
    let invalid = RDKafkaConfRes::RD_KAFKA_CONF_INVALID;
    for (error, text) in [
        (
            ClientConfig(invalid, "why".into(), "k".into(), "v".into()),
            "Client config error: why k v",
        ),
        (ClientCreation("why".into()), "Client creation error: why"),
        (PartitionEOF(3), "Partition EOF: 3"),
        (Seek("why".into()), "Seek error: why"),
        (Subscription("why".into()), "Subscription error: why"),
    ] {
        assert_prints(&error, text, &format!("KafkaError ({text})"));
        assert_code(&error, None);
    }
}

#[test]
fn errors_whose_words_differ_still_show_and_give_their_cause() {
    let why = || "why".to_owned();
    for (error, cause, code) in [
        (MessageConsumptionFatal(CODE), CAUSE, Some(CODE)),
        (MetadataFetch(CODE), CAUSE, Some(CODE)),
        (AdminOp(CODE), CAUSE, None),
        (AdminOpCreation(why()), "why", None),
        (PauseResume(why()), "why", None),
        (Canceled, "lient", None),
        (NoMessageReceived, "No message", None),
        (CString::new("\0").unwrap_err().into(), "nul", None),
    ] {
        assert!(error.to_string().contains(cause), "{error}");
        assert_code(&error, code);
    }
}

#[test]
fn a_transactions_error_has_a_code_a_name_and_a_text() {
    let producer: BaseProducer = rdkafka::ClientConfig::new().create().unwrap();
    let error = producer.begin_transaction().unwrap_err();
    let Transaction(cause) = &error else { panic!("{error}") };
    assert_eq!(
        (cause.code(), &*cause.name()),
        (RDKafkaErrorCode::NotConfigured, "_NOT_CONFIGURED")
    );
    assert!(cause.is_error() && cause.string().contains("transactional.id"), "{cause}");
    assert_eq!(format!("{cause:?}"), format!("RDKafkaError({})", cause.string()));

    let text = format!("Transaction error: {}", cause.string());
    assert_prints(&error, &text, &format!("KafkaError ({text})"));
    assert_eq!(error.rdkafka_error_code(), Some(cause.code()));
    assert_eq!(error.source().unwrap().downcast_ref::<RDKafkaError>(), Some(cause));
}
