//! The best settings found for each client but librdkafka.
//!
//! Swept for reading: the runtime, records a poll from 500 to all, fetches of 1 to 50 MiB, socket
//! buffers, pools and the collector's pace. For writing: batches of 16 KiB to 1 MB, and lingers up
//! to 50 ms. Two to five settings were tried for `threads`, and two for `tasks`. Those for skew,
//! latency, trickles, a lone sender, stalling and idling were chosen, not swept.
//! For share groups: 500 to 100,000 records a fetch, both acquire modes, fetches from 1 MiB up, and
//! again the runtime, socket buffers, pools and the collector's pace.

use peer::Mode;

use super::Settings;

const ONE_THREAD: &str = "tokio=current-thread";
const LONG_POLLS: &str = "max.poll.records=2000";
/// The kernel then sizes the buffer itself.
const AUTO_RECEIVE_BUFFER: &str = "receive.buffer.bytes=-1";
const SMALL_FETCHES: &str = "fetch.max.bytes=2097152";
const TINY_FETCHES: &str = "fetch.max.bytes=16384";
const DEEP_FETCHES: &str = "max.partition.fetch.bytes=4194304";
/// All that the broker locks at once, which is 2,000 records of each partition.
const ALL_LOCKS: &str = "max.poll.records=24000";
const LARGE_BATCHES: &str = "batch.size=1000000";
/// One for each of 100 partitions fits the default `buffer.memory` several times.
const MODERATE_BATCHES: &str = "batch.size=65536";

pub fn kacrab(mode: Mode, family: &str) -> Settings {
    match (mode, family) {
        (Mode::Read, "stalled") => &[TINY_FETCHES],
        (Mode::Read, "first") => &[ONE_THREAD],
        // It waits for the idle broker's answer too.
        (Mode::Read, "skew") => {
            &[LONG_POLLS, AUTO_RECEIVE_BUFFER, DEEP_FETCHES, "fetch.max.wait.ms=1"]
        }
        (Mode::Read, _) => &[ONE_THREAD, LONG_POLLS, AUTO_RECEIVE_BUFFER, SMALL_FETCHES],
        (Mode::Group, _) => &["fetch.max.wait.ms=10000"],
        (Mode::Listen, _) => &[ONE_THREAD],
        (Mode::Share, _) => &[ONE_THREAD, "max.poll.records=12000", AUTO_RECEIVE_BUFFER],
        // With more in flight it sends batches out of sequence, and then writes some twice.
        (Mode::Write, "threads") => {
            &[MODERATE_BATCHES, "linger.ms=50", "max.in.flight.requests.per.connection=1"]
        }
        // Its default level of lz4 is the slow, thorough one.
        (Mode::Write, _) => &[LARGE_BATCHES, "linger.ms=50", "compression.lz4.level=1"],
        (Mode::Await, _) => &[ONE_THREAD, "linger.ms=0"],
        (Mode::Pace, _) => java(mode, family),
    }
}

pub fn krafka(mode: Mode, family: &str) -> Settings {
    const DEEP_BUFFER: &str = "max.buffered.records=200000";
    match (mode, family) {
        (Mode::Read, "stalled") => &[TINY_FETCHES, "max.partition.fetch.bytes=16384"],
        (Mode::Read, "first") => &[ONE_THREAD],
        (Mode::Read, "skew") => &["max.poll.records=-1", DEEP_FETCHES, "fetch.max.wait.ms=1"],
        (Mode::Read, _) => &[ONE_THREAD, "max.poll.records=5000", DEEP_BUFFER, SMALL_FETCHES],
        (Mode::Group, _) => &["fetch.max.wait.ms=10000"],
        (Mode::Listen, _) => &[ONE_THREAD],
        (Mode::Share, _) => &[ONE_THREAD, ALL_LOCKS, "batch.size=24000"],
        (Mode::Write, "threads") => &["batch.size=262144", "linger.ms=20"],
        (Mode::Write, _) => &[ONE_THREAD, "batch.size=262144", "linger.ms=20"],
        (Mode::Await, _) => &[ONE_THREAD, "linger.ms=0"],
        (Mode::Pace, _) => java(mode, family),
    }
}

pub fn confluent(mode: Mode, family: &str) -> Settings {
    match (mode, family) {
        (Mode::Read, "first") => &[ONE_THREAD],
        (Mode::Read, "stalled" | "skew") | (Mode::Group | Mode::Pace, _) => java(mode, family),
        (Mode::Read, _) => &[ONE_THREAD, LONG_POLLS, AUTO_RECEIVE_BUFFER, SMALL_FETCHES],
        (Mode::Listen, _) => &[ONE_THREAD],
        (Mode::Share, _) => &[],
        (Mode::Write, "threads") => &[MODERATE_BATCHES, "linger.ms=50"],
        (Mode::Write, _) => &[LARGE_BATCHES, "linger.ms=50"],
        (Mode::Await, _) => &[ONE_THREAD, "linger.ms=0"],
    }
}

pub fn franz_go(mode: Mode, family: &str) -> Settings {
    const POOLS: &str = "WithPools=true";
    const RARE_COLLECTIONS: &str = "GOGC=800";
    match (mode, family) {
        (Mode::Read, "stalled") => &["FetchMaxBytes=16384"],
        (Mode::Read, "first") | (Mode::Group, _) => &[],
        (Mode::Read, "skew") => &[POOLS, RARE_COLLECTIONS, "FetchMaxPartitionBytes=4194304"],
        (Mode::Read, _) => &[POOLS, RARE_COLLECTIONS, "FetchMaxBytes=2097152"],
        (Mode::Listen, _) => &[POOLS, RARE_COLLECTIONS],
        (Mode::Share, _) => &[POOLS, RARE_COLLECTIONS, "ShareMaxRecords=24000"],
        // Its sticky partitioner ignores keys.
        (Mode::Write, "threads") => &[RARE_COLLECTIONS],
        (Mode::Write, _) => {
            &[RARE_COLLECTIONS, "RecordPartitioner=Sticky", "StreamingCompression=true"]
        }
        (Mode::Pace, "trickle") => &[RARE_COLLECTIONS, "ProducerLinger=1"],
        (Mode::Await | Mode::Pace, _) => &[RARE_COLLECTIONS, "ProducerLinger=0"],
    }
}

pub fn java(mode: Mode, family: &str) -> Settings {
    match (mode, family) {
        (Mode::Read, "stalled") => &[TINY_FETCHES],
        (Mode::Read, "first") | (Mode::Listen, _) => &[],
        (Mode::Read, "skew") => &[LONG_POLLS, AUTO_RECEIVE_BUFFER, DEEP_FETCHES],
        (Mode::Read, _) => &["max.poll.records=5000", AUTO_RECEIVE_BUFFER],
        (Mode::Group, _) => &["fetch.max.wait.ms=10000"],
        (Mode::Share, _) => &[ALL_LOCKS, AUTO_RECEIVE_BUFFER, SMALL_FETCHES],
        (Mode::Write, "threads") => &[MODERATE_BATCHES, "linger.ms=50", "send.buffer.bytes=-1"],
        (Mode::Write, _) => &["batch.size=262144", "linger.ms=20", "send.buffer.bytes=-1"],
        (Mode::Pace, "trickle") => &["linger.ms=1"],
        (Mode::Await | Mode::Pace, _) => &["linger.ms=0"],
    }
}
