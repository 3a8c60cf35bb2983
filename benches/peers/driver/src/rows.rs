//! A row of the report: a peer with one choice of settings.

use anyhow::{Result, ensure};
use peer::Mode;

use crate::peers::{self, FLOOR, GRACCHUS, Peer, RDKAFKA};
use crate::workloads::{Field, Workload};

#[derive(Clone, Copy)]
pub struct Row {
    pub peer: &'static Peer,
    pub variant: Variant,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Variant {
    /// The peer's only choice of settings.
    Plain,
    Default,
    Tuned,
    /// gracchus, a record at a time.
    Recv,
    /// gracchus, acknowledging each record.
    Ack,
}

impl Row {
    pub fn name(self) -> String {
        let suffix = match self.variant {
            Variant::Plain => "",
            Variant::Default => "-default",
            Variant::Tuned => "-tuned",
            Variant::Recv => "-recv",
            Variant::Ack => "-ack",
        };
        format!("{}{suffix}", self.peer.name)
    }

    pub fn is_rival(self) -> bool {
        matches!(self.variant, Variant::Default | Variant::Tuned)
    }

    pub fn settings(self, mode: Mode, workload: &Workload) -> Vec<&'static str> {
        let own = match self.variant {
            Variant::Plain | Variant::Default => &[],
            Variant::Tuned => (self.peer.tuning)(mode, workload.family()),
            Variant::Recv => &["read=recv"],
            Variant::Ack => &["read=ack"],
        };
        [(self.peer.parity)(mode), own].concat()
    }

    pub fn takes_part_in(self, workload: &Workload) -> bool {
        match (self.variant, workload.field) {
            (Variant::Plain, _) => self.peer.name != FLOOR.name || workload.has_floor(),
            (Variant::Recv | Variant::Ack, _) => workload.family() == "small",
            (_, Field::Everyone) | (Variant::Tuned, Field::Tuned) => true,
            (Variant::Tuned, Field::Rdkafka) => self.peer.name == RDKAFKA.name,
            _ => false,
        }
    }
}

/// The rows named by themselves, by their peer or as "tuned"; or all if none is named.
pub fn select(names: &[String]) -> Result<Vec<Row>> {
    use Variant::{Ack, Default, Plain, Recv, Tuned};
    let ours = [(&GRACCHUS, Plain), (&GRACCHUS, Recv), (&GRACCHUS, Ack), (&FLOOR, Plain)];
    let rivals = peers::rivals().flat_map(|peer| [(peer, Tuned), (peer, Default)]);
    let all: Vec<_> =
        ours.into_iter().chain(rivals).map(|(peer, variant)| Row { peer, variant }).collect();
    let is_named = |row: &Row, name: &str| {
        row.name() == name
            || (row.is_rival() && row.peer.name == name)
            || (row.variant == Tuned && name == "tuned")
    };
    for name in names {
        let known = all.iter().map(|row| row.name()).collect::<Vec<_>>().join(", ");
        ensure!(all.iter().any(|row| is_named(row, name)), "no peer '{name}'; there are {known}");
    }
    let is_chosen = |row: &Row| names.is_empty() || names.iter().any(|name| is_named(row, name));
    Ok(all.into_iter().filter(is_chosen).collect())
}
