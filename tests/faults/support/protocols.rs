//! The settings for each way of rebalancing.

use gracchus::assignor::{CooperativeSticky, Range};
use gracchus::{ConsumerBuilder, GroupProtocol};

use super::millis;

pub type ProtocolSettings = fn(ConsumerBuilder) -> ConsumerBuilder;

/// Eager, cooperative and KIP-848, each with a heartbeat every 100 ms.
pub const PROTOCOLS: [ProtocolSettings; 3] = [
    |member| member.assignor(Range).heartbeat_interval(millis(100)),
    |member| member.assignor(CooperativeSticky).heartbeat_interval(millis(100)),
    |member| member.group_protocol(GroupProtocol::Consumer),
];
