//! The keys of a consumer.

use super::Rule::{Always, Harmless, IfSet, Own, Refused};
use super::{DAY, HOUR, Key, MAX, MINUTE};
use crate::config::values::Kind::{Choice, Flag, Integer, Pointer, Text};

const NO_FILES: &str = "offsets are committed to the group, and never to a file";

pub(super) const KEYS: &[Key] = rows! {
    "group.id": Text(None) => IfSet;
    "group.instance.id": Text(None) => IfSet;
    "group.protocol": Choice(&["classic", "consumer"]) => Always;
    "group.remote.assignor": Text(None) => IfSet;
    "partition.assignment.strategy": Text(Some("range,roundrobin")) => Always;
    "session.timeout.ms": Integer(1, HOUR, 45_000) => Always;
    "heartbeat.interval.ms": Integer(1, HOUR, 3000) => Always;
    "max.poll.interval.ms": Integer(1, DAY, 5 * MINUTE) => Always;
    "enable.auto.commit": Flag(true) => Always;
    "auto.commit.interval.ms": Integer(0, DAY, 5000) => Always;
    "isolation.level": Choice(&["read_committed", "read_uncommitted"]) => Always;
    "fetch.wait.max.ms": Integer(0, 5 * MINUTE, 500) => Always;
    "fetch.min.bytes": Integer(0, MAX, 1) => Always;
    "fetch.max.bytes": Integer(0, MAX - 512, 50 << 20) => Always;
    "fetch.message.max.bytes" | "max.partition.fetch.bytes": Integer(1, 1_000_000_000, 1 << 20)
        => IfSet;
    "queued.max.messages.kbytes": Integer(1, MAX / 1024, 64 << 10) => Always;
    "check.crcs": Flag(false) => IfSet;

    "enable.auto.offset.store": Flag(true) => Own;
    "enable.partition.eof": Flag(false) => Own;

    "group.protocol.type": Text(Some("consumer"))
        => Refused("a member always joins as a consumer", &["consumer"]);
    "offset.store.method": Choice(&["broker", "none", "file"])
        => Refused(NO_FILES, &["broker", "none"]), deprecated;

    "coordinator.query.interval.ms": Integer(1, HOUR, 10 * MINUTE) => Harmless;
    "queued.min.messages": Integer(1, 10_000_000, 100_000) => Harmless;
    "fetch.queue.backoff.ms": Integer(0, 5 * MINUTE, 1000) => Harmless;
    "fetch.error.backoff.ms": Integer(0, 5 * MINUTE, 500) => Harmless;
    // These two are for share groups, which rdkafka does not offer.
    "max.poll.records": Integer(1, MAX, 500) => Harmless;
    "share.acknowledgement.mode": Text(Some("implicit")) => Harmless;
    "consume_cb" | "rebalance_cb" | "offset_commit_cb": Pointer => Harmless;
};

pub(super) const TOPIC_KEYS: &[Key] = rows! {
    "auto.offset.reset": Choice(&["largest|latest|end", "smallest|earliest|beginning", "error"])
        => Always;
    "offset.store.method": Choice(&["broker", "file"]) => Refused(NO_FILES, &["broker"]), deprecated;
    // The rest are for librdkafka's oldest consumer, which rdkafka does not offer.
    "auto.commit.enable" | "enable.auto.commit": Flag(true) => Harmless, deprecated;
    "auto.commit.interval.ms": Integer(10, DAY, MINUTE) => Harmless;
    "offset.store.path": Text(Some(".")) => Harmless, deprecated;
    "offset.store.sync.interval.ms": Integer(-1, DAY, -1) => Harmless, deprecated;
    "consume.callback.max.messages": Integer(0, 1_000_000, 0) => Harmless;
};
