//! The grammar of `acls`.

use clap::builder::NonEmptyStringValueParser;
use clap::{Args, Subcommand, ValueEnum};
use gracchus::admin::{AclOperation, AclPermission, AclResourceType};

pub const HELP: &str = "\
Examples:
  gracchus acls
  gracchus acls list --topic orders --pattern match
  gracchus acls add --principal User:shop --producer --topic orders
  gracchus acls delete --principal User:shop --execute";

const LIST: &str = "\
A flag that is left out stands for any value.

Examples:
  gracchus acls list --principal User:shop
  gracchus acls list --topic orders --pattern match
  gracchus acls list --resource-type group --permission deny";

const ADD: &str = "\
Without other flags, an ACL allows, applies to every host, and has a whole name.
The name '*' stands for every resource, and 'User:*' for every user.

Examples:
  gracchus acls add --principal User:shop --producer --topic orders
  gracchus acls add --principal User:bi --consumer --topic orders --group bi
  gracchus acls add --principal User:ops --operation read,describe-configs \\
      --topic logs- --pattern prefixed
  gracchus acls add --principal 'User:*' --permission deny --operation delete \\
      --topic '*'";

const DELETE: &str = "\
A flag that is left out stands for any value.

Examples:
  gracchus acls delete --principal User:shop
  gracchus acls delete --principal User:shop --producer --topic orders --execute";

#[derive(Debug, Args)]
pub struct AclsArgs {
    #[command(subcommand)]
    pub action: Option<AclAction>,
}

#[derive(Debug, Subcommand)]
pub enum AclAction {
    /// List the ACLs that the flags select
    #[command(after_help = LIST)]
    List(AclSelection),
    /// Add an ACL for each principal, host, operation and resource
    #[command(after_help = ADD, mut_arg("principal", |arg| arg.required(true)))]
    Add(AclFlags),
    /// Show the ACLs that the flags select, and with --execute delete them
    #[command(after_help = DELETE)]
    Delete {
        #[command(flatten)]
        selection: AclSelection,

        /// Make the change, instead of only showing it
        #[arg(long)]
        execute: bool,
    },
}

impl AclsArgs {
    pub fn is_change(&self) -> bool {
        matches!(self.action, Some(AclAction::Add(_) | AclAction::Delete { execute: true, .. }))
    }
}

#[derive(Debug, Default, Args)]
pub struct AclSelection {
    #[command(flatten)]
    pub flags: AclFlags,

    /// Every topic, group, transactional-id, delegation-token or user
    #[arg(long, value_name = "TYPE", value_delimiter = ',', help_heading = RESOURCES)]
    pub resource_type: Vec<AclResourceType>,
}

const OPERATIONS: &str = "Operations";
const RESOURCES: &str = "Resources, each repeatable";

#[derive(Debug, Default, Args)]
pub struct AclFlags {
    /// Whom it applies to, as User:NAME; repeatable
    #[arg(long, value_parser = parse_principal)]
    pub principal: Vec<String>,

    /// The IP address that the principal connects from; repeatable
    #[arg(long, value_name = "ADDRESS", value_parser = NonEmptyStringValueParser::new())]
    pub host: Vec<String>,

    /// Whether it allows or forbids
    #[arg(long, value_name = "allow|deny")]
    pub permission: Option<AclPermission>,

    /// Some of all, read, write, create, delete, alter, describe, describe-configs, alter-configs,
    /// cluster-action, idempotent-write, create-tokens, describe-tokens and two-phase-commit
    #[arg(long, value_name = "LIST", value_delimiter = ',', help_heading = OPERATIONS)]
    pub operation: Vec<AclOperation>,

    /// Write, describe and create for topics; write and describe for transactional ids
    #[arg(long, requires = "topic", conflicts_with_all = ["operation", "permission"])]
    #[arg(help_heading = OPERATIONS)]
    pub producer: bool,

    /// With --producer, also idempotent-write for the cluster, which Kafka needs before 2.8
    #[arg(long, requires = "producer", help_heading = OPERATIONS)]
    pub idempotent: bool,

    /// Read and describe for topics; read for groups
    #[arg(long, requires_all = ["topic", "group"], conflicts_with_all = ["operation", "permission"])]
    #[arg(help_heading = OPERATIONS)]
    pub consumer: bool,

    /// A topic
    #[arg(long, value_name = "NAME", help_heading = RESOURCES)]
    pub topic: Vec<String>,

    /// A group
    #[arg(long, value_name = "ID", help_heading = RESOURCES)]
    pub group: Vec<String>,

    /// The cluster
    #[arg(long, help_heading = RESOURCES)]
    pub cluster: bool,

    /// A transactional id
    #[arg(long, value_name = "ID", help_heading = RESOURCES)]
    pub transactional_id: Vec<String>,

    /// A delegation token
    #[arg(long, value_name = "ID", help_heading = RESOURCES)]
    pub delegation_token: Vec<String>,

    /// A user, as the owner of tokens
    #[arg(long, value_name = "PRINCIPAL", value_parser = parse_principal, help_heading = RESOURCES)]
    pub token_owner: Vec<String>,

    /// Whether names are whole or prefixes; match selects all ACLs that apply to a name
    #[arg(long, ignore_case = true)]
    pub pattern: Option<Pattern>,
}

#[derive(Debug, Clone, Copy, PartialEq, ValueEnum)]
pub enum Pattern {
    Literal,
    Prefixed,
    Match,
    Any,
}

/// Kafka would store `alice` or `user:alice`, which then match nobody.
pub fn parse_principal(text: &str) -> Result<String, String> {
    match text.split_once(':') {
        None => Err(format!("a principal has a type, as in {:?}", format!("User:{text}"))),
        Some((of, name)) if of.trim().is_empty() || name.trim().is_empty() => {
            Err("expected User:NAME".into())
        }
        Some((of, _)) if of != "User" && of.trim().eq_ignore_ascii_case("user") => {
            Err("Kafka knows this type only as User".into())
        }
        Some((_, name)) if name != name.trim() => Err("the name has a space at one end".into()),
        Some((_, name)) if name.contains(",User:") => Err("repeat the flag for each one".into()),
        Some(_) => Ok(text.to_owned()),
    }
}
