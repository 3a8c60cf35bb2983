//! The grammar of `groups`.

use std::collections::BTreeSet;

use clap::builder::NonEmptyStringValueParser;
use clap::{Args, Subcommand};

use super::time::parse_digits;

pub const HELP: &str = "\
Examples:
  gracchus groups
  gracchus groups --type classic,consumer --state empty
  gracchus groups describe billing
  gracchus groups delete billing";

const DESCRIBE: &str = "\
Examples:
  gracchus groups describe billing
  gracchus groups describe billing shipping --json";

const DELETE: &str = "\
Examples:
  gracchus groups delete billing shipping";

const REMOVE_MEMBERS: &str = "\
A member that is still running joins again.

Examples:
  gracchus groups remove-members billing worker-1 worker-2
  gracchus groups remove-members billing --all --execute";

const DELETE_OFFSETS: &str = "\
A share group must have no members, and loses the offsets of whole topics.

Examples:
  gracchus groups delete-offsets billing orders
  gracchus groups delete-offsets billing orders:0,3 refunds";

const TYPES: [&str; 4] = ["classic", "consumer", "share", "streams"];
const STATES: [&str; 8] = [
    "Stable",
    "Empty",
    "PreparingRebalance",
    "CompletingRebalance",
    "Assigning",
    "Reconciling",
    "NotReady",
    "Dead",
];

#[derive(Debug, Args)]
pub struct GroupsArgs {
    #[command(subcommand)]
    pub action: Option<GroupAction>,

    #[command(flatten)]
    pub filters: GroupFilters,
}

#[derive(Debug, Args)]
pub struct GroupFilters {
    /// List only groups of these types
    #[arg(long = "type", value_name = "TYPE,...", value_delimiter = ',')]
    #[arg(value_parser = TYPES, ignore_case = true)]
    pub types: Vec<String>,

    /// List only groups in these states
    #[arg(long = "state", value_name = "STATE,...", value_delimiter = ',')]
    #[arg(value_parser = STATES, ignore_case = true)]
    pub states: Vec<String>,
}

#[derive(Debug, Subcommand)]
pub enum GroupAction {
    /// Print each group with its type and state, as groups alone does
    #[command(after_help = "Examples:\n  gracchus groups list --state empty")]
    List(GroupFilters),
    /// Print each member of a group, with its partitions
    #[command(after_help = DESCRIBE)]
    Describe {
        /// The groups to look at; with several, each row starts with its group
        #[arg(value_name = "NAME", required = true)]
        #[arg(value_parser = NonEmptyStringValueParser::new())]
        names: Vec<String>,
    },
    /// Delete groups that have no members, with their offsets
    #[command(after_help = DELETE)]
    Delete {
        /// The groups to delete
        #[arg(value_name = "NAME", required = true)]
        #[arg(value_parser = NonEmptyStringValueParser::new())]
        names: Vec<String>,
    },
    /// Remove members from a group before their sessions end
    #[command(after_help = REMOVE_MEMBERS)]
    RemoveMembers(RemoveMembersArgs),
    /// Delete a group's offsets in topics that it no longer reads
    #[command(after_help = DELETE_OFFSETS)]
    DeleteOffsets {
        /// The group whose offsets go
        #[arg(value_parser = NonEmptyStringValueParser::new())]
        group: String,

        /// A topic, or some of its partitions
        #[arg(value_name = "TOPIC[:PARTITION,...]", required = true, value_parser = parse_topic)]
        topics: Vec<TopicPart>,
    },
}

#[derive(Debug, Args)]
pub struct RemoveMembersArgs {
    /// The group that they are in
    #[arg(value_parser = NonEmptyStringValueParser::new())]
    pub group: String,

    /// An instance id or a member id
    #[arg(value_name = "MEMBER", required_unless_present = "all")]
    pub members: Vec<String>,

    /// Show all members, and with --execute remove them
    #[arg(long, conflicts_with = "members")]
    pub all: bool,

    /// Make the change of --all, instead of only showing it
    #[arg(long)]
    pub execute: bool,
}

#[derive(Debug, Clone, PartialEq)]
pub struct TopicPart {
    pub topic: String,
    /// `None` stands for the whole topic.
    pub partitions: Option<BTreeSet<i32>>,
}

impl GroupsArgs {
    pub fn is_change(&self) -> bool {
        match &self.action {
            None | Some(GroupAction::List(_) | GroupAction::Describe { .. }) => false,
            Some(GroupAction::RemoveMembers(args)) => args.execute || !args.all,
            Some(GroupAction::Delete { .. } | GroupAction::DeleteOffsets { .. }) => true,
        }
    }
}

fn parse_topic(text: &str) -> Result<TopicPart, String> {
    let number = |text: &str| {
        let number = parse_digits(text.trim()).and_then(|number| i32::try_from(number).ok());
        number.ok_or_else(|| format!("{text:?} is not the number of a partition"))
    };
    let (topic, partitions) = match text.split_once(':') {
        Some((topic, list)) => {
            (topic, Some(list.split(',').map(number).collect::<Result<_, _>>()?))
        }
        None => (text, None),
    };
    match topic.trim() {
        "" => Err("the topic is missing".to_owned()),
        topic => Ok(TopicPart { topic: topic.to_owned(), partitions }),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_list_of_partitions_is_read_back_and_a_damaged_one_is_never_the_whole_topic() {
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..1000 {
            let partitions = BTreeSet::from_iter((0..rng.u8(1..5)).map(|_| rng.i32(0..)));
            let list = Vec::from_iter(partitions.iter().map(i32::to_string)).join(" , ");
            let mut text = format!(" orders :{list}");
            let expected = TopicPart { topic: "orders".into(), partitions: Some(partitions) };
            assert_eq!(parse_topic(&text), Ok(expected));

            text.truncate(rng.usize(" orders :".len()..=text.len()));
            text.push(rng.choice([':', '-', 'é', 'x', ',']).unwrap());
            assert!(parse_topic(&text).unwrap_err().contains("not the number"), "{text}");
        }
        assert_eq!(parse_topic("orders").unwrap().partitions, None);
        assert!(
            ["orders:", ":0", "", "orders:4294967296"].map(parse_topic).iter().all(Result::is_err)
        );
    }
}
