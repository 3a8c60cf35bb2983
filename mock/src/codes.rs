//! Kafka's error codes, under Kafka's names, for [`Fault::error`](crate::Fault::error).

/// The broker failed in a way that has no code of its own.
pub const UNKNOWN_SERVER_ERROR: i16 = -1;
/// Success.
pub const NONE: i16 = 0;
/// The offset lies outside the log.
pub const OFFSET_OUT_OF_RANGE: i16 = 1;
/// A batch failed its checksum or is malformed.
pub const CORRUPT_MESSAGE: i16 = 2;
/// The broker knows no such topic or partition.
pub const UNKNOWN_TOPIC_OR_PARTITION: i16 = 3;
/// The partition has no leader.
pub const LEADER_NOT_AVAILABLE: i16 = 5;
/// The broker does not lead the partition, nor may it serve it as a follower.
pub const NOT_LEADER_OR_FOLLOWER: i16 = 6;
/// The broker ran out of time.
pub const REQUEST_TIMED_OUT: i16 = 7;
/// The broker is not available.
pub const BROKER_NOT_AVAILABLE: i16 = 8;
/// The replica is not available.
pub const REPLICA_NOT_AVAILABLE: i16 = 9;
/// A batch is larger than the topic allows.
pub const MESSAGE_TOO_LARGE: i16 = 10;
/// A commit's metadata is too long.
pub const OFFSET_METADATA_TOO_LARGE: i16 = 12;
/// The connection broke before the answer came.
pub const NETWORK_EXCEPTION: i16 = 13;
/// The coordinator is still loading its state.
pub const COORDINATOR_LOAD_IN_PROGRESS: i16 = 14;
/// There is no coordinator at present.
pub const COORDINATOR_NOT_AVAILABLE: i16 = 15;
/// Another broker is the coordinator.
pub const NOT_COORDINATOR: i16 = 16;
/// The topic's name is not legal.
pub const INVALID_TOPIC_EXCEPTION: i16 = 17;
/// A batch is larger than a segment.
pub const RECORD_LIST_TOO_LARGE: i16 = 18;
/// Too few replicas are in sync, and nothing was written.
pub const NOT_ENOUGH_REPLICAS: i16 = 19;
/// Too few replicas are in sync, but the batch was written.
pub const NOT_ENOUGH_REPLICAS_AFTER_APPEND: i16 = 20;
/// `acks` is not -1, 0 or 1.
pub const INVALID_REQUIRED_ACKS: i16 = 21;
/// The group has moved on to another generation.
pub const ILLEGAL_GENERATION: i16 = 22;
/// The member shares no protocol with its group.
pub const INCONSISTENT_GROUP_PROTOCOL: i16 = 23;
/// The group id is not legal.
pub const INVALID_GROUP_ID: i16 = 24;
/// The group has no such member.
pub const UNKNOWN_MEMBER_ID: i16 = 25;
/// The session timeout is outside the broker's limits.
pub const INVALID_SESSION_TIMEOUT: i16 = 26;
/// The group is rebalancing.
pub const REBALANCE_IN_PROGRESS: i16 = 27;
/// The commit is too large to store.
pub const INVALID_COMMIT_OFFSET_SIZE: i16 = 28;
/// Access to the topic is denied.
pub const TOPIC_AUTHORIZATION_FAILED: i16 = 29;
/// Access to the group is denied.
pub const GROUP_AUTHORIZATION_FAILED: i16 = 30;
/// Access to the cluster is denied.
pub const CLUSTER_AUTHORIZATION_FAILED: i16 = 31;
/// A timestamp is out of range.
pub const INVALID_TIMESTAMP: i16 = 32;
/// The SASL mechanism is not enabled.
pub const UNSUPPORTED_SASL_MECHANISM: i16 = 33;
/// The request does not fit the state of the SASL exchange.
pub const ILLEGAL_SASL_STATE: i16 = 34;
/// The broker does not serve this version or feature.
pub const UNSUPPORTED_VERSION: i16 = 35;
/// The topic exists already.
pub const TOPIC_ALREADY_EXISTS: i16 = 36;
/// The number of partitions is not valid.
pub const INVALID_PARTITIONS: i16 = 37;
/// The replication factor is not valid.
pub const INVALID_REPLICATION_FACTOR: i16 = 38;
/// The assignment of replicas is not valid.
pub const INVALID_REPLICA_ASSIGNMENT: i16 = 39;
/// A setting is not valid.
pub const INVALID_CONFIG: i16 = 40;
/// Another broker is the controller.
pub const NOT_CONTROLLER: i16 = 41;
/// The request contradicts the protocol.
pub const INVALID_REQUEST: i16 = 42;
/// The log's format cannot answer the request.
pub const UNSUPPORTED_FOR_MESSAGE_FORMAT: i16 = 43;
/// The request breaks a policy of the cluster.
pub const POLICY_VIOLATION: i16 = 44;
/// A batch does not follow the producer's last one.
pub const OUT_OF_ORDER_SEQUENCE_NUMBER: i16 = 45;
/// The batch was written before.
pub const DUPLICATE_SEQUENCE_NUMBER: i16 = 46;
/// The producer's epoch is an old one.
pub const INVALID_PRODUCER_EPOCH: i16 = 47;
/// The request does not fit the state of the transaction.
pub const INVALID_TXN_STATE: i16 = 48;
/// The producer id does not belong to the transactional id.
pub const INVALID_PRODUCER_ID_MAPPING: i16 = 49;
/// The transaction timeout is longer than the broker allows.
pub const INVALID_TRANSACTION_TIMEOUT: i16 = 50;
/// The previous transaction is still ending.
pub const CONCURRENT_TRANSACTIONS: i16 = 51;
/// A marker comes from an earlier transaction coordinator.
pub const TRANSACTION_COORDINATOR_FENCED: i16 = 52;
/// Access to the transactional id is denied.
pub const TRANSACTIONAL_ID_AUTHORIZATION_FAILED: i16 = 53;
/// The broker has no authorizer.
pub const SECURITY_DISABLED: i16 = 54;
/// Another part of the request failed, so this one was not tried.
pub const OPERATION_NOT_ATTEMPTED: i16 = 55;
/// The broker's disk failed.
pub const KAFKA_STORAGE_ERROR: i16 = 56;
/// The credentials were refused.
pub const SASL_AUTHENTICATION_FAILED: i16 = 58;
/// The broker has no state for the producer.
pub const UNKNOWN_PRODUCER_ID: i16 = 59;
/// A partition is being reassigned.
pub const REASSIGNMENT_IN_PROGRESS: i16 = 60;
/// Delegation tokens are not enabled.
pub const DELEGATION_TOKEN_AUTH_DISABLED: i16 = 61;
/// There is no such delegation token.
pub const DELEGATION_TOKEN_NOT_FOUND: i16 = 62;
/// The user neither owns the delegation token nor may renew it.
pub const DELEGATION_TOKEN_OWNER_MISMATCH: i16 = 63;
/// The connection's login does not allow requests about delegation tokens.
pub const DELEGATION_TOKEN_REQUEST_NOT_ALLOWED: i16 = 64;
/// Access to the delegation token is denied.
pub const DELEGATION_TOKEN_AUTHORIZATION_FAILED: i16 = 65;
/// The delegation token has expired.
pub const DELEGATION_TOKEN_EXPIRED: i16 = 66;
/// The principal is not of the type `User`.
pub const INVALID_PRINCIPAL_TYPE: i16 = 67;
/// The group still has members.
pub const NON_EMPTY_GROUP: i16 = 68;
/// There is no such group.
pub const GROUP_ID_NOT_FOUND: i16 = 69;
/// There is no such fetch session.
pub const FETCH_SESSION_ID_NOT_FOUND: i16 = 70;
/// The fetch session expects another epoch.
pub const INVALID_FETCH_SESSION_EPOCH: i16 = 71;
/// The request's leader epoch is older than the broker's.
pub const FENCED_LEADER_EPOCH: i16 = 74;
/// The request's leader epoch is newer than the broker's.
pub const UNKNOWN_LEADER_EPOCH: i16 = 75;
/// The request's version does not allow the codec.
pub const UNSUPPORTED_COMPRESSION_TYPE: i16 = 76;
/// A new leader does not know its high watermark yet.
pub const OFFSET_NOT_AVAILABLE: i16 = 78;
/// The member must join again with the id it was given.
pub const MEMBER_ID_REQUIRED: i16 = 79;
/// The partition's first replica is not in sync.
pub const PREFERRED_LEADER_NOT_AVAILABLE: i16 = 80;
/// The group is full.
pub const GROUP_MAX_SIZE_REACHED: i16 = 81;
/// Another member has taken over the instance id.
pub const FENCED_INSTANCE_ID: i16 = 82;
/// None of the partition's replicas can lead it.
pub const ELIGIBLE_LEADERS_NOT_AVAILABLE: i16 = 83;
/// The partition already has the leader that the election would give it.
pub const ELECTION_NOT_NEEDED: i16 = 84;
/// There is no reassignment to cancel.
pub const NO_REASSIGNMENT_IN_PROGRESS: i16 = 85;
/// The group is reading the topic whose offsets were to be deleted.
pub const GROUP_SUBSCRIBED_TO_TOPIC: i16 = 86;
/// A record was refused.
pub const INVALID_RECORD: i16 = 87;
/// A transaction has a commit pending for the partition.
pub const UNSTABLE_OFFSET_COMMIT: i16 = 88;
/// A quota is used up.
pub const THROTTLING_QUOTA_EXCEEDED: i16 = 89;
/// A newer producer has taken over the transactional id.
pub const PRODUCER_FENCED: i16 = 90;
/// There is no such user or credential.
pub const RESOURCE_NOT_FOUND: i16 = 91;
/// The request names a user twice.
pub const DUPLICATE_RESOURCE: i16 = 92;
/// A SCRAM credential has no user, or too few or too many iterations.
pub const UNACCEPTABLE_CREDENTIAL: i16 = 93;
/// The feature cannot be given this level.
pub const INVALID_UPDATE_VERSION: i16 = 95;
/// The level of a feature could not be stored.
pub const FEATURE_UPDATE_FAILED: i16 = 96;
/// The broker knows no topic with this id.
pub const UNKNOWN_TOPIC_ID: i16 = 100;
/// The topic id differs from the log's.
pub const INCONSISTENT_TOPIC_ID: i16 = 103;
/// There is no such transactional id.
pub const TRANSACTIONAL_ID_NOT_FOUND: i16 = 105;
/// The fetch session mixes topic names and ids.
pub const FETCH_SESSION_TOPIC_ID_ERROR: i16 = 106;
/// The member's epoch is fenced.
pub const FENCED_MEMBER_EPOCH: i16 = 110;
/// Another member still holds the instance id.
pub const UNRELEASED_INSTANCE_ID: i16 = 111;
/// The broker has no such assignor.
pub const UNSUPPORTED_ASSIGNOR: i16 = 112;
/// The member's epoch is an old one.
pub const STALE_MEMBER_EPOCH: i16 = 113;
/// The request is for a controller, and was sent to a broker.
pub const MISMATCHED_ENDPOINT_TYPE: i16 = 114;
/// The request is neither for a broker nor for a controller.
pub const UNSUPPORTED_ENDPOINT_TYPE: i16 = 115;
/// The push is for a subscription to metrics that has since changed.
pub const UNKNOWN_SUBSCRIPTION_ID: i16 = 117;
/// The pushed metrics are larger than the broker allows.
pub const TELEMETRY_TOO_LARGE: i16 = 118;
/// The transaction must be aborted.
pub const TRANSACTION_ABORTABLE: i16 = 120;
/// The member does not hold the lock of a record that it acknowledged.
pub const INVALID_RECORD_STATE: i16 = 121;
/// The member has no share session on this broker.
pub const SHARE_SESSION_NOT_FOUND: i16 = 122;
/// The share session expects another epoch.
pub const INVALID_SHARE_SESSION_EPOCH: i16 = 123;
/// The leader's state of a share group is older than the stored one.
pub const FENCED_STATE_EPOCH: i16 = 124;
/// The subscription's pattern is not valid.
pub const INVALID_REGULAR_EXPRESSION: i16 = 128;
/// The client must return to its bootstrap servers.
pub const REBOOTSTRAP_REQUIRED: i16 = 129;
/// The broker has no room for another share session.
pub const SHARE_SESSION_LIMIT_REACHED: i16 = 133;
