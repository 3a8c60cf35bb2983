//! DescribeLogDirs and AlterReplicaLogDirs.

use std::sync::Arc;

use crate::messages::TopicOutcomes;
use crate::{ErrorCode, Throttle};

structures! {
    /// `None` asks for every partition.
    pub struct DescribeLogDirsRequest { topics: Option<Vec<LogDirTopic>> }
    pub struct LogDirTopic { topic: Arc<str>, partitions: Vec<i32> }

    pub struct DescribeLogDirsResponse {
        throttle: Throttle<1>,
        error: Option<ErrorCode> [3..],
        results: Vec<DescribedLogDir>,
    }
    pub struct DescribedLogDir {
        error: Option<ErrorCode>,
        log_dir: String,
        topics: Vec<StoredTopic>,
        total_bytes: Option<i64> [4..],
        usable_bytes: Option<i64> [4..],
        is_cordoned: bool [5..],
    }
    pub struct StoredTopic { name: Arc<str>, partitions: Vec<StoredPartition> }
    pub struct StoredPartition { partition: i32, size: i64, offset_lag: i64, is_future: bool }
}
request!(DescribeLogDirs: DescribeLogDirsRequest => DescribeLogDirsResponse, 1..=5);

structures! {
    pub struct AlterReplicaLogDirsRequest { dirs: Vec<WantedLogDir> }
    pub struct WantedLogDir { path: String, topics: Vec<MovableTopic> }
    pub struct MovableTopic { name: Arc<str>, partitions: Vec<i32> }

    pub struct AlterReplicaLogDirsResponse { throttle: Throttle<1>, results: Vec<TopicOutcomes> }
}
request!(AlterReplicaLogDirs: AlterReplicaLogDirsRequest => AlterReplicaLogDirsResponse, 1..=2);
