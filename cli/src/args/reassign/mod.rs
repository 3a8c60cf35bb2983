//! The grammar of `reassign`.

mod selection;

use std::path::PathBuf;

use clap::{ArgGroup, Args, Subcommand, value_parser};

pub use self::selection::{BrokerIds, Selection};

pub const HELP: &str = "\
Without a command, it lists the moves that are under way. PERCENT is how much
of the leader's log the slowest new replica has.

Each command shows a plan, and acts only with --execute. Brokers then copy in
the background, as fast as their replication throttles allow.

Examples:
  gracchus reassign
  gracchus reassign move orders --to 4,5,6
  gracchus reassign drain 3 --execute --rollback back.json
  gracchus reassign apply back.json --execute";

const MOVE: &str = "\
With --to, replicas and preferred leaders are spread evenly over those brokers,
and each partition over their racks. Replicas stay where they can.

Examples:
  gracchus reassign move orders payments --to 4,5,6
  gracchus reassign move orders --replication-factor 3 --execute
  gracchus reassign move orders:0 --replicas 3,1,2 --execute";

const DRAIN: &str = "\
Only the replicas on these brokers move. Each goes to the broker with the fewest
replicas, in a rack that its partition does not have yet if there is one.

Examples:
  gracchus reassign drain 3
  gracchus reassign drain 1 2 --to 4,5 --execute";

const SPREAD: &str = "\
It evens out the numbers of replicas and preferred leaders, not their sizes, and
puts each partition in as many racks as it can. Replicas on a broker that is not
running stay there.

Examples:
  gracchus reassign spread --save plan.json
  gracchus reassign spread orders --execute";

const APPLY: &str = r#"A plan is the JSON of kafka-reassign-partitions, as --save writes it:
  {"version":1,"partitions":[{"topic":"orders","partition":0,"replicas":[1,2]}]}
Without --execute, it shows what is left to do of a plan that was started.

Examples:
  gracchus reassign apply plan.json
  gracchus reassign apply - --execute < plan.json"#;

const LOG_DIR: &str = "\
`brokers log-dirs --replicas` shows the copy until it has caught up.

Examples:
  gracchus reassign log-dir orders:0 --broker 1 --to /disk2/kafka --execute";

const CANCEL: &str = "\
A partition goes back to the replicas that it had, though maybe in a new order.

Examples:
  gracchus reassign cancel
  gracchus reassign cancel orders:0,3 --execute";

#[derive(Debug, Args)]
pub struct ReassignArgs {
    #[command(subcommand)]
    pub command: Option<ReassignCommand>,
}

#[derive(Debug, Subcommand)]
pub enum ReassignCommand {
    /// Move partitions to some brokers, or change how many replicas they have
    #[command(after_help = MOVE)]
    Move(MoveArgs),
    /// Move all replicas off some brokers
    #[command(after_help = DRAIN)]
    Drain {
        /// The ids of the brokers
        #[arg(required = true, value_name = "BROKER", value_delimiter = ',')]
        #[arg(value_parser = value_parser!(i32).range(0..))]
        brokers: Vec<i32>,

        /// The brokers that take them [default: all others that run]
        #[arg(long, value_name = "BROKER,...")]
        to: Option<BrokerIds>,

        #[command(flatten)]
        plan: PlanArgs,
    },
    /// Spread replicas evenly over the running brokers, as after adding one
    #[command(after_help = SPREAD)]
    Spread {
        /// TOPIC or TOPIC:PARTITION,... [default: all]
        #[arg(value_name = "PARTITIONS")]
        partitions: Vec<Selection>,

        #[command(flatten)]
        plan: PlanArgs,
    },
    /// Carry out a plan from a file
    #[command(after_help = APPLY)]
    Apply {
        /// The plan, or - for standard input
        file: PathBuf,

        #[command(flatten)]
        plan: PlanArgs,
    },
    /// Move a broker's replicas to another of its log directories
    #[command(after_help = LOG_DIR)]
    LogDir {
        /// TOPIC or TOPIC:PARTITION,...
        #[arg(required = true, value_name = "PARTITIONS")]
        partitions: Vec<Selection>,

        /// The broker whose replicas move
        #[arg(long, value_name = "ID", value_parser = value_parser!(i32).range(0..))]
        broker: i32,

        /// The directory, as `brokers log-dirs` lists it
        #[arg(long, value_name = "PATH")]
        to: String,

        #[command(flatten)]
        plan: PlanArgs,
    },
    /// Cancel moves between brokers that are under way
    #[command(after_help = CANCEL)]
    Cancel {
        /// TOPIC or TOPIC:PARTITION,... [default: all that are moving]
        #[arg(value_name = "PARTITIONS")]
        partitions: Vec<Selection>,

        /// Make the change, instead of only showing it
        #[arg(long)]
        execute: bool,
    },
}

#[derive(Debug, Args)]
#[command(group(ArgGroup::new("where").required(true).multiple(true)))]
pub struct MoveArgs {
    /// TOPIC or TOPIC:PARTITION,...
    #[arg(required = true, value_name = "PARTITIONS")]
    pub partitions: Vec<Selection>,

    /// The brokers to spread them over
    #[arg(long, value_name = "BROKER,...", group = "where")]
    pub to: Option<BrokerIds>,

    /// How many replicas each gets [default: as many as it has]
    #[arg(long, value_name = "N", group = "where", value_parser = value_parser!(u16).range(1..))]
    pub replication_factor: Option<u16>,

    /// Exactly these replicas for each, with the preferred leader first
    #[arg(long, value_name = "BROKER,...", group = "where")]
    #[arg(conflicts_with_all = ["to", "replication_factor"])]
    pub replicas: Option<BrokerIds>,

    #[command(flatten)]
    pub plan: PlanArgs,
}

/// What becomes of a plan.
#[derive(Debug, Args)]
pub struct PlanArgs {
    /// Start the moves, instead of only showing them
    #[arg(long)]
    pub execute: bool,

    /// Write the plan to this file, for `reassign apply` or kafka-reassign-partitions
    #[arg(long, value_name = "FILE")]
    pub save: Option<PathBuf>,

    /// Write the plan that undoes this one to a new file, instead of printing it
    #[arg(long, value_name = "FILE")]
    pub rollback: Option<PathBuf>,
}

impl ReassignArgs {
    pub fn is_change(&self) -> bool {
        use ReassignCommand::*;
        match &self.command {
            None => false,
            Some(Cancel { execute, .. }) => *execute,
            Some(
                Move(MoveArgs { plan, .. })
                | Drain { plan, .. }
                | Spread { plan, .. }
                | Apply { plan, .. }
                | LogDir { plan, .. },
            ) => plan.execute,
        }
    }
}
