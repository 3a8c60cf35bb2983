//! The one directory of each broker, and the sizes of the replicas in it.

use kafka_protocol::messages::describe_log_dirs_response::{
    DescribeLogDirsPartition, DescribeLogDirsResult, DescribeLogDirsTopic,
};
use kafka_protocol::messages::{DescribeLogDirsRequest, DescribeLogDirsResponse};

use super::{by_topic, existing};
use crate::handlers::{Call, Handler, text};
use crate::request::Subject;

const PATH: &str = "/var/lib/kafka/data";
/// The size that the disk is said to have. Logs may outgrow it.
const CAPACITY: i64 = 1 << 40;
const TOP_LEVEL_ERROR_SINCE: i16 = 3;

impl Handler for DescribeLogDirsRequest {
    fn subject(&self, _: &Call<'_>) -> Subject {
        let topics = self.topics.iter().flatten();
        Subject::of_partitions(topics.map(|it| (it.topic.as_str(), it.partitions.clone())))
    }

    async fn handle(self, call: &Call<'_>) -> DescribeLogDirsResponse {
        let response = DescribeLogDirsResponse::default().with_throttle_time_ms(call.throttle_ms());
        let directory = DescribeLogDirsResult::default().with_log_dir(text(PATH));
        if let (Err(code), TOP_LEVEL_ERROR_SINCE..) = (call.check_top_level(), call.version) {
            return response.with_error_code(code);
        }
        if let Err(code) = call.check() {
            return response.with_results(vec![directory.with_error_code(code)]);
        }
        let named = self.topics.is_some().then(|| self.subject(call).partitions);
        let state = call.shared.state();
        let size_here = |(topic, index): (&str, i32)| {
            let is_here = state.replicas(topic, index).ok()?.contains(&call.broker);
            is_here.then(|| state.topics.expect(topic, index).log.size() as i64)
        };
        let used: i64 = existing(&state.topics, None).into_iter().filter_map(size_here).sum();
        let replicas = existing(&state.topics, named.as_deref()).into_iter().filter_map(|key| {
            let replica = DescribeLogDirsPartition::default().with_partition_index(key.1);
            Some((key.0, replica.with_partition_size(size_here(key)?)))
        });
        let topics = by_topic(replicas).map(|(name, partitions)| {
            DescribeLogDirsTopic::default().with_name(name).with_partitions(partitions)
        });
        let directory = directory
            .with_topics(topics.collect())
            .with_total_bytes(CAPACITY)
            .with_usable_bytes((CAPACITY - used).max(0));
        response.with_results(vec![directory])
    }
}
