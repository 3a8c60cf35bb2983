//! What a client may do with a resource, as one bit for each operation.
//!
//! As on a broker without an authorizer, that is all that can be done with it.

const READ: i32 = 1 << 3;
const WRITE: i32 = 1 << 4;
const CREATE: i32 = 1 << 5;
const DELETE: i32 = 1 << 6;
const ALTER: i32 = 1 << 7;
const DESCRIBE: i32 = 1 << 8;
const CLUSTER_ACTION: i32 = 1 << 9;
const DESCRIBE_CONFIGS: i32 = 1 << 10;
const ALTER_CONFIGS: i32 = 1 << 11;
const IDEMPOTENT_WRITE: i32 = 1 << 12;
const COMMON: i32 = DESCRIBE | DESCRIBE_CONFIGS | ALTER_CONFIGS;

pub(crate) const TOPIC: i32 = COMMON | READ | WRITE | CREATE | DELETE | ALTER;
pub(crate) const GROUP: i32 = COMMON | READ | DELETE;
pub(crate) const CLUSTER: i32 = COMMON | CREATE | ALTER | CLUSTER_ACTION | IDEMPOTENT_WRITE;

pub(crate) fn if_asked(is_asked: bool, operations: i32) -> i32 {
    if is_asked { operations } else { i32::MIN }
}
