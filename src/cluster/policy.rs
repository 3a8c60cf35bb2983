//! What each error code calls for, in one table.

use gracchus_protocol::{ApiKey, ErrorCode};

use crate::{Error, ErrorKind};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Action {
    /// Back off and ask the same broker again.
    Retry,
    /// Update the metadata, then retry.
    Refresh,
    /// Find the coordinator again, then retry.
    Rediscover,
    /// Tell the application.
    Fail,
}

pub(crate) fn action(api: ApiKey, code: ErrorCode) -> Action {
    use ApiKey::*;
    use ErrorCode::*;
    match (api, code) {
        (_, TopicAuthorizationFailed | GroupAuthorizationFailed | ClusterAuthorizationFailed) => {
            Action::Fail
        }
        (_, NotCoordinator | CoordinatorNotAvailable) => Action::Rediscover,
        (OffsetCommit, RequestTimedOut) => Action::Rediscover,

        (_, ConcurrentTransactions) => Action::Retry,
        // Kafka 4.4 throws when this meets a takeover halfway. A repeat is safe, and gets a verdict.
        (EndTxn, UnknownServerError) => Action::Retry,
        (AddPartitionsToTxn, UnknownTopicOrPartition) => Action::Refresh,
        (Produce, NotEnoughReplicas | NotEnoughReplicasAfterAppend | CorruptMessage) => {
            Action::Retry
        }
        (Produce, _) if code.is_retriable() => Action::Refresh,

        (Fetch, CorruptMessage) => Action::Fail,
        (Fetch, UnknownLeaderEpoch | UnknownServerError) => Action::Retry,
        (Fetch, _) if code.is_retriable() => Action::Refresh,

        // A share partition lives in its leader's memory, and ends with the leadership.
        (
            ShareFetch | ShareAcknowledge,
            NotLeaderOrFollower
            | FencedLeaderEpoch
            | FencedStateEpoch
            | UnknownTopicOrPartition
            | UnknownTopicId,
        ) => Action::Refresh,
        (ShareFetch, CorruptMessage) => Action::Fail,
        (ShareFetch | ShareAcknowledge, UnknownServerError) => Action::Retry,
        (_, ShareSessionNotFound | InvalidShareSessionEpoch | ShareSessionLimitReached) => {
            Action::Retry
        }
        (ShareFetch, _) if code.is_retriable() => Action::Refresh,

        (ListOffsets | OffsetForLeaderEpoch, InvalidRequest | UnsupportedVersion) => Action::Fail,
        (ListOffsets | OffsetForLeaderEpoch, _) => Action::Refresh,

        _ if code.is_retriable() => Action::Retry,
        _ => Action::Fail,
    }
}

/// The error for a broker's refusal. It is retriable unless its action is to fail.
pub(crate) fn refusal(api: ApiKey, code: ErrorCode) -> Error {
    use ErrorCode::*;
    let kind = match code {
        TopicAuthorizationFailed | GroupAuthorizationFailed | ClusterAuthorizationFailed => {
            ErrorKind::Authorization
        }
        UnsupportedVersion | UnsupportedCompressionType => ErrorKind::Unsupported,
        FencedInstanceId | ProducerFenced => ErrorKind::Fenced,
        NonEmptyGroup | GroupSubscribedToTopic => ErrorKind::GroupInUse,
        TransactionalIdAuthorizationFailed => ErrorKind::Authorization,
        MessageTooLarge | RecordListTooLarge => ErrorKind::LimitExceeded,
        TopicAlreadyExists => ErrorKind::TopicExists,
        GroupIdNotFound => ErrorKind::UnknownGroup,
        _ => ErrorKind::Broker,
    };
    let error = Error::new(kind, format!("the broker answered {api:?} with {code}"))
        .with_code(code)
        .retriable(action(api, code) != Action::Fail);
    match (api, code) {
        _ if kind == ErrorKind::Authorization => error.with_advice("check the cluster's ACLs"),
        (_, MessageTooLarge) => error.with_advice("raise the topic's max.message.bytes"),
        (_, OffsetMetadataTooLarge) => error.with_advice("commit shorter metadata"),
        (_, FencedInstanceId | UnreleasedInstanceId) => {
            error.with_advice("another member has this instance id; give each its own")
        }
        (_, InvalidSessionTimeout) => {
            error.with_advice("keep session_timeout within the broker's group.*.session.timeout.ms")
        }
        (ApiKey::OffsetCommit, UnknownMemberId) => {
            error.with_advice("only its members can commit to a group that has any")
        }
        _ => error,
    }
}

