//! The grammar of `topics`.

use clap::{Args, Subcommand, value_parser};

use super::{Assignment, Position};

pub const HELP: &str = "\
Examples:
  gracchus topics
  gracchus topics describe orders
  gracchus topics create orders --partitions 6
  gracchus topics delete orders";

const DESCRIBE: &str = "\
Examples:
  gracchus topics describe orders
  gracchus topics describe --under-replicated";

const CREATE: &str = "\
Examples:
  gracchus topics create orders --partitions 6 --replication-factor 3
  gracchus topics create prices --set cleanup.policy=compact
  gracchus topics create orders --replica-assignment 1:2,2:3,3:1";

const GROW: &str = "\
Records with a key may go to another partition than before.

Examples:
  gracchus topics grow orders --partitions 12";

const TRIM: &str = with_times!(
    "\
Examples:
  gracchus topics trim orders --before 7d
  gracchus topics trim orders --before 0:1500,3:20 --execute
  gracchus topics trim orders --before latest --execute"
);

const DELETE: &str = "\
Examples:
  gracchus topics delete orders
  gracchus topics delete orders prices --if-exists";

#[derive(Debug, Args)]
pub struct TopicsArgs {
    #[command(subcommand)]
    pub action: Option<TopicAction>,
}

impl TopicsArgs {
    pub fn is_change(&self) -> bool {
        match &self.action {
            None | Some(TopicAction::List | TopicAction::Describe(_)) => false,
            Some(TopicAction::Create(args)) => !args.validate_only,
            Some(TopicAction::Grow(args)) => !args.validate_only,
            Some(TopicAction::Trim(args)) => args.execute,
            Some(TopicAction::Delete(_)) => true,
        }
    }
}

#[derive(Debug, Subcommand)]
pub enum TopicAction {
    /// Print each topic with its number of partitions, as topics alone does
    #[command(after_help = "Examples:\n  gracchus topics list --json")]
    List,
    /// Print the leader, the replicas and the offsets of each partition
    #[command(after_help = DESCRIBE)]
    Describe(DescribeArgs),
    /// Create topics
    #[command(after_help = CREATE)]
    Create(CreateArgs),
    /// Add partitions to topics
    #[command(after_help = GROW)]
    Grow(GrowArgs),
    /// Show which records lie before a position, and with --execute delete them
    #[command(after_help = TRIM)]
    Trim(TrimArgs),
    /// Delete topics and their records
    #[command(after_help = DELETE)]
    Delete(DeleteArgs),
}

#[derive(Debug, Args)]
pub struct DescribeArgs {
    /// The topics to look at [default: all]
    #[arg(value_name = "NAME")]
    pub names: Vec<String>,

    /// Only partitions with a replica that is not in sync
    #[arg(long)]
    pub under_replicated: bool,

    /// Only partitions without a leader
    #[arg(long, conflicts_with = "under_replicated")]
    pub unavailable: bool,
}

#[derive(Debug, Args)]
pub struct CreateArgs {
    /// The topics to create
    #[arg(required = true, value_name = "NAME")]
    pub names: Vec<String>,

    /// How many partitions each has [default: the broker's]
    #[arg(long, value_name = "N", allow_negative_numbers = true)]
    #[arg(value_parser = value_parser!(i32).range(1..))]
    pub partitions: Option<i32>,

    /// How many brokers hold each partition [default: the broker's]
    #[arg(long, value_name = "N", allow_negative_numbers = true)]
    #[arg(value_parser = value_parser!(i16).range(1..))]
    pub replication_factor: Option<i16>,

    /// The brokers of each partition with the leader first, as ID:ID,ID:ID,...
    #[arg(long, value_name = "LIST", value_delimiter = ',', value_parser = parse_replicas)]
    #[arg(conflicts_with_all = ["partitions", "replication_factor"])]
    pub replica_assignment: Vec<Replicas>,

    /// A config of the topic; repeatable
    #[arg(long, value_name = "KEY=VALUE")]
    pub set: Vec<Assignment>,

    /// Leave a topic that exists as it is, and do not fail
    #[arg(long)]
    pub if_not_exists: bool,

    /// Have the cluster check the change, and not make it
    #[arg(long)]
    pub validate_only: bool,
}

#[derive(Debug, Args)]
pub struct GrowArgs {
    /// The topics to grow
    #[arg(required = true, value_name = "NAME")]
    pub names: Vec<String>,

    /// How many partitions each has afterwards
    #[arg(long, value_name = "N", allow_negative_numbers = true)]
    #[arg(value_parser = value_parser!(i32).range(1..))]
    pub partitions: i32,

    /// Have the cluster check the change, and not make it
    #[arg(long)]
    pub validate_only: bool,
}

#[derive(Debug, Args)]
pub struct TrimArgs {
    /// The topic whose oldest records go
    pub name: String,

    /// The first record to keep: latest, a TIME, or PARTITION:OFFSET,...
    #[arg(long, value_name = "POSITION", allow_negative_numbers = true)]
    #[arg(value_parser = parse_first_kept)]
    pub before: Position,

    /// Delete the records, instead of only showing which
    #[arg(long)]
    pub execute: bool,
}

#[derive(Debug, Args)]
pub struct DeleteArgs {
    /// The topics to delete
    #[arg(required = true, value_name = "NAME")]
    pub names: Vec<String>,

    /// Do not fail for a topic that does not exist
    #[arg(long)]
    pub if_exists: bool,
}

/// The ids of one partition's brokers.
#[derive(Debug, Clone)]
pub struct Replicas(pub Vec<i32>);

fn parse_replicas(text: &str) -> Result<Replicas, &'static str> {
    let ids: Result<_, _> = text.split(':').map(|id| id.trim().parse()).collect();
    ids.map(Replicas).map_err(|_| "expected the ids of brokers with colons between them")
}

fn parse_first_kept(text: &str) -> Result<Position, String> {
    match text.parse() {
        Ok(Position::Committed) => Err("a topic has no committed offsets; only a group has".into()),
        parsed => parsed.map_err(|reason: String| reason.replace("committed, ", "")),
    }
}
