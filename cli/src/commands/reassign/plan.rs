//! Where partitions are, and the moves that take them to where they should be.

use std::collections::{BTreeMap, BTreeSet};

use gracchus::admin::{ClusterInfo, LogDir, Reassignment};
use gracchus::{Client, TopicPartition};

use super::placement::{self, Goal};
use super::select;
use crate::args::reassign::Selection;
use crate::commands::brokers::check_runs;
use crate::failure::{Failure, ItemFailures};

/// Where the replicas of a partition are to be.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Destination {
    pub replicas: Vec<i32>,
    /// By broker. One that is left out chooses for itself.
    pub dirs: BTreeMap<i32, String>,
}

impl Destination {
    pub fn on(replicas: Vec<i32>) -> Self {
        Self { replicas, dirs: BTreeMap::new() }
    }
}

/// Each partition's destination, or why it has none.
pub type Placed = BTreeMap<TopicPartition, Result<Destination, String>>;

#[derive(Debug)]
pub struct Move {
    pub old: Destination,
    pub new: Destination,
}

#[derive(Debug, Default)]
pub struct Plan {
    pub moves: BTreeMap<TopicPartition, Move>,
    /// How many partitions are left out because they are on their way already.
    pub under_way: usize,
}

/// The brokers, and the replicas of the selected partitions.
pub struct Layout {
    pub client: Client,
    pub cluster: ClusterInfo,
    /// A partition that is moving counts as having arrived.
    pub replicas: BTreeMap<TopicPartition, Vec<i32>>,
    moving: BTreeMap<TopicPartition, Reassignment>,
}

impl Layout {
    pub async fn of(
        client: Client,
        selections: &[Selection],
        failures: &mut ItemFailures,
    ) -> Result<Self, Failure> {
        // A moving partition is described with both its old and its new replicas. Listing the moves
        // on both sides of that also covers one that begins or ends meanwhile.
        let admin = client.admin();
        let mut moving = admin.list_reassignments().await?;
        let partitions = select(&client, selections, failures).await?;
        moving.extend(admin.list_reassignments().await?);
        let replicas = partitions.into_iter().map(|(at, it)| {
            let target = moving.get(&at).map(Reassignment::target_replicas);
            (at, target.unwrap_or_else(|| it.replicas().to_vec()))
        });
        let replicas = replicas.collect();
        Ok(Self { cluster: admin.describe_cluster().await?, client, replicas, moving })
    }

    /// The brokers that have any of the replicas.
    pub fn holders(&self) -> BTreeSet<i32> {
        self.replicas.values().flatten().copied().collect()
    }

    pub fn place(&self, goal: &Goal) -> Placed {
        let placed = placement::place(&self.replicas, |at| self.moving.contains_key(at), goal);
        placed.into_iter().map(|(at, replicas)| (at, replicas.map(Destination::on))).collect()
    }

    /// Leaves out what is done already, and reports what cannot be done.
    pub async fn plan(&self, wanted: Placed, failures: &mut ItemFailures) -> Plan {
        let (dirs, mut plan) = (self.log_dirs(&wanted, failures).await, Plan::default());
        for (at, new) in wanted {
            // That a partition does not exist has been reported.
            let Some(old) = self.replicas.get(&at) else { continue };
            match new.map_err(Failure::new).and_then(|new| self.check(&at, old, new, &dirs)) {
                Ok(it) if it.old != it.new => drop(plan.moves.insert(at, it)),
                Ok(_) => plan.under_way += usize::from(self.moving.contains_key(&at)),
                Err(failure) => failures.add(failure.about(format_args!("cannot move {at}"))),
            }
        }
        plan
    }

    /// Those of the running brokers for which a directory is named.
    async fn log_dirs(
        &self,
        wanted: &Placed,
        failures: &mut ItemFailures,
    ) -> BTreeMap<i32, Vec<LogDir>> {
        let named = wanted.values().flatten().flat_map(|it| it.dirs.keys().copied());
        let mut ids = BTreeSet::from_iter(named);
        ids.retain(|id| check_runs(&self.cluster, *id).is_ok());
        let described = self.client.admin().describe_log_dirs(ids).await.into_iter();
        let checked = described.filter_map(|(id, dirs)| {
            Some((id, failures.check(format_args!("list the directories of broker {id}"), dirs)?))
        });
        checked.collect()
    }

    fn check(
        &self,
        at: &TopicPartition,
        replicas: &[i32],
        new: Destination,
        dirs: &BTreeMap<i32, Vec<LogDir>>,
    ) -> Result<Move, Failure> {
        if new.replicas != replicas && self.moving.contains_key(at) {
            let advice = "wait for that, or end it with `reassign cancel`";
            return Err(Failure::new(format!("it is moving to {replicas:?}; {advice}")));
        }
        // A copy to a broker that is down would never finish.
        let added = new.replicas.iter().filter(|id| !replicas.contains(id));
        added.chain(new.dirs.keys()).try_for_each(|id| check_runs(&self.cluster, *id))?;

        let mut old = Destination::on(replicas.to_vec());
        for (id, path) in &new.dirs {
            let unknown = || Failure::new(format!("the directories of broker {id} are unknown"));
            let dirs = dirs.get(id).ok_or_else(unknown)?;
            if !dirs.iter().any(|dir| dir.path() == path) {
                let paths = Vec::from_iter(dirs.iter().map(LogDir::path));
                let message = format!("broker {id} has no log directory {path:?}, only {paths:?}");
                return Err(Failure::new(message));
            }
            // Here too, a replica that is moving counts as having arrived.
            let logs = dirs.iter().filter_map(|dir| dir.replicas().get(at));
            let log = logs.max_by_key(|log| log.is_future()).filter(|_| replicas.contains(id));
            old.dirs.extend(log.map(|log| (*id, log.dir().to_owned())));
        }
        Ok(Move { old, new })
    }
}
