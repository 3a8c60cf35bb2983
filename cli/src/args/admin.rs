//! The commands that manage topics and groups.

use clap::builder::NonEmptyStringValueParser;
use clap::{Args, Subcommand, value_parser};

use super::{Position, SettingArgs, help};

#[derive(Debug, Args)]
pub struct TopicsArgs {
    #[command(subcommand)]
    pub change: Option<TopicChange>,

    #[command(flatten)]
    pub(super) settings: SettingArgs,
}

#[derive(Debug, Subcommand)]
pub enum TopicChange {
    /// Create a topic
    #[command(after_help = help::CREATE)]
    Create {
        /// The topic to create
        name: String,

        /// How many partitions it has [default: the broker's]
        #[arg(long, value_name = "N", allow_negative_numbers = true)]
        #[arg(value_parser = value_parser!(i32).range(1..))]
        partitions: Option<i32>,

        /// How many brokers hold each partition [default: the broker's]
        #[arg(long, value_name = "N", allow_negative_numbers = true)]
        #[arg(value_parser = value_parser!(i16).range(1..))]
        replication_factor: Option<i16>,

        #[command(flatten)]
        settings: SettingArgs,
    },
    /// Delete a topic and its records
    #[command(after_help = help::DELETE)]
    Delete {
        /// The topic to delete
        name: String,

        #[command(flatten)]
        settings: SettingArgs,
    },
}

#[derive(Debug, Args)]
pub struct LagArgs {
    /// The group to look at
    #[arg(value_parser = NonEmptyStringValueParser::new())]
    pub group: String,

    #[command(flatten)]
    pub(super) settings: SettingArgs,
}

#[derive(Debug, Args)]
pub struct ResetArgs {
    /// The group, which must have no live members
    #[arg(value_parser = NonEmptyStringValueParser::new())]
    pub group: String,

    /// The topic in which its offsets move
    pub topic: String,

    /// earliest, latest, a TIME, or PARTITION:OFFSET,...
    #[arg(long, value_name = "POSITION", allow_negative_numbers = true)]
    #[arg(value_parser = parse_destination)]
    pub to: Position,

    /// Make the change, instead of only showing it
    #[arg(long)]
    pub execute: bool,

    #[command(flatten)]
    pub(super) settings: SettingArgs,
}

fn parse_destination(text: &str) -> Result<Position, String> {
    match text.parse() {
        Ok(Position::Committed) => Err("that is where the group already is".into()),
        parsed => parsed.map_err(|reason: String| reason.replace("committed, ", "")),
    }
}
