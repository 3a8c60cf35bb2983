//! The flags of `reset`.

use clap::builder::NonEmptyStringValueParser;
use clap::{ArgGroup, Args};

use super::Position;

pub const HELP: &str = with_times!(
    "\
Examples:
  gracchus reset billing orders --to 2h
  gracchus reset billing orders --to earliest --execute
  gracchus reset billing orders --to 0:1500,3:20 --execute
  gracchus reset billing --to latest --execute
  gracchus reset billing orders --shift -100 --execute
  gracchus reset renderers jobs --share --to earliest --execute"
);

#[derive(Debug, Args)]
#[command(group = ArgGroup::new("move").args(["to", "shift"]).required(true))]
pub struct ResetArgs {
    /// The group, which must have no live members
    #[arg(value_parser = NonEmptyStringValueParser::new())]
    pub group: String,

    /// The topic in which its offsets move [default: each in which it has offsets or,
    /// as a share group, has been assigned partitions]
    pub topic: Option<String>,

    /// earliest, latest, a TIME, or PARTITION:OFFSET,...
    #[arg(long, value_name = "POSITION", allow_negative_numbers = true)]
    #[arg(value_parser = parse_destination)]
    pub to: Option<Position>,

    /// Move each offset by N, which is negative to go back
    #[arg(long, value_name = "N", allow_negative_numbers = true)]
    pub shift: Option<i64>,

    /// Take GROUP for a share group, which is needed only if it does not exist yet
    #[arg(long)]
    pub share: bool,

    /// Make the change, instead of only showing it
    #[arg(long)]
    pub execute: bool,
}

fn parse_destination(text: &str) -> Result<Position, String> {
    match text.parse() {
        Ok(Position::Committed) => Err("that is where the group already is".into()),
        parsed => parsed.map_err(|reason: String| reason.replace("committed, ", "")),
    }
}
