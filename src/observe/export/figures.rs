//! Every name that is exported. A new figure needs a line here, and a row in `docs/metrics.md`.

use super::family::{Figure, Table};
use crate::TopicPartitionState;
use crate::observe::{
    ConsumerReport, ProcessMetrics, ProducerMetrics, SendCounts, ShareReport, Traffic,
};

/// One assigned partition.
pub struct Partition {
    pub lag: Option<i64>,
    pub state: TopicPartitionState,
}

#[rustfmt::skip]
pub const BROKER: Table<Traffic> = Table { labels: &["client_id", "broker"], figures: &[
    Figure::counter("gracchus_requests_total", "Requests sent.", Traffic::requests),
    Figure::counter("gracchus_responses_total", "Responses received.", Traffic::responses),
    Figure::counter("gracchus_sent_bytes_total", "Bytes of requests.", Traffic::bytes_sent),
    Figure::counter("gracchus_received_bytes_total", "Bytes of responses.", Traffic::bytes_received),
    Figure::counter("gracchus_request_errors_total", "Requests that got no readable response.", Traffic::errors),
    Figure::counter("gracchus_request_retries_total", "Attempts that followed a failure.", Traffic::retries),
    Figure::counter("gracchus_connections_opened_total", "Connections opened.", Traffic::connections_opened),
    Figure::counter("gracchus_connections_closed_total", "Connections closed or broken.", Traffic::connections_closed),
    Figure::counter("gracchus_connections_failed_total", "Attempts to connect that failed.", Traffic::connections_failed),
    Figure::gauge("gracchus_connections", "Open connections.", |it| Some(it.connections_opened() as f64 - it.connections_closed() as f64)),
    Figure::gauge("gracchus_requests_in_flight", "Requests that await a response.", |it| Some(it.in_flight() as f64)),
]};

#[rustfmt::skip]
pub const PRODUCER: Table<ProducerMetrics> = Table { labels: &["client_id"], figures: &[
    Figure::counter("gracchus_producer_buffer_waits_total", "Sends that found no room in the memory budget.", ProducerMetrics::buffer_waits),
    Figure::gauge("gracchus_producer_waiting_sends", "Sends that are in line for room.", |it| Some(it.waiting_sends() as f64)),
    Figure::gauge("gracchus_producer_buffered_bytes", "The memory budget in use.", |it| Some(it.buffered_bytes() as f64)),
]};

#[rustfmt::skip]
pub const PRODUCER_TOPIC: Table<SendCounts> = Table { labels: &["client_id", "topic"], figures: &[
    Figure::counter("gracchus_producer_records_total", "Records written.", SendCounts::records),
    Figure::counter("gracchus_producer_batches_total", "Batches written.", SendCounts::batches),
    Figure::counter("gracchus_producer_bytes_total", "Bytes of written batches, as sent.", SendCounts::bytes),
    Figure::counter("gracchus_producer_uncompressed_bytes_total", "Bytes of written batches, before compression.", SendCounts::uncompressed_bytes),
    Figure::counter("gracchus_producer_failed_records_total", "Records that failed for good.", SendCounts::failed_records),
    Figure::counter("gracchus_producer_errors_total", "Attempts to write a batch that failed.", SendCounts::errors),
    Figure::counter("gracchus_producer_retries_total", "Batches sent again.", SendCounts::retries),
]};

