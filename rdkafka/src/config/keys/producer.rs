//! The keys of a producer, which an admin client has too.

use super::Rule::{Always, Harmless, IfSet, Own, Refused};
use super::{Key, MAX, MINUTE};
use crate::config::values::Kind::{Acks, Checked, Choice, Flag, Fraction, Integer, Pointer, Text};

fn is_partitioner(name: &str) -> bool {
    let hash = name.strip_suffix("_random").unwrap_or(name);
    name == "random" || ["consistent", "murmur2", "fnv1a"].contains(&hash)
}

pub(super) const KEYS: &[Key] = rows! {
    "enable.idempotence": Flag(false) => Always;
    "transaction.timeout.ms": Integer(1000, MAX, MINUTE) => Always;
    "queue.buffering.max.ms" | "linger.ms": Fraction(900_000.0, 5.0) => Always;
    "queue.buffering.max.kbytes": Integer(1, MAX, 1 << 20) => Always;
    "compression.codec" | "compression.type": Choice(&["none", "gzip", "snappy", "lz4", "zstd"])
        => Always;
    "batch.size": Integer(1, MAX, 1_000_000) => Always;

    "transactional.id": Text(None) => Own;
    "enable.gapless.guarantee": Flag(false) => Own;
    "queue.buffering.max.messages": Integer(0, MAX, 100_000) => Own;
    "message.send.max.retries" | "retries": Integer(0, MAX, MAX) => Own;
    "batch.num.messages": Integer(1, 1_000_000, 10_000) => Own;
    "delivery.report.only.error": Flag(false) => Own;
    "sticky.partitioning.linger.ms": Integer(0, 15 * MINUTE, 10) => Own;

    "queue.buffering.backpressure.threshold": Integer(1, 1_000_000, 1) => Harmless;
    "dr_cb" | "dr_msg_cb": Pointer => Harmless;
};

pub(super) const TOPIC_KEYS: &[Key] = rows! {
    "request.required.acks" | "acks": Acks => Always;
    "message.timeout.ms" | "delivery.timeout.ms": Integer(0, MAX, 5 * MINUTE) => Always;
    "partitioner": Checked("consistent_random", is_partitioner) => Always;
    "compression.level": Integer(-1, 12, -1) => IfSet;
    "compression.codec" | "compression.type":
        Choice(&["inherit", "none", "gzip", "snappy", "lz4", "zstd"]) => Own;

    "queuing.strategy": Choice(&["fifo", "lifo"])
        => Refused("records always go in the order in which they were sent", &["fifo"]), deprecated;

    // A write that waits too long for replicas is retried either way, within message.timeout.ms.
    "request.timeout.ms": Integer(1, 15 * MINUTE, 30_000) => Harmless;
    "produce.offset.report": Flag(false) => Harmless, deprecated;
    "partitioner_cb" | "msg_order_cmp": Pointer => Harmless;
};
