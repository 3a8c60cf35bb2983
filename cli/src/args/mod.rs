//! The grammar of the command line, and its help.

#[macro_use]
mod help;

pub mod acls;
pub mod brokers;
pub mod configs;
pub mod consume;
pub mod elect;
pub mod groups;
pub mod lag;
pub mod produce;
pub mod quotas;
pub mod reassign;
mod registry;
pub mod reset;
pub mod tokens;
pub mod topics;
pub mod transactions;
pub mod users;

mod assignment;
mod completions;
mod position;
mod shard;
mod time;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::error::ErrorKind;
use clap::{Arg, ArgAction, CommandFactory, FromArgMatches, Parser, Subcommand};

pub use self::assignment::Assignment;
pub use self::completions::CompletionsArgs;
pub use self::consume::ConsumeArgs;
pub use self::position::{Point, Position, Until};
pub use self::produce::ProduceArgs;
pub use self::registry::RegistryArgs;
pub use self::shard::Shard;
pub use self::time::warn_if_likely_offset;

const SETTINGS: &str = "client-settings";
const COMMON_HEADING: &str = "Options of all commands";

/// Read and write Kafka from the command line
#[derive(Debug, Parser)]
#[command(name = "gracchus", version, max_term_width = 100, after_help = help::GRACCHUS)]
pub struct Args {
    #[command(subcommand)]
    pub command: Command,
    #[command(flatten)]
    pub common: Common,
    /// Every `-X`, in the order given.
    #[arg(skip)]
    pub settings: Vec<String>,
}

impl Args {
    /// Exits with a message if the words are wrong, or ask for help.
    pub fn from_words(words: impl IntoIterator<Item = impl Into<OsString>>) -> Self {
        let (mut grammar, words) =
            (Self::grammar(), Vec::from_iter(words.into_iter().map(Into::into)));
        if has_config_assignment(&words) {
            let message = "--config takes a file of client settings; give a config of a topic with \
                           --set KEY=VALUE, and a setting of the client with -X KEY=VALUE\n";
            clap::Error::raw(ErrorKind::ValueValidation, message).with_cmd(&grammar).exit();
        }
        let matches = grammar.try_get_matches_from_mut(words).unwrap_or_else(|error| error.exit());
        let args = Self::from_arg_matches(&matches)
            .unwrap_or_else(|error| error.format(&mut grammar).exit());
        let levels = std::iter::successors(Some(&matches), |level| Some(level.subcommand()?.1));
        let settings = levels.filter_map(|level| level.get_many::<String>(SETTINGS)).flatten();
        Self { settings: settings.cloned().collect(), ..args }
    }

    fn grammar() -> clap::Command {
        with_settings(Self::command())
    }
}

/// Kafka's scripts spell a topic's config so. This comes before clap, which would only say that
/// `--config` is repeated.
fn has_config_assignment(words: &[OsString]) -> bool {
    let words =
        Vec::from_iter(words.iter().filter_map(|word| word.to_str()).take_while(|it| *it != "--"));
    let apart = words.windows(2).filter(|two| two[0] == "--config").map(|two| two[1]);
    let joined = words.iter().filter_map(|word| word.strip_prefix("--config="));
    apart
        .chain(joined)
        .any(|value| Assignment::split(value).is_some() && !Path::new(value).exists())
}

/// `-X` is not a global option, of which clap keeps only the values after the last command.
fn with_settings(command: clap::Command) -> clap::Command {
    let settings = Arg::new(SETTINGS)
        .short('X')
        .value_name("KEY=VALUE")
        .action(ArgAction::Append)
        .help("A setting by its Java or librdkafka name; repeatable; beats -F")
        .help_heading(COMMON_HEADING)
        .display_order(2);
    command.arg(settings).mut_subcommands(with_settings)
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
    #[command(after_help = consume::HELP)]
    Consume(ConsumeArgs),
    /// Send each line of standard input as a record
    #[command(after_help = produce::HELP)]
    Produce(ProduceArgs),
    /// Print an offset for each partition of a topic
    #[command(after_help = help::OFFSETS)]
    Offsets(OffsetsArgs),
    /// Print how far a group is behind in each partition
    #[command(after_help = lag::HELP)]
    Lag(lag::LagArgs),
    /// Show a move of a group's offsets, and with --execute make it
    #[command(after_help = reset::HELP)]
    Reset(reset::ResetArgs),
    /// List, describe, create, grow, trim or delete topics
    #[command(after_help = topics::HELP)]
    Topics(topics::TopicsArgs),
    /// Show or change the configs of a topic, a broker or a group
    #[command(after_help = configs::HELP)]
    Configs(configs::ConfigsArgs),
    /// List, describe or delete groups
    #[command(after_help = groups::HELP)]
    Groups(groups::GroupsArgs),
    /// List the brokers, or their disks, features and quorum
    #[command(after_help = brokers::HELP)]
    Brokers(brokers::BrokersArgs),
    /// List, start or cancel moves of partitions between brokers
    #[command(after_help = reassign::HELP)]
    Reassign(reassign::ReassignArgs),
    /// Elect the leaders of partitions
    #[command(after_help = elect::HELP)]
    Elect(elect::ElectArgs),
    /// List, describe or end transactions
    #[command(after_help = transactions::HELP)]
    Transactions(transactions::TransactionsArgs),
    /// List, add or delete ACLs
    #[command(after_help = acls::HELP)]
    Acls(acls::AclsArgs),
    /// List or change quotas
    #[command(after_help = quotas::HELP)]
    Quotas(quotas::QuotasArgs),
    /// List or change SCRAM users
    #[command(after_help = users::HELP)]
    Users(users::UsersArgs),
    /// List, create, renew or expire delegation tokens
    #[command(after_help = tokens::HELP)]
    Tokens(tokens::TokensArgs),
    /// Run an in-memory broker on loopback, and print its address
    #[command(after_help = help::MOCK)]
    Mock(MockArgs),
    /// Print a script with which a shell completes commands and flags
    #[command(after_help = help::COMPLETIONS)]
    Completions(CompletionsArgs),
}

#[derive(Debug, clap::Args)]
pub struct OffsetsArgs {
    /// The topic to look at
    pub topic: String,

    /// A TIME gives the first record at or after it, or else the end
    #[arg(long, value_name = "earliest|latest|TIME", default_value = "latest")]
    #[arg(allow_negative_numbers = true)]
    pub at: Point,
}

#[derive(Debug, clap::Args)]
pub struct MockArgs {
    /// The port to listen on; 0 takes a free one
    #[arg(long, value_name = "N", default_value_t = 0, allow_negative_numbers = true)]
    pub port: u16,

    /// Also run a schema registry, on this port, and print its URL; 0 takes a free one
    #[arg(long, value_name = "N", allow_negative_numbers = true)]
    pub registry_port: Option<u16>,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_grammar_is_consistent() {
        Args::grammar().debug_assert();
    }

    #[test]
    fn settings_on_both_sides_of_the_command_all_count() {
        let args = Args::from_words("gracchus -X a=1 topics -X b=2 delete t -X c=3".split(' '));
        assert_eq!(args.settings, ["a=1", "b=2", "c=3"]);
    }
}
