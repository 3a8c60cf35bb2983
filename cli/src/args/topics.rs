//! The grammar of `topics`.

use clap::{Args, Subcommand, value_parser};

pub const HELP: &str = "\
Examples:
  gracchus topics
  gracchus topics create orders --partitions 6
  gracchus topics delete orders";

pub const CREATE: &str = "\
Examples:
  gracchus topics create orders --partitions 6
  gracchus topics create orders --partitions 6 --replication-factor 3";

pub const DELETE: &str = "\
Examples:
  gracchus topics delete orders";

#[derive(Debug, Args)]
pub struct TopicsArgs {
    #[command(subcommand)]
    pub change: Option<TopicChange>,
}

#[derive(Debug, Subcommand)]
pub enum TopicChange {
    /// Create a topic
    #[command(after_help = CREATE)]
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
    },
    /// Delete a topic and its records
    #[command(after_help = DELETE)]
    Delete {
        /// The topic to delete
        name: String,
    },
}

impl TopicsArgs {
    pub fn is_change(&self) -> bool {
        self.change.is_some()
    }
}
