//! The flags of `consume`.

use std::path::PathBuf;
use std::time::Duration;

use clap::builder::{OsStringValueParser, TypedValueParser};

use super::{Position, RegistryArgs, Shard, Until};
use crate::output::template::Template;

pub const HELP: &str = with_times!(
    "\
A FORMAT is kcat's, and ends a record with a newline only if it says so:
  %t topic   %p partition   %o offset   %T timestamp   %h headers
  %k key     %K its length  %s value    %S its length  %R that in four bytes
  %% a percent sign         \\n \\r \\t \\xNN a byte
  %d the delivery count, with --share

Examples:
  gracchus consume orders
  gracchus consume orders --tail 10 --until end
  gracchus consume orders -f '%p:%o\\t%k\\t%s\\n'
  gracchus consume orders -F client.properties --from 2h --json
  gracchus consume orders --schema-registry http://localhost:8081
  gracchus consume orders --partition 3 --from 3:1500 --count 1
  gracchus consume orders --from 2024-05-01 --until 2024-05-02
  gracchus consume orders refunds --until end --merge-by-timestamp
  gracchus consume orders --until end --checkpoint orders.done >> orders.txt
  gracchus consume orders --until end --shard 2/8 > part-2.txt
  gracchus consume orders --group export >> orders.txt
  gracchus consume jobs --share --group workers --from earliest
  gracchus consume jobs --share --group workers --idle-timeout 10s >> jobs.txt
  gracchus consume orders -X isolation.level=read_committed"
);

#[derive(Debug, clap::Args)]
pub struct ConsumeArgs {
    /// The topics to read
    #[arg(required = true, value_name = "TOPIC")]
    pub topics: Vec<String>,

    /// committed, earliest, latest, a TIME, or PARTITION:OFFSET,... [default: committed with --group, else earliest]
    #[arg(long, value_name = "POSITION", allow_negative_numbers = true)]
    pub from: Option<Position>,

    /// Start at the last N records of each partition, or the last N before --until
    #[arg(long, value_name = "N", allow_negative_numbers = true, conflicts_with = "from")]
    pub tail: Option<u64>,

    /// Exit on reaching end (as of the start), a TIME, or PARTITION:OFFSET,...; exclusive
    #[arg(long, value_name = "POSITION", allow_negative_numbers = true)]
    pub until: Option<Until>,

    /// With --until: merge the partitions in the order of their records' timestamps
    #[arg(long)]
    pub merge_by_timestamp: bool,

    /// Exit after N records
    #[arg(long, value_name = "N", allow_negative_numbers = true)]
    pub count: Option<u64>,

    /// Exit once no record has come for this long
    #[arg(long, value_name = "DURATION", value_parser = super::time::parse_timeout)]
    pub idle_timeout: Option<Duration>,

    /// Print each record in this FORMAT
    #[arg(short, long, allow_hyphen_values = true)]
    #[arg(value_parser = OsStringValueParser::new().try_map(|it| Template::parse(it.as_encoded_bytes())))]
    pub format: Option<Template>,

    #[command(flatten)]
    pub registry: RegistryArgs,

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

    /// With --group: join it as a share group, and accept each record once it is written out
    #[arg(long)]
    pub share: bool,

    /// With --share: reject a batch or a record that cannot be read, and go on
    #[arg(long, requires = "share")]
    pub reject_unreadable: bool,

    /// Read the partitions that Flink would give subtask I of N, counted from 0
    #[arg(long, value_name = "I/N")]
    pub shard: Option<Shard>,

    /// Resume from FILE if it exists, and keep in it what was written out
    #[arg(long, value_name = "FILE")]
    pub checkpoint: Option<PathBuf>,
}
