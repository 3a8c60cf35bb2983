//! The table of peers: one entry for each row of the report.

use anyhow::{Result, ensure};

use crate::program::Program;
use crate::workloads::Workload;

pub struct Peer {
    pub name: &'static str,
    pub program: Program,
    /// What the client needs to do the same work as the others.
    pub parity: &'static [&'static str],
    pub tuning: &'static [&'static str],
    /// Both of those for the workloads that write, if it takes part in them.
    pub writing: Option<&'static [&'static str]>,
}

pub const FLOOR: &str = "floor";
pub const RDKAFKA_TUNED: &str = "rdkafka-tuned";

const GRACCHUS: Program =
    Program::Cargo { package: "peer-gracchus", reported_crates: &["gracchus", "tokio"] };
const RDKAFKA: Program =
    Program::Cargo { package: "peer-rdkafka", reported_crates: &["rdkafka", "rdkafka-sys"] };

// It refuses to assign without a group id, though it never joins the group.
const RDKAFKA_PARITY: &[&str] = &[
    "check.crcs=true",
    "isolation.level=read_uncommitted",
    "group.id=gracchus-bench",
    "enable.auto.commit=false",
];

const PEERS: &[Peer] = &[
    Peer {
        name: FLOOR,
        program: Program::Cargo { package: "peer-floor", reported_crates: &["crc32c"] },
        parity: &[],
        // Of 128 KiB to 50 MiB, 1 to 4 MiB cost least. Smaller fetches wake it more
        // often, and larger ones miss the cache.
        tuning: &["fetch.max.bytes=2097152"],
        writing: None,
    },
    Peer { name: "gracchus", program: GRACCHUS, parity: &[], tuning: &[], writing: Some(&[]) },
    Peer {
        name: "gracchus-recv",
        program: GRACCHUS,
        parity: &["read=recv"],
        tuning: &[],
        writing: None,
    },
    Peer {
        name: "gracchus-ack",
        program: GRACCHUS,
        parity: &["read=ack"],
        tuning: &[],
        writing: None,
    },
    Peer {
        name: RDKAFKA_TUNED,
        program: RDKAFKA,
        parity: RDKAFKA_PARITY,
        // Swept: backoff 1 to 100 ms, queues of 1,000 to 10M records, fetches of 64 KiB to 4 MiB a
        // partition, a 4 MiB socket buffer, polls without a wait. No other choice beat the default.
        tuning: &["fetch.queue.backoff.ms=10", "enable.auto.offset.store=false"],
        writing: Some(&[
            "enable.idempotence=true",
            "linger.ms=50",
            "delivery.report.only.error=true",
        ]),
    },
    Peer {
        name: "rdkafka-default",
        program: RDKAFKA,
        parity: RDKAFKA_PARITY,
        tuning: &[],
        writing: Some(&["enable.idempotence=true"]),
    },
];

impl Peer {
    pub fn settings(&self) -> Vec<&'static str> {
        [self.parity, self.tuning].concat()
    }

    pub fn takes_part_in(&self, workload: &Workload) -> bool {
        !workload.peers_write || self.writing.is_some()
    }

    pub fn settings_for(&self, workload: &Workload) -> Vec<String> {
        if !workload.peers_write {
            return self.settings().into_iter().map(str::to_owned).collect();
        }
        let settings = workload.producer_settings.iter().chain(self.writing.unwrap_or_default());
        settings
            .map(|s| (*s).to_owned())
            .chain([format!("write={}", workload.value_bytes)])
            .collect()
    }

    fn answers_to(&self, name: &str) -> bool {
        let client = self.name.rsplit_once('-').map(|(client, _row)| client);
        self.name == name || client == Some(name)
    }
}

/// The named peers, or all if none is named.
pub fn select(names: &[String]) -> Result<Vec<&'static Peer>> {
    let known: Vec<_> = PEERS.iter().map(|peer| peer.name).collect();
    for name in names {
        ensure!(
            PEERS.iter().any(|peer| peer.answers_to(name)),
            "unknown peer '{name}'; choose from {}",
            known.join(", ")
        );
    }
    let is_chosen =
        |peer: &&Peer| names.is_empty() || names.iter().any(|name| peer.answers_to(name));
    Ok(PEERS.iter().filter(is_chosen).collect())
}
