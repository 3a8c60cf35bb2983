//! The table of workloads.

use anyhow::{Result, ensure};

pub struct Workload {
    pub name: &'static str,
    pub records: u64,
    pub partitions: u32,
    pub value_bytes: u32,
    /// Whether the peers write the records. If not, Java writes them and the peers read.
    pub peers_write: bool,
    /// What the producers are told.
    pub producer_settings: &'static [&'static str],
}

const WORKLOADS: &[Workload] = &[
    Workload {
        name: "small",
        peers_write: false,
        records: 10_000_000,
        partitions: 12,
        value_bytes: 100,
        // The default batch size. The long linger fills every batch on any machine.
        producer_settings: &["batch.size=16384", "linger.ms=1000", "compression.type=none"],
    },
    Workload {
        name: "produce",
        peers_write: true,
        records: 5_000_000,
        partitions: 12,
        value_bytes: 100,
        producer_settings: &["compression.type=none"],
    },
    Workload {
        name: "produce-lz4",
        peers_write: true,
        records: 1_000_000,
        partitions: 12,
        value_bytes: 1024,
        producer_settings: &["compression.type=lz4"],
    },
];

/// The named workloads, or all if none is named.
pub fn select(names: &[String]) -> Result<Vec<&'static Workload>> {
    let known: Vec<_> = WORKLOADS.iter().map(|workload| workload.name).collect();
    for name in names {
        ensure!(
            known.contains(&name.as_str()),
            "unknown workload '{name}'; choose from {}",
            known.join(", ")
        );
    }
    let is_chosen =
        |workload: &&Workload| names.is_empty() || names.iter().any(|name| name == workload.name);
    Ok(WORKLOADS.iter().filter(is_chosen).collect())
}
