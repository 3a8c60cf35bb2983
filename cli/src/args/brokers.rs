//! The grammar of `brokers`.

use std::str::FromStr;

use clap::{Args, Subcommand, value_parser};

pub const HELP: &str = "\
The controller is the leader of the metadata quorum. No broker is that leader
where controllers run by themselves: `brokers quorum` lists those.

Examples:
  gracchus brokers
  gracchus brokers --fenced --json
  gracchus brokers log-dirs
  gracchus brokers features
  gracchus brokers quorum";

const LOG_DIRS: &str = "\
SIZE is that of the logs. FREE and TOTAL are those of the volume, which
directories may share. A pipe and --json get them in bytes.

Examples:
  gracchus brokers log-dirs
  gracchus brokers log-dirs 1 2 --replicas
  gracchus brokers log-dirs --topic orders";

const FEATURES: &str = "\
LEVEL is in force, and 0 is off. MIN and MAX are what a broker supports.

Examples:
  gracchus brokers features
  gracchus brokers features --broker 2
  gracchus brokers features upgrade metadata.version=max";

const UPGRADE: &str = "\
Kafka cannot undo every upgrade. Without --execute, it only checks the change.

Examples:
  gracchus brokers features upgrade metadata.version=max
  gracchus brokers features upgrade group.version=1 --execute";

const DOWNGRADE: &str = "\
Level 0 turns a feature off. Without --execute, Kafka only checks the change.

Examples:
  gracchus brokers features downgrade transaction.version=1
  gracchus brokers features downgrade share.version=0 --execute";

const QUORUM: &str = "\
END is where a node's copy of the metadata log ends. SILENT_MS is the time since
it last fetched, and BEHIND_MS the time since it last had the whole log.

Examples:
  gracchus brokers quorum
  gracchus brokers quorum --json";

const UNREGISTER: &str = "\
This moves no replicas. Do that first, with `reassign drain`.

Examples:
  gracchus brokers unregister 4";

#[derive(Debug, Args)]
pub struct BrokersArgs {
    #[command(subcommand)]
    pub command: Option<BrokersCommand>,

    /// Also list the brokers that are registered but not running
    #[arg(long)]
    pub fenced: bool,
}

#[derive(Debug, Subcommand)]
pub enum BrokersCommand {
    /// List the log directories and their sizes
    #[command(after_help = LOG_DIRS)]
    LogDirs(LogDirsArgs),
    /// List or change the levels of the cluster's features
    #[command(after_help = FEATURES)]
    Features {
        #[command(subcommand)]
        change: Option<FeatureChange>,

        /// The broker to ask [default: any]
        #[arg(long, value_name = "ID", value_parser = value_parser!(i32).range(0..))]
        broker: Option<i32>,
    },
    /// List the controllers, and the other nodes that follow the metadata log
    #[command(after_help = QUORUM)]
    Quorum,
    /// Make the cluster forget brokers that have stopped for good
    #[command(after_help = UNREGISTER)]
    Unregister {
        /// The ids of the brokers
        #[arg(required = true, value_name = "BROKER", value_delimiter = ',')]
        #[arg(value_parser = value_parser!(i32).range(0..))]
        brokers: Vec<i32>,
    },
}

#[derive(Debug, Args)]
pub struct LogDirsArgs {
    /// The ids of the brokers [default: all that run]
    #[arg(value_name = "BROKER", value_delimiter = ',')]
    #[arg(value_parser = value_parser!(i32).range(0..))]
    pub brokers: Vec<i32>,

    /// Print a row for each replica
    #[arg(long)]
    pub replicas: bool,

    /// Print a row for each replica of this topic; repeatable
    #[arg(long = "topic", value_name = "TOPIC")]
    pub topics: Vec<String>,
}

#[derive(Debug, Subcommand)]
pub enum FeatureChange {
    /// Show a rise of levels, and with --execute make it
    #[command(after_help = UPGRADE)]
    Upgrade(NewLevels),
    /// Show a fall of levels, and with --execute make it
    #[command(after_help = DOWNGRADE)]
    Downgrade {
        #[command(flatten)]
        levels: NewLevels,

        /// Even if metadata is lost
        #[arg(long = "unsafe")]
        is_unsafe: bool,
    },
}

#[derive(Debug, Args)]
pub struct NewLevels {
    /// A LEVEL is a number, or max for the highest that a broker supports
    #[arg(required = true, value_name = "FEATURE=LEVEL")]
    pub levels: Vec<NewLevel>,

    /// Make the change, instead of only showing it
    #[arg(long)]
    pub execute: bool,
}

#[derive(Debug, Clone)]
pub struct NewLevel {
    pub feature: String,
    /// `None` is the highest.
    pub level: Option<i16>,
}

impl FromStr for NewLevel {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (feature, level) = text.split_once('=').ok_or("it is not of the form FEATURE=LEVEL")?;
        let level = match level.trim().parse() {
            Ok(level @ 0..) => Some(level),
            _ if level.trim().eq_ignore_ascii_case("max") => None,
            _ => return Err("a level is max, or a number such as `brokers features` lists"),
        };
        Ok(Self { feature: feature.trim().to_owned(), level })
    }
}

impl FeatureChange {
    pub fn levels(&self) -> &NewLevels {
        let (Self::Upgrade(levels) | Self::Downgrade { levels, .. }) = self;
        levels
    }
}

impl BrokersArgs {
    pub fn is_change(&self) -> bool {
        match &self.command {
            Some(BrokersCommand::Features { change: Some(change), .. }) => change.levels().execute,
            Some(BrokersCommand::Unregister { .. }) => true,
            _ => false,
        }
    }
}
