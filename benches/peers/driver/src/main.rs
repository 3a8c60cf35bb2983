//! Runs Kafka clients side by side and reports what each costs.

mod cluster;
mod machine;
mod measure;
mod options;
mod peers;
mod process;
mod program;
mod report;
mod topic;
mod workloads;

use anyhow::Result;
use clap::Parser;

use crate::cluster::Cluster;
use crate::machine::Cores;
use crate::options::Options;
use crate::topic::Topic;

fn main() -> Result<()> {
    let options = Options::parse();
    let workloads = workloads::select(&options.workloads)?;
    let peers = peers::select(&options.peers)?;
    let cores = Cores::choose()?;
    process::unwind_on_signal()?;

    for peer in &peers {
        peer.program.build()?;
    }
    let cluster = match options.bootstrap {
        Some(bootstrap) => Cluster::external(bootstrap),
        None => Cluster::start_or_reuse(cores.broker, options.keep)?,
    };
    for workload in workloads {
        let records = options.records.unwrap_or(workload.records);
        let topic = Topic::fill(&cluster, workload, records, options.keep)?;
        let peers: Vec<_> = peers.iter().copied().filter(|p| p.takes_part_in(workload)).collect();
        let rows = measure::alternate(&peers, &topic, cores.client, options.rounds)?;
        report::print_results(&topic, &rows);
    }
    report::print_setup(&peers, &cluster, &cores)
}
