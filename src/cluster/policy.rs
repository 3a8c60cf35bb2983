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
        (Produce, NotEnoughReplicas | NotEnoughReplicasAfterAppend | CorruptMessage) => {
            Action::Retry
        }
        (Produce, _) if code.is_retriable() => Action::Refresh,

        (Fetch, CorruptMessage) => Action::Fail,
        (Fetch, UnknownLeaderEpoch | UnknownServerError) => Action::Retry,
        (Fetch, _) if code.is_retriable() => Action::Refresh,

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

/// The error for a response that says nothing of a partition that was asked about.
pub(crate) fn omission(api: ApiKey) -> Error {
    let message = format!("the answer to {api:?} leaves the partition out");
    Error::new(ErrorKind::Protocol, message).retriable(true)
}
