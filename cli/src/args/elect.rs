//! The flags of `elect`.

use super::reassign::Selection;

pub const HELP: &str = "\
A partition's preferred leader is the first of its replicas. It is elected at
once in the partitions that are named. An election in the whole cluster, or an
unclean one, is only shown unless --execute is given.

Examples:
  gracchus elect orders
  gracchus elect orders:0,3 payments
  gracchus elect --execute
  gracchus elect orders:0 --unclean --execute";

#[derive(Debug, clap::Args)]
pub struct ElectArgs {
    /// TOPIC or TOPIC:PARTITION,... [default: all that need an election]
    #[arg(value_name = "PARTITIONS")]
    pub partitions: Vec<Selection>,

    /// Where there is no leader, elect a replica that is not in sync. The records that it lacks are lost
    #[arg(long)]
    pub unclean: bool,

    /// Make the change, instead of only showing it
    #[arg(long)]
    pub execute: bool,
}

impl ElectArgs {
    pub fn is_change(&self) -> bool {
        self.execute || !(self.unclean || self.partitions.is_empty())
    }
}
