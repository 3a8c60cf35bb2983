//! The grammar of the command line, and its help.

mod admin;
mod completions;
mod help;
mod position;
mod shard;
mod time;

use std::path::PathBuf;
use std::time::Duration;

use clap::{Parser, Subcommand};

pub use self::admin::{LagArgs, ResetArgs, TopicChange, TopicsArgs};
pub use self::completions::CompletionsArgs;
pub use self::position::{Point, Position, Until};
pub use self::shard::Shard;

const COMMON_HEADING: &str = "Options of all commands";

/// Read and write Kafka from the command line
#[derive(Debug, Parser)]
#[command(name = "gracchus", version, max_term_width = 100, after_help = help::GRACCHUS)]
pub struct Args {
    #[command(subcommand)]
    pub command: Command,
    #[command(flatten)]
    pub common: Common,
    // Not a global option, of which clap keeps only the values after the command.
    #[command(flatten)]
    settings: SettingArgs,
}

impl Args {
    /// Every `-X`, in the order given.
    pub fn settings(&self) -> impl Iterator<Item = &str> {
        let after_command = match &self.command {
            Command::Consume(args) => args.settings.assignments.as_slice(),
            Command::Produce(args) => &args.settings.assignments,
            Command::Offsets(args) => &args.settings.assignments,
            Command::Lag(args) => &args.settings.assignments,
            Command::Reset(args) => &args.settings.assignments,
            Command::Topics(args) => &args.settings.assignments,
            Command::Mock(args) => &args.settings.assignments,
            Command::Completions(_) => &[],
        };
        let after_change = match &self.command {
            Command::Topics(TopicsArgs {
                change:
                    Some(TopicChange::Create { settings, .. } | TopicChange::Delete { settings, .. }),
                ..
            }) => settings.assignments.as_slice(),
            _ => &[],
        };
        self.settings
            .assignments
            .iter()
            .chain(after_command)
            .chain(after_change)
            .map(String::as_str)
    }
}

#[derive(Debug, clap::Args)]
#[command(next_help_heading = COMMON_HEADING)]
pub struct SettingArgs {
    /// A setting by its Java or librdkafka name; repeatable; beats -F
    #[arg(short = 'X', value_name = "KEY=VALUE", display_order = 2)]
    assignments: Vec<String>,
}

#[derive(Debug, clap::Args)]
#[command(next_help_heading = COMMON_HEADING)]
pub struct Common {
    /// Brokers to ask first, as HOST:PORT,... [default: bootstrap.servers, else $KAFKA_BOOTSTRAP_SERVERS, else localhost:9092]
    #[arg(short, long, global = true, value_name = "LIST", display_order = 0)]
    pub bootstrap_server: Option<String>,

    /// A Java or librdkafka properties file
    #[arg(short = 'F', long, global = true, value_name = "FILE", display_order = 1)]
    pub config: Option<PathBuf>,

    /// How long to wait for an unreachable cluster, at the start and later
    #[arg(long, global = true, value_name = "DURATION", default_value = "30s")]
    #[arg(value_parser = time::parse_timeout, display_order = 3)]
    pub timeout: Duration,

    /// Print, or for produce read, one JSON object a line
    #[arg(long, global = true, display_order = 4)]
    pub json: bool,
}

#[derive(Debug, Subcommand)]
pub enum Command {
    /// Print the records of topics: each value and a newline
    #[command(after_help = help::CONSUME)]
    Consume(ConsumeArgs),
    /// Send each line of standard input as a record
    #[command(after_help = help::PRODUCE)]
    Produce(ProduceArgs),
    /// Print an offset for each partition of a topic
    #[command(after_help = help::OFFSETS)]
    Offsets(OffsetsArgs),
    /// Print how far a group is behind in each partition
    #[command(after_help = help::LAG)]
    Lag(LagArgs),
    /// Show a move of a group's offsets, and with --execute make it
    #[command(after_help = help::RESET)]
    Reset(ResetArgs),
    /// List topics, or create or delete one
    #[command(after_help = help::TOPICS)]
    Topics(TopicsArgs),
    /// Run an in-memory broker on loopback, and print its address
    #[command(after_help = help::MOCK)]
    Mock(MockArgs),
    /// Print a script with which a shell completes commands and flags
    #[command(after_help = help::COMPLETIONS)]
    Completions(CompletionsArgs),
}

#[derive(Debug, clap::Args)]
pub struct ConsumeArgs {
    /// The topics to read
    #[arg(required = true, value_name = "TOPIC")]
    pub topics: Vec<String>,

    /// committed, earliest, latest, a TIME, or PARTITION:OFFSET,... [default: committed with --group, else earliest]
    #[arg(long, value_name = "POSITION", allow_negative_numbers = true)]
    pub from: Option<Position>,

    /// Exit on reaching end (as of the start), a TIME, or PARTITION:OFFSET,...; exclusive
    #[arg(long, value_name = "POSITION", allow_negative_numbers = true)]
    pub until: Option<Until>,

    /// Exit after N records
    #[arg(long, value_name = "N", allow_negative_numbers = true)]
    pub count: Option<u64>,

    /// Read only this partition; repeatable
    #[arg(long = "partition", value_name = "N", allow_negative_numbers = true)]
    #[arg(value_parser = clap::value_parser!(i32).range(0..))]
    pub partitions: Vec<i32>,

    /// Join this group, and commit exactly what was written out
    #[arg(long, value_parser = clap::builder::NonEmptyStringValueParser::new())]
    pub group: Option<String>,

    /// With --group: commit to it without joining
    #[arg(long)]
    pub assign: bool,

    /// Read the partitions that Flink would give subtask I of N, counted from 0
    #[arg(long, value_name = "I/N")]
    pub shard: Option<Shard>,

    /// Resume from FILE if it exists, and keep in it what was written out
    #[arg(long, value_name = "FILE")]
    pub checkpoint: Option<PathBuf>,

    #[command(flatten)]
    settings: SettingArgs,
}

#[derive(Debug, clap::Args)]
pub struct ProduceArgs {
    /// The topic to write to
    pub topic: String,

    #[command(flatten)]
    settings: SettingArgs,
}

#[derive(Debug, clap::Args)]
pub struct OffsetsArgs {
    /// The topic to look at
    pub topic: String,

    /// A TIME gives the first record at or after it, or else the end
    #[arg(long, value_name = "earliest|latest|TIME", default_value = "latest")]
    #[arg(allow_negative_numbers = true)]
    pub at: Point,

    #[command(flatten)]
    settings: SettingArgs,
}

#[derive(Debug, clap::Args)]
pub struct MockArgs {
    /// The port to listen on; 0 takes a free one
    #[arg(long, value_name = "N", default_value_t = 0, allow_negative_numbers = true)]
    pub port: u16,

    #[command(flatten)]
    settings: SettingArgs,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn settings_on_both_sides_of_the_command_all_count() {
        let args = Args::parse_from("gracchus -X a=1 consume t -X b=2 -X c=3".split(' '));
        assert_eq!(args.settings().collect::<Vec<_>>(), ["a=1", "b=2", "c=3"]);
    }
}
