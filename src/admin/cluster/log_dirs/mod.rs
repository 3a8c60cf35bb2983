//! The directories in which brokers keep their replicas.

mod types;

use std::collections::BTreeMap;

use gracchus_protocol::messages::admin::{
    AlterReplicaLogDirsRequest, DescribeLogDirsRequest, LogDirTopic, MovableTopic, WantedLogDir,
};
use gracchus_protocol::{ApiKey, ErrorCode};
pub use types::{LogDir, PartitionReplica, ReplicaLog, ReplicaLogDirs};

use super::{by_topic, check_broker_id};
use crate::admin::{Admin, Results};
use crate::cluster::{Answers, Destination, Target};
use crate::{Error, ErrorKind, Result, TopicPartition};

impl Admin {
    /// The log directories of each broker, by path, with the replicas in them. Cancelling it changes
    /// nothing.
    pub async fn describe_log_dirs(
        &self,
        brokers: impl IntoIterator<Item = i32>,
    ) -> Results<i32, Vec<LogDir>> {
        let aim = |id| (id, check_broker_id(id).map(|()| Target::Broker(id)));
        let brokers = Vec::from_iter(brokers.into_iter().map(aim));
        let describe = |to, ids: Vec<i32>| async move {
            let dirs = log_dirs(to, None).await?;
            Ok(ids.into_iter().map(|id| (id, Ok(dirs.clone()))).collect())
        };
        Results(self.call("describing log directories").through(None).each(brokers, describe).await)
    }

    /// Where each replica is on its broker, and where it is moving. Cancelling it changes nothing.
    pub async fn describe_replica_log_dirs(
        &self,
        replicas: impl IntoIterator<Item = impl Into<PartitionReplica>>,
    ) -> Results<PartitionReplica, ReplicaLogDirs> {
        let replicas = Vec::from_iter(replicas.into_iter().map(|it| for_its_broker(it.into())));
        let describe = |to, replicas: Vec<PartitionReplica>| async move {
            let topic = |topic, partitions| LogDirTopic { topic, partitions };
            let topics = by_topic(replicas.iter().map(PartitionReplica::partition), topic);
            let dirs = log_dirs(to, Some(topics)).await?;
            let find = |it: &PartitionReplica| ReplicaLogDirs::among(&dirs, it.partition());
            Ok(replicas.iter().map(|it| (it.clone(), Ok(find(it)))).collect())
        };
        of_replicas(
            self.call("describing log directories").through(None).each(replicas, describe).await,
        )
    }

    /// Starts to move each replica to another of its broker's `log.dirs`, and does not wait for the
    /// copy. Naming the directory that it is in ends a move. If it is cancelled, any of the moves may
    /// have started.
    ///
    /// A broker that lacks the replica refuses with [`ErrorKind::UnknownPartition`], but remembers
    /// the directory in case it gets one. A request whose answer was lost is repeated, since it
    /// names the same directory.
    pub async fn alter_replica_log_dirs(
        &self,
        moves: impl IntoIterator<Item = (impl Into<PartitionReplica>, impl Into<String>)>,
    ) -> Results<PartitionReplica> {
        let paths: &BTreeMap<PartitionReplica, String> =
            &moves.into_iter().map(|(replica, path)| (replica.into(), path.into())).collect();
        let replicas = Vec::from_iter(paths.iter().map(|(replica, path)| match path.is_empty() {
            true => (replica.clone(), Err(Error::usage("the path of a log directory is empty"))),
            false => for_its_broker(replica.clone()),
        }));
        let start = |to, replicas| move_replicas(to, replicas, paths);
        of_replicas(
            self.change("moving replicas between directories")
                .through(None)
                .each(replicas, start)
                .await,
        )
    }
}

fn for_its_broker(replica: PartitionReplica) -> (PartitionReplica, Result<Target>) {
    let (id, partition) = (replica.broker(), TopicPartition::checked(replica.partition()));
    (replica, partition.and(check_broker_id(id)).map(|()| Target::Broker(id)))
}

/// Each error names its partition.
fn of_replicas<T>(results: BTreeMap<PartitionReplica, Result<T>>) -> Results<PartitionReplica, T> {
    let named = results.into_iter().map(|(replica, result)| {
        let result = result.map_err(|error| error.with_partition(replica.partition()));
        (replica, result)
    });
    Results(named.collect())
}

async fn log_dirs(to: Destination<'_>, topics: Option<Vec<LogDirTopic>>) -> Result<Vec<LogDir>> {
    const API: ApiKey = ApiKey::DescribeLogDirs;
    let response = to.send(&DescribeLogDirsRequest { topics }).await?;
    // Every broker has a directory. Before Kafka 3.2, listing none was its only way to refuse.
    let refusal = response.results.is_empty().then_some(ErrorCode::ClusterAuthorizationFailed);
    to.outcome(API, response.error.or(refusal), None)?;
    let dirs = response.results.into_iter();
    let mut dirs =
        Vec::from_iter(dirs.map(|dir| LogDir::new(to.outcome(API, dir.error, None).err(), dir)));
    dirs.sort_by(|a, b| a.path().cmp(b.path()));
    Ok(dirs)
}

async fn move_replicas(
    to: Destination<'_>,
    replicas: Vec<PartitionReplica>,
    paths: &BTreeMap<PartitionReplica, String>,
) -> Answers<PartitionReplica, ()> {
    let mut by_path = BTreeMap::<_, Vec<_>>::new();
    for replica in &replicas {
        by_path.entry(&paths[replica]).or_default().push(replica.partition());
    }
    let dirs = by_path.into_iter().map(|(path, partitions)| WantedLogDir {
        path: path.clone(),
        topics: by_topic(partitions, |name, partitions| MovableTopic { name, partitions }),
    });
    let request = AlterReplicaLogDirsRequest { dirs: dirs.collect() };
    let mut codes = BTreeMap::new();
    for topic in to.send(&request).await?.results {
        for answer in topic.partitions {
            let at = TopicPartition::shared(topic.name.clone(), answer.partition);
            codes.insert(at, answer.error);
        }
    }
    let answer = |replica: PartitionReplica| {
        let code = *codes.get(replica.partition())?;
        let outcome = to.outcome(ApiKey::AlterReplicaLogDirs, code, None);
        Some((replica, outcome.map_err(explained)))
    };
    Ok(replicas.into_iter().filter_map(answer).collect())
}

/// Kafka calls a missing replica and a failed disk retriable, but neither passes by waiting.
fn explained(error: Error) -> Error {
    match error.error_code() {
        Some(ErrorCode::ReplicaNotAvailable | ErrorCode::NotLeaderOrFollower) => error
            .escalate(ErrorKind::UnknownPartition, "the broker has no such replica")
            .retriable(false),
        Some(ErrorCode::KafkaStorageError) => {
            error.retriable(false).with_advice("see whether a log directory is offline")
        }
        Some(ErrorCode::LogDirNotFound) => {
            error.with_advice("give the absolute path of one of the broker's log.dirs")
        }
        _ => error,
    }
}
