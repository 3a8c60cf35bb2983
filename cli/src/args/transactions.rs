//! The grammar of `transactions`.

use std::time::Duration;

use clap::builder::{NonEmptyStringValueParser, PossibleValuesParser, TypedValueParser};
use clap::{Args, Subcommand, value_parser};

use super::time::parse_timeout;

const STATES: [&str; 7] = [
    "Empty",
    "Ongoing",
    "PrepareCommit",
    "PrepareAbort",
    "CompleteCommit",
    "CompleteAbort",
    "PrepareEpochFence",
];

pub const HELP: &str = "\
Examples:
  gracchus transactions
  gracchus transactions --state ongoing --matching 'billing-.*'
  gracchus transactions --open-for 5m
  gracchus transactions describe billing-0
  gracchus transactions hanging";

const DESCRIBE: &str = "\
Examples:
  gracchus transactions describe billing-0 billing-1";

const PRODUCERS: &str = "\
A producer has a start offset while it has a transaction open in the partition.

Examples:
  gracchus transactions producers orders
  gracchus transactions producers orders --partition 3";

const HANGING: &str = "\
A transaction hangs if a partition holds it open and no coordinator will end it.
Readers of committed records cannot get past it. You must be allowed to describe
every transactional id, or the transactions of the others seem to hang.

Examples:
  gracchus transactions hanging
  gracchus transactions hanging orders --idle-for 1m
  gracchus transactions hanging --broker 2";

const ABORT: &str = "\
The transaction's records in this partition are never shown to readers of
committed records. `transactions hanging` gives the partition and the offset.

Examples:
  gracchus transactions abort orders --partition 3 --start-offset 1500
  gracchus transactions abort orders --partition 3 --start-offset 1500 --execute";

const TERMINATE: &str = "\
The producer is fenced even with no transaction open, and must be restarted.

Examples:
  gracchus transactions terminate billing-0
  gracchus transactions terminate billing-0 billing-1 --execute";

#[derive(Debug, Args)]
pub struct TransactionsArgs {
    #[command(subcommand)]
    pub action: Option<Action>,
    #[command(flatten)]
    pub filter: Filter,
}

#[derive(Debug, Default, PartialEq, Args)]
pub struct Filter {
    /// List only those in these states
    #[arg(long = "state", value_name = "STATE", value_delimiter = ',', ignore_case = true)]
    #[arg(value_parser = PossibleValuesParser::new(STATES).map(in_kafkas_spelling))]
    pub states: Vec<String>,

    /// List only those with these producer ids
    #[arg(long = "producer-id", value_name = "N", value_delimiter = ',')]
    #[arg(allow_negative_numbers = true, value_parser = value_parser!(i64).range(0..))]
    pub producer_ids: Vec<i64>,

    /// List only transactions that have been open for longer than this
    #[arg(long, value_name = "DURATION", value_parser = parse_timeout, conflicts_with = "states")]
    pub open_for: Option<Duration>,

    /// List only the ids that this RE2 expression matches as a whole
    #[arg(long, value_name = "PATTERN", value_parser = NonEmptyStringValueParser::new())]
    pub matching: Option<String>,
}

#[derive(Debug, Subcommand)]
pub enum Action {
    /// Show the latest transaction of transactional ids
    #[command(after_help = DESCRIBE)]
    Describe {
        /// The transactional ids
        #[arg(required = true, value_name = "ID", value_parser = NonEmptyStringValueParser::new())]
        ids: Vec<String>,
    },
    /// List the producers that have written to topics
    #[command(after_help = PRODUCERS)]
    #[command(mut_arg("topics", |arg| arg.required(true).help("The topics to look at")))]
    Producers(Place),
    /// Find transactions that no coordinator will end
    #[command(after_help = HANGING)]
    Hanging {
        #[command(flatten)]
        place: Place,

        /// Look only at transactions whose last record is older than this
        #[arg(long, value_name = "DURATION", default_value = "15m", value_parser = parse_timeout)]
        idle_for: Duration,
    },
    /// Show a hanging transaction, and with --execute abort it
    #[command(after_help = ABORT)]
    Abort(AbortArgs),
    /// Show transactions, and with --execute abort them and fence their producers
    #[command(after_help = TERMINATE)]
    Terminate {
        /// The transactional ids
        #[arg(required = true, value_name = "ID", value_parser = NonEmptyStringValueParser::new())]
        ids: Vec<String>,

        /// Make the change, instead of only showing it
        #[arg(long)]
        execute: bool,
    },
}

/// The partitions to look at.
#[derive(Debug, Args)]
pub struct Place {
    /// The topics to look at [default: all, with Kafka's own]
    #[arg(value_name = "TOPIC")]
    pub topics: Vec<String>,

    /// Only this partition of each topic
    #[arg(long, value_name = "N", requires = "topics", allow_negative_numbers = true)]
    #[arg(value_parser = value_parser!(i32).range(0..))]
    pub partition: Option<i32>,

    /// Ask this broker about the partitions that it holds, instead of the leaders
    #[arg(long, value_name = "ID", allow_negative_numbers = true)]
    #[arg(value_parser = value_parser!(i32).range(0..))]
    pub broker: Option<i32>,
}

#[derive(Debug, Args)]
pub struct AbortArgs {
    /// The topic in which it hangs
    pub topic: String,

    /// The partition in which it hangs
    #[arg(long, value_name = "N", allow_negative_numbers = true)]
    #[arg(value_parser = value_parser!(i32).range(0..))]
    pub partition: i32,

    /// The offset of its first record
    #[arg(long, value_name = "OFFSET", allow_negative_numbers = true)]
    #[arg(value_parser = value_parser!(i64).range(0..))]
    pub start_offset: i64,

    /// Do not ask whether it hangs. If it does not, it may commit without these records
    #[arg(long)]
    pub force: bool,

    /// Make the change, instead of only showing it
    #[arg(long)]
    pub execute: bool,
}

impl TransactionsArgs {
    pub fn is_change(&self) -> bool {
        matches!(
            self.action,
            Some(
                Action::Abort(AbortArgs { execute: true, .. })
                    | Action::Terminate { execute: true, .. }
            )
        )
    }
}

fn in_kafkas_spelling(word: String) -> String {
    STATES.iter().find(|state| state.eq_ignore_ascii_case(&word)).map_or(word, |it| it.to_string())
}
