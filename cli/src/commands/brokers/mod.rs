//! `gracchus brokers`

mod features;
mod log_dirs;

use std::time::Duration;

use gracchus::ErrorKind;
use gracchus::admin::{Admin, BrokerInfo, ClusterInfo, QuorumMember};
use serde_json::Value;

pub use self::log_dirs::size_cell;
use crate::args::brokers::{BrokersArgs, BrokersCommand};
use crate::cluster::Cluster;
use crate::failure::{Failure, ItemFailures};
use crate::output::table::Table;

/// The brokers are worth listing even while their controllers do not answer.
const QUORUM_PATIENCE: Duration = Duration::from_secs(5);

pub async fn run(args: &BrokersArgs, cluster: &Cluster, json: bool) -> Result<(), Failure> {
    if args.fenced && args.command.is_some() {
        return Err(Failure::usage("--fenced is only for the list of brokers"));
    }
    let admin = &cluster.connect().await?.admin();
    match &args.command {
        None => list(admin, args.fenced, cluster.timeout, json).await,
        Some(BrokersCommand::LogDirs(args)) => log_dirs::run(admin, args, json).await,
        Some(BrokersCommand::Features { change, broker }) => {
            features::run(admin, change.as_ref(), *broker, json).await
        }
        Some(BrokersCommand::Quorum) => quorum(admin, json).await,
        Some(BrokersCommand::Unregister { brokers }) => unregister(admin, brokers).await,
    }
}

async fn list(admin: &Admin, fenced: bool, timeout: Duration, json: bool) -> Result<(), Failure> {
    let cluster = match fenced {
        true => admin.describe_cluster_with_fenced_brokers().await?,
        false => admin.describe_cluster().await?,
    };
    let controller = controller(&admin.timeout(timeout.min(QUORUM_PATIENCE)), &cluster).await;
    let row = |broker: &BrokerInfo| -> [Value; 4] {
        let is_controller = controller.map(|id| id == broker.id());
        let address = address(broker.host(), broker.port());
        [broker.id().into(), address.into(), broker.rack().into(), is_controller.into()]
    };
    let brokers = cluster.brokers().iter();
    if !fenced {
        let columns = ["id", "address", "rack", "controller"];
        return Table { columns, rows: brokers.map(row).collect() }.print(json).await;
    }
    let rows = brokers.map(|broker| {
        let [id, address, rack, controller] = row(broker);
        [id, address, rack, controller, broker.is_fenced().into()]
    });
    let columns = ["id", "address", "rack", "controller", "fenced"];
    Table { columns, rows: rows.collect() }.print(json).await
}

/// Under KRaft, the controller that a broker names is any broker, so it counts only without a quorum.
async fn controller(admin: &Admin, cluster: &ClusterInfo) -> Option<i32> {
    match admin.describe_metadata_quorum().await {
        Ok(quorum) => quorum.leader(),
        Err(error) if error.kind() == ErrorKind::Unsupported => cluster.controller(),
        Err(error) => {
            tracing::debug!("cannot tell which node is the controller: {error}");
            None
        }
    }
}

fn address(host: &str, port: u16) -> String {
    if host.contains(':') { format!("[{host}]:{port}") } else { format!("{host}:{port}") }
}

async fn quorum(admin: &Admin, json: bool) -> Result<(), Failure> {
    let quorum = admin.describe_metadata_quorum().await?;
    let leader = quorum.voters().iter().find(|voter| Some(voter.id()) == quorum.leader());
    // The leader gives the time of its answer as its own last fetch, so our clock plays no part.
    let now = leader.and_then(QuorumMember::last_fetch_timestamp);
    let end = leader.and_then(QuorumMember::log_end_offset);
    let gap = |ahead: Option<i64>, behind: Option<i64>| Some(ahead?.saturating_sub(behind?).max(0));
    let row = |member: &QuorumMember, role: &str| -> [Value; 8] {
        [
            member.id().into(),
            role.into(),
            quorum.leader_epoch().into(),
            member.log_end_offset().into(),
            gap(end, member.log_end_offset()).into(),
            gap(now, member.last_fetch_timestamp()).into(),
            gap(now, member.last_caught_up_timestamp()).into(),
            member.listeners().first().map(|it| address(it.host(), it.port())).into(),
        ]
    };
    let role = |voter| if Some(voter) == leader { "leader" } else { "follower" };
    let voters = quorum.voters().iter().map(|voter| row(voter, role(voter)));
    let rows = voters.chain(quorum.observers().iter().map(|it| row(it, "observer"))).collect();
    let columns = ["id", "role", "epoch", "end", "lag", "silent_ms", "behind_ms", "address"];
    Table { columns, rows }.print(json).await
}

/// Kafka would also forget a running broker, and so take it out of service.
async fn unregister(admin: &Admin, ids: &[i32]) -> Result<(), Failure> {
    let (cluster, mut failures) = (admin.describe_cluster().await?, ItemFailures::default());
    let (running, stopped): (Vec<i32>, _) = ids.iter().partition(|id| runs(&cluster, **id));
    for id in running {
        failures.add(Failure::new(format!("cannot unregister broker {id}: it is still running")));
    }
    for (id, result) in admin.unregister_brokers(stopped).await {
        failures.check(format_args!("unregister broker {id}"), result);
    }
    failures.finish()
}

fn runs(cluster: &ClusterInfo, id: i32) -> bool {
    cluster.brokers().iter().any(|broker| broker.id() == id)
}

/// The library would wait for such a broker until the timeout, but it is more likely a slip.
pub fn check_runs(cluster: &ClusterInfo, id: i32) -> Result<(), Failure> {
    if runs(cluster, id) {
        return Ok(());
    }
    let ids = Vec::from_iter(cluster.brokers().iter().map(|broker| broker.id().to_string()));
    Err(Failure::new(format!("no broker {id} is running, only {}", ids.join(", "))))
}
