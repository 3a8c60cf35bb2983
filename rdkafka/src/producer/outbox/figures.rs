//! The producer's part of the statistics.

use super::Outbox;
use crate::producer::context::PARTITION_UA;
use crate::runtime::lock;
use crate::statistics::{ExactlyOnceSemantics, Statistics};

impl Outbox {
    pub fn fill(&self, statistics: &mut Statistics) {
        let (outstanding, settings) = (self.inbox.outstanding(), &self.settings);
        (statistics.msg_cnt, statistics.msg_size) =
            (outstanding.messages as _, outstanding.bytes as _);
        statistics.msg_max = settings.max_messages as _;
        statistics.msg_size_max = settings.max_payload_bytes as _;

        let state = lock(&self.state);
        for topic in &state.topics {
            let unassigned = statistics.partition(&topic.name, PARTITION_UA);
            unassigned.msgq_cnt = (topic.held.len() + topic.declined.len()) as _;
            unassigned.msgs = topic.serial as _;
            let leaders = self.native.get().and_then(|native| native.leaders(&topic.name));
            for number in 0..leaders.as_ref().map_or(0, |leaders| leaders.partition_count()) {
                let leader = leaders.as_ref().and_then(|leaders| leaders.of(number)).unwrap_or(-1);
                let partition = statistics.partition(&topic.name, number);
                (partition.leader, partition.broker) = (leader, leader);
            }
            for (number, lane) in &topic.lanes {
                let lane = &state.lanes[*lane];
                let (waiting, written) = (lane.waiting(), lane.written);
                statistics.txmsgs += written.messages as i64;
                statistics.txmsg_bytes += written.bytes as i64;
                let partition = statistics.partition(&topic.name, *number);
                (partition.msgq_cnt, partition.msgq_bytes) =
                    (waiting.messages as _, waiting.bytes as _);
                (partition.txmsgs, partition.txbytes) = (written.messages as _, written.bytes as _);
                partition.msgs = (waiting.messages + written.messages + lane.failed) as _;
            }
        }
        statistics.eos = settings.is_idempotent.then(|| ExactlyOnceSemantics {
            idemp_state: state.standing.idempotence_name().into(),
            txn_state: state.standing.name().into(),
            txn_may_enq: settings.transactional_id.is_some()
                && state.standing.check_accepts_messages().is_ok(),
            producer_id: -1,
            producer_epoch: -1,
            ..ExactlyOnceSemantics::default()
        });
    }
}