#[rustfmt::skip]
pub const CONSUMER: Table<ConsumerReport> = Table { labels: &["client_id", "group"], figures: &[
    Figure::counter("gracchus_consumer_records_total", "Records handed out.", |it| it.metrics.records()),
    Figure::counter("gracchus_consumer_bytes_total", "Bytes of records handed out.", |it| it.metrics.bytes()),
    Figure::counter("gracchus_consumer_fetches_total", "Fetch responses received.", |it| it.metrics.fetches()),
    Figure::counter("gracchus_consumer_fetched_bytes_total", "Bytes of batches in fetch responses.", |it| it.metrics.fetched_bytes()),
    Figure::counter("gracchus_consumer_decoded_bytes_total", "Bytes of decoded batches, as they came.", |it| it.metrics.decoded_bytes()),
    Figure::counter("gracchus_consumer_uncompressed_bytes_total", "Bytes of decoded batches, after decompression.", |it| it.metrics.uncompressed_bytes()),
    Figure::counter("gracchus_consumer_commits_total", "Commits that were confirmed.", |it| it.metrics.commits()),
    Figure::counter("gracchus_consumer_commit_failures_total", "Commits that failed.", |it| it.metrics.commit_failures()),
    Figure::counter("gracchus_consumer_rebalances_total", "Assignments that the group has made.", |it| it.metrics.rebalances()),
    Figure::counter("gracchus_consumer_lost_partitions_total", "Partitions lost without a handover.", |it| it.metrics.lost_partitions()),
    Figure::counter("gracchus_consumer_errors_total", "Fetches, commits, joins and heartbeats that failed.", |it| it.metrics.errors()),
    Figure::counter("gracchus_consumer_retries_total", "Such failures that were tried again.", |it| it.metrics.retries()),
    Figure::counter("gracchus_consumer_outages_total", "Outages that lasted long enough to be reported.", |it| it.metrics.outages()),
    Figure::gauge("gracchus_consumer_alive", "1 if it is alive, and otherwise 0.", |it| Some(it.health.is_alive().into())),
    Figure::gauge("gracchus_consumer_ready", "1 if it is ready, and otherwise 0.", |it| Some(it.health.is_ready().into())),
    Figure::gauge("gracchus_consumer_assigned_partitions", "Partitions assigned.", |it| Some(it.state.partitions().count() as f64)),
    Figure::gauge("gracchus_consumer_buffered_bytes", "The memory budget in use.", |it| Some(it.metrics.buffered_bytes() as f64)),
]};

#[rustfmt::skip]
pub const PARTITION: Table<Partition> = Table { labels: &["client_id", "group", "topic", "partition"], figures: &[
    Figure::gauge("gracchus_consumer_lag_records", "Offsets from the position to the end of the log.", |it| Some(it.lag? as f64)),
    Figure::gauge("gracchus_consumer_in_flight_records", "Records that await their acknowledgement.", |it| Some(it.state.in_flight() as f64)),
    Figure::gauge("gracchus_consumer_unfinished_age_seconds", "How long commits have waited for the first unfinished record.", |it| Some(it.state.first_unfinished().map_or(0.0, |first| first.age().as_secs_f64()))),
]};

#[rustfmt::skip]
pub const SHARE_CONSUMER: Table<ShareReport> = Table { labels: &["client_id", "group"], figures: &[
    Figure::counter("gracchus_share_consumer_records_total", "Records handed out.", |it| it.metrics.records()),
    Figure::counter("gracchus_share_consumer_redelivered_total", "Those of them that had been delivered before.", |it| it.metrics.redelivered()),
    Figure::counter("gracchus_share_consumer_accepted_total", "Records whose acceptance was confirmed.", |it| it.metrics.accepted()),
    Figure::counter("gracchus_share_consumer_released_total", "Records whose release was confirmed.", |it| it.metrics.released()),
    Figure::counter("gracchus_share_consumer_rejected_total", "Records whose rejection was confirmed.", |it| it.metrics.rejected()),
    Figure::counter("gracchus_share_consumer_failed_acknowledgements_total", "Records that were accepted or rejected without a confirmation.", |it| it.metrics.failed_acknowledgements()),
    Figure::counter("gracchus_share_consumer_renewals_total", "Renewals of a record's lock.", |it| it.metrics.renewals()),
    Figure::counter("gracchus_share_consumer_lost_locks_total", "Records that lost their lock before they were settled.", |it| it.metrics.lost_locks()),
    Figure::counter("gracchus_share_consumer_fetches_total", "Fetch responses received.", |it| it.metrics.fetches()),
    Figure::counter("gracchus_share_consumer_fetched_bytes_total", "Bytes of batches in fetch responses.", |it| it.metrics.fetched_bytes()),
    Figure::counter("gracchus_share_consumer_errors_total", "Connections, heartbeats, fetches and acknowledgements that failed.", |it| it.metrics.errors()),
    Figure::gauge("gracchus_share_consumer_alive", "1 if it is alive, and otherwise 0.", |it| Some(it.health.is_alive().into())),
    Figure::gauge("gracchus_share_consumer_ready", "1 if it is ready, and otherwise 0.", |it| Some(it.health.is_ready().into())),
    Figure::gauge("gracchus_share_consumer_assigned_partitions", "Partitions assigned.", |it| Some(it.assigned_partitions as f64)),
    Figure::gauge("gracchus_share_consumer_locked_records", "Records that are acquired and not settled.", |it| Some(it.metrics.locked() as f64)),
    Figure::gauge("gracchus_share_consumer_buffered_bytes", "The memory budget in use.", |it| Some(it.metrics.buffered_bytes() as f64)),
]};

