//! The flags of `lag`.

use std::time::Duration;

use clap::Args;
use clap::builder::NonEmptyStringValueParser;

use super::time::parse_timeout;

pub const HELP: &str = "\
For a share group, COMMITTED is the start offset, which Kafka stores late. Judge
its progress by LAG, which leaves out the records that it has finished with.

Examples:
  gracchus lag billing
  gracchus lag billing -F client.properties --json
  gracchus lag billing shipping
  gracchus lag billing --watch
  gracchus lag --all --watch --interval 10s --json";

const SHORTEST_INTERVAL: Duration = Duration::from_millis(100);

#[derive(Debug, Args)]
pub struct LagArgs {
    /// The groups to look at; with several, each row starts with its group
    #[arg(value_name = "GROUP", value_parser = NonEmptyStringValueParser::new())]
    #[arg(required_unless_present = "all")]
    pub groups: Vec<String>,

    /// Look at every group
    #[arg(long, conflicts_with = "groups")]
    pub all: bool,

    /// Keep looking, and show rates and the time to catch up
    #[arg(long)]
    pub watch: bool,

    /// How often --watch looks
    #[arg(long, value_name = "DURATION", default_value = "2s", requires = "watch")]
    #[arg(value_parser = parse_interval)]
    pub interval: Duration,
}

impl LagArgs {
    /// The group, if the command is about one alone.
    pub fn only_group(&self) -> Option<&str> {
        match self.groups.as_slice() {
            [group] => Some(group),
            _ => None,
        }
    }
}

fn parse_interval(text: &str) -> Result<Duration, &'static str> {
    let interval = parse_timeout(text)?;
    if interval < SHORTEST_INTERVAL { Err("must be at least 100ms") } else { Ok(interval) }
}
