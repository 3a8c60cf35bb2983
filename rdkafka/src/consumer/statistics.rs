//! The consumer's part of the statistics.

use std::sync::Arc;

use gracchus::{ConsumerHandle, FetchState, TopicPartitionState};

use super::shared::Shared;
use super::state::{Partition, Position};
use crate::runtime::Task;
use crate::statistics::{self, ConsumerGroup, Statistics};

/// How librdkafka writes an offset that it does not have.
const NO_OFFSET: i64 = -1001;
const UNKNOWN: i64 = -1;

pub fn report(shared: &Arc<Shared>, reader: Option<ConsumerHandle>) -> Option<Task> {
    let (reader, consumer) = (reader?, shared.clone());
    statistics::report(&shared.core, move |statistics| fill(statistics, &consumer, &reader))
}

fn fill(statistics: &mut Statistics, shared: &Shared, reader: &ConsumerHandle) {
    let (logs, metrics) = (reader.state(), reader.metrics());
    statistics.rxmsgs = metrics.records() as i64;
    statistics.rxmsg_bytes = metrics.bytes() as i64;
    let read_committed = shared.core.config.text("isolation.level") == Some("read_committed");
    let has_joined = shared.member.group_member().is_some();
    shared.change(|state| {
        for (partition, (records, bytes)) in state.backlogs() {
            let figures = statistics.partition(partition.name.topic(), partition.name.partition());
            (figures.fetchq_cnt, figures.fetchq_size) = (records as i64, bytes as u64);
            fill_progress(figures, partition);
            if let Some(log) = logs.partition(&partition.name) {
                fill_log(figures, log, read_committed);
            }
        }
        let (steps, owned) = state.rebalance_figures();
        statistics.cgrp = shared.member.group().map(|_| ConsumerGroup {
            state: if has_joined { "up" } else { "init" }.into(),
            join_state: if has_joined && state.is_settled() { "steady" } else { "init" }.into(),
            rebalance_cnt: steps as i64,
            assignment_size: owned as i32,
            ..ConsumerGroup::default()
        });
    });
}

fn fill_progress(figures: &mut statistics::Partition, partition: &Partition) {
    let offset = |position: Option<Position>| position.map_or(NO_OFFSET, |at| at.offset);
    figures.desired = true;
    figures.app_offset = offset(partition.position);
    figures.stored_offset = offset(partition.stored);
    figures.committed_offset = offset(partition.committed);
    figures.eof_offset = partition.eof.unwrap_or(NO_OFFSET);
    (figures.rxmsgs, figures.msgs) = (partition.records, partition.records);
    figures.rxbytes = partition.bytes;
}

fn fill_log(figures: &mut statistics::Partition, log: &TopicPartitionState, read_committed: bool) {
    let state = match log.fetch_state() {
        FetchState::Fetching => "active",
        FetchState::AwaitReset => "offset-wait",
        FetchState::AwaitValidation => "validate-epoch-wait",
        _ => "none",
    };
    figures.fetch_state = state.into();
    figures.leader = log.leader().unwrap_or(-1);
    figures.broker = log.preferred_replica().unwrap_or(figures.leader);
    figures.next_offset = log.position().unwrap_or(0);
    figures.lo_offset = log.log_start_offset().unwrap_or(NO_OFFSET);
    figures.hi_offset = log.high_watermark().unwrap_or(NO_OFFSET);
    figures.ls_offset = log.last_stable_offset().unwrap_or(figures.hi_offset);
    let end = if read_committed { figures.ls_offset } else { figures.hi_offset };
    let lag = |offset: i64| if (0..=end).contains(&offset) { end - offset } else { UNKNOWN };
    figures.consumer_lag = lag(figures.committed_offset);
    figures.consumer_lag_stored = lag(figures.stored_offset);
}