#[rustfmt::skip]
pub const HANDLERS: Table<ProcessMetrics> = Table { labels: &["client_id", "group"], figures: &[
    Figure::counter("gracchus_handler_records_total", "Records that the handler has finished.", ProcessMetrics::handled),
    Figure::counter("gracchus_handler_retries_total", "Failures of the handler that were tried again.", ProcessMetrics::retries),
    Figure::counter("gracchus_handler_dead_letters_total", "Dead letters that were confirmed.", ProcessMetrics::dead_letters),
    Figure::counter("gracchus_handler_released_total", "Records that were given back unfinished.", ProcessMetrics::released),
    Figure::counter("gracchus_handler_cancelled_total", "Handlers that outlasted their partition or their run.", ProcessMetrics::cancelled),
    Figure::gauge("gracchus_handler_running_records", "Records whose handler is running.", |it| Some(it.running() as f64)),
    Figure::gauge("gracchus_handler_waiting_records", "Records that wait for their turn or their retry.", |it| Some(it.waiting() as f64)),
]};

/// A histogram, whose values come from the hooks one by one.
pub struct Sampled {
    pub name: &'static str,
    pub labels: &'static [&'static str],
    pub help: &'static str,
}

macro_rules! histograms {
    ($($constant:ident: $name:literal, $labels:expr, $help:literal;)*) => {
        $(pub const $constant: Sampled = Sampled { name: $name, labels: &$labels, help: $help };)*
        pub const HISTOGRAMS: &[Sampled] = &[$($constant),*];
    };
}

histograms! {
    REQUEST_DURATION: "gracchus_request_duration_seconds", ["client_id", "broker", "api"], "The time from a request to its response.";
    THROTTLE_DURATION: "gracchus_throttle_duration_seconds", ["client_id", "broker", "api"], "Pauses that brokers asked for.";
    BATCH_SIZE: "gracchus_producer_batch_size_bytes", ["client_id"], "The size of written batches, as sent.";
    QUEUE_DURATION: "gracchus_producer_queue_duration_seconds", ["client_id"], "How long written batches waited to be sent.";
    SEND_DURATION: "gracchus_producer_send_duration_seconds", ["client_id"], "The time from queueing a batch to its confirmation.";
    COMMIT_DURATION: "gracchus_consumer_commit_duration_seconds", ["client_id", "group"], "How long confirmed commit requests took.";
    REBALANCE_DURATION: "gracchus_consumer_rebalance_duration_seconds", ["client_id", "group"], "How long rebalances took.";
}

#[cfg(test)]
mod tests {
    use super::*;

    fn row(name: &str, kind: &str, labels: &[&str], help: &str) -> String {
        format!("| `{name}` | {kind} | `{}` | {help} |", labels.join("`, `"))
    }

    fn rows<T>(table: &Table<T>) -> Vec<String> {
        let of = |it: &Figure<T>| match it.is_gauge() {
            true => row(it.name, "gauge", &[table.labels, &["slot"]].concat(), it.help),
            false => row(it.name, "counter", table.labels, it.help),
        };
        table.figures.iter().map(of).collect()
    }

    #[test]
    fn the_manual_lists_exactly_what_is_exported() {
        let histograms = HISTOGRAMS.iter().map(|it| row(it.name, "histogram", it.labels, it.help));
        let tables = [
            rows(&BROKER),
            rows(&PRODUCER),
            rows(&PRODUCER_TOPIC),
            rows(&CONSUMER),
            rows(&PARTITION),
            rows(&SHARE_CONSUMER),
            rows(&HANDLERS),
        ];
        let exported = Vec::from_iter(tables.into_iter().flatten().chain(histograms));
        let manual = include_str!("../../../docs/metrics.md").lines();
        let listed = Vec::from_iter(manual.filter(|line| line.starts_with("| `gracchus_")));
        assert!(listed == exported, "docs/metrics.md should have:\n{}", exported.join("\n"));
    }
}
