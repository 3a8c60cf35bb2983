//! The figures of topics and partitions.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};

use super::{Statistics, Window};

/// What librdkafka gives for an offset that it does not know.
const NO_OFFSET: i64 = -1001;

/// A topic that the client works with.
#[derive(Serialize, Deserialize, Debug, Default, Clone)]
pub struct Topic {
    /// Its name.
    pub topic: String,
    /// The milliseconds since a broker described it.
    pub metadata_age: i64,
    /// The sizes in bytes of the batches that were sent.
    pub batchsize: Window,
    /// The numbers of records in them.
    pub batchcnt: Window,
    /// Its partitions, by number.
    pub partitions: HashMap<i32, Partition>,
}

/// A partition that the client works with. An offset that is not known is -1001.
#[derive(Serialize, Deserialize, Debug, Default, Clone)]
pub struct Partition {
    /// Its number.
    pub partition: i32,
    /// The broker that it is read from or written to, or -1.
    pub broker: i32,
    /// Its leader, or -1.
    pub leader: i32,
    /// Whether the application has asked to read it.
    pub desired: bool,
    /// Whether the brokers do not list it.
    pub unknown: bool,
    /// How many records wait to be sent.
    pub msgq_cnt: i64,
    /// Their size in bytes.
    pub msgq_bytes: u64,
    /// The records in librdkafka's second queue. It is always 0.
    pub xmit_msgq_cnt: i64,
    /// Their size. It is always 0.
    pub xmit_msgq_bytes: u64,
    /// How many fetched records wait for a poll.
    pub fetchq_cnt: i64,
    /// Their size in bytes.
    pub fetchq_size: u64,
    /// How it is being read, such as `none`, `offset-query` or `active`.
    pub fetch_state: String,
    /// The logical offset that is being looked up.
    pub query_offset: i64,
    /// The offset to fetch next.
    pub next_offset: i64,
    /// The offset after the last record that was handed out.
    pub app_offset: i64,
    /// The offset to commit next.
    pub stored_offset: i64,
    /// The offset that was committed last.
    pub committed_offset: i64,
    /// The offset at which the end was last reported.
    pub eof_offset: i64,
    /// Where the log starts.
    pub lo_offset: i64,
    /// Where the log ends.
    pub hi_offset: i64,
    /// Where the log ends for a reader of committed records.
    pub ls_offset: i64,
    /// How far the committed offset is from the end, or -1.
    pub consumer_lag: i64,
    /// How far the stored offset is from the end, or -1.
    pub consumer_lag_stored: i64,
    /// Records sent.
    pub txmsgs: u64,
    /// Their size in bytes.
    pub txbytes: u64,
    /// Records received.
    pub rxmsgs: u64,
    /// Their size in bytes.
    pub rxbytes: u64,
    /// Records that a producer was given, or that a consumer received.
    pub msgs: u64,
    /// Fetched records that were dropped as out of date.
    pub rx_ver_drops: u64,
    /// Records that were sent and are not yet confirmed.
    pub msgs_inflight: i64,
    /// The sequence number that is expected to be confirmed next.
    pub next_ack_seq: i64,
    /// The sequence number that is expected to fail next.
    pub next_err_seq: i64,
    /// librdkafka's own number for the last confirmed record.
    pub acked_msgid: u64,
}

impl Statistics {
    /// The entry of a partition, which is added with nothing known of it if there is none.
    pub(crate) fn partition(&mut self, topic: &str, partition: i32) -> &mut Partition {
        let new_topic = |name: &String| Topic { topic: name.clone(), ..Topic::default() };
        let topic = self.topics.entry(topic.to_owned()).or_insert_with_key(new_topic);
        topic.partitions.entry(partition).or_insert_with(|| Partition {
            partition,
            broker: -1,
            leader: -1,
            fetch_state: "none".to_owned(),
            query_offset: NO_OFFSET,
            app_offset: NO_OFFSET,
            stored_offset: NO_OFFSET,
            committed_offset: NO_OFFSET,
            eof_offset: NO_OFFSET,
            lo_offset: NO_OFFSET,
            hi_offset: NO_OFFSET,
            ls_offset: NO_OFFSET,
            consumer_lag: -1,
            consumer_lag_stored: -1,
            ..Partition::default()
        })
    }
}