/// Like `refusal`, for something that the caller has named. One that does not exist may be a typo,
/// so it is not retried until the timeout.
pub(crate) fn refusal_of_named(api: ApiKey, code: ErrorCode) -> Error {
    let error = refusal(api, code);
    let (kind, summary) = match (api, code) {
        (ApiKey::OffsetCommit | ApiKey::OffsetDelete, ErrorCode::UnknownTopicOrPartition) => {
            (ErrorKind::UnknownPartition, "no such partition")
        }
        (_, ErrorCode::UnknownTopicOrPartition) => {
            (ErrorKind::UnknownTopic, "no such topic or partition")
        }
        (_, ErrorCode::UnknownTopicId) => (ErrorKind::UnknownTopic, "no topic has this id"),
        _ => return error,
    };
    error.escalate(kind, summary).retriable(false)
}

/// Whether a write or a change that was sent may have taken effect, although it failed so.
pub(crate) fn leaves_doubt(api: ApiKey, error: &Error) -> bool {
    use ErrorCode::*;
    match error.error_code() {
        None => !matches!(error.kind(), ErrorKind::Unsupported | ErrorKind::Usage),
        // A leader can append a batch and then lose its place, or its patience with its followers.
        Some(
            NotLeaderOrFollower
            | RequestTimedOut
            | NotEnoughReplicasAfterAppend
            | KafkaStorageError,
        ) => true,
        // So can a coordinator. To a Produce, these say that the transaction could not be checked.
        Some(NotCoordinator | CoordinatorNotAvailable) => api != ApiKey::Produce,
        Some(NetworkException | UnknownServerError | Unknown(_)) => true,
        Some(_) => false,
    }
}

/// Whether a failure passes within milliseconds, as a transaction's markers are written.
pub(super) fn is_brief(error: &Error) -> bool {
    error.error_code() == Some(ErrorCode::ConcurrentTransactions)
}

/// Whether an error that all items of a request have may be due to their number, or to one of them.
pub(super) fn may_blame_batch(error: &Error) -> bool {
    match error.error_code() {
        None => matches!(error.kind(), ErrorKind::Usage | ErrorKind::LimitExceeded),
        Some(code) => matches!(code, ErrorCode::PolicyViolation | ErrorCode::InvalidRequest),
    }
}

/// What a refusal says of a transactional producer.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Standing {
    /// The coordinator has aborted its transaction and raised its epoch, either for a newer producer
    /// or because the transaction timed out. Under KIP-890, an abort may still get the new epoch.
    Superseded,
    /// Likewise, and the coordinator will take nothing more from it.
    Fenced,
    /// It can do no more, for another reason.
    Finished,
}

pub(crate) fn standing(api: ApiKey, code: ErrorCode) -> Option<Standing> {
    use ApiKey::*;
    use ErrorCode::*;
    match (api, code) {
        (Produce | TxnOffsetCommit, InvalidProducerEpoch | ProducerFenced) => {
            Some(Standing::Superseded)
        }
        (_, InvalidProducerEpoch | ProducerFenced) => Some(Standing::Fenced),
        (Produce | TxnOffsetCommit, InvalidTxnState) => None,
        (_, InvalidTxnState | InvalidProducerIdMapping | TransactionalIdAuthorizationFailed) => {
            Some(Standing::Finished)
        }
        _ => None,
    }
}

/// What a leader's refusal says of a batch.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum BatchFault {
    /// Its sequence number is not the next, and not that of a batch that the leader remembers.
    OutOfSequence,
    /// The leader does not take its producer id.
    BadProducerId,
    TooLarge,
    /// One of its records is invalid.
    BadRecord,
    /// It was damaged on the way. Before Kafka 2.4, this is also all that an invalid record gets.
    Corrupt,
}

pub(crate) fn batch_fault(error: &Error) -> Option<BatchFault> {
    use ErrorCode::*;
    Some(match error.error_code()? {
        OutOfOrderSequenceNumber | UnknownProducerId => BatchFault::OutOfSequence,
        InvalidProducerIdMapping | InvalidProducerEpoch | ProducerFenced => {
            BatchFault::BadProducerId
        }
        MessageTooLarge | RecordListTooLarge => BatchFault::TooLarge,
        InvalidRecord | InvalidTimestamp => BatchFault::BadRecord,
        CorruptMessage => BatchFault::Corrupt,
        _ => return None,
    })
}

/// The error for a response that says nothing of a partition that was asked about.
pub(crate) fn omission(api: ApiKey) -> Error {
    let message = format!("the answer to {api:?} leaves out what was asked for");
    Error::new(ErrorKind::Protocol, message).retriable(true)
}

/// Says how to turn share groups on, if that is what an error calls for.
pub(crate) fn explain_share_groups(error: Error) -> Error {
    let advice = "they are on by default from Kafka 4.2; turn them on in Kafka 4.1 or an upgraded \
        cluster with `gracchus brokers features upgrade share.version=1 --execute`";
    error.if_cluster_lacks("share groups", advice)
}
