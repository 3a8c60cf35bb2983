//! Share groups (KIP-932): their members, their start offsets, and where a new one starts.

mod changes;
mod describe;
mod info;
mod offsets;
mod start;

pub(super) use describe::describe_share;
pub use info::{ShareGroupInfo, ShareMemberInfo};
pub use offsets::ShareOffset;

use crate::Error;

/// Says how to turn share groups on, if that is what an error calls for.
pub(super) fn explain_unsupported(error: Error) -> Error {
    let advice = "they are on by default from Kafka 4.2; turn them on in Kafka 4.1 or an upgraded \
        cluster with `gracchus brokers features upgrade share.version=1 --execute`";
    error.if_cluster_lacks("share groups", advice)
}
