//! The grammar of `users`.

use std::path::PathBuf;

use clap::{Args, Subcommand, value_parser};
use gracchus::admin::ScramMechanism;

pub const HELP: &str = "\
Examples:
  gracchus users
  gracchus users set shop
  gracchus users delete shop";

const LIST: &str = "\
Examples:
  gracchus users list shop billing";

const SET: &str = "\
The password is asked for on a terminal, and otherwise read from standard input.

Examples:
  gracchus users set shop
  gracchus users set shop --password-file shop.txt --mechanism scram-sha-512
  pass show kafka/shop | gracchus users set shop";

const DELETE: &str = "\
Examples:
  gracchus users delete shop billing
  gracchus users delete shop --mechanism scram-sha-256";

#[derive(Debug, Args)]
pub struct UsersArgs {
    #[command(subcommand)]
    pub action: Option<UserAction>,
}

#[derive(Debug, Subcommand)]
pub enum UserAction {
    /// List users and their mechanisms
    #[command(after_help = LIST)]
    List {
        /// The users to list [default: all]
        #[arg(value_name = "NAME")]
        names: Vec<String>,
    },
    /// Create a user, or change the password
    #[command(after_help = SET)]
    Set {
        /// The user, without User:
        #[arg(value_parser = parse_user)]
        name: String,

        /// A file whose one line is the password
        #[arg(long, value_name = "FILE")]
        password_file: Option<PathBuf>,

        /// scram-sha-256 or scram-sha-512 [default: both]
        #[arg(long)]
        mechanism: Option<ScramMechanism>,

        /// How often the password is hashed, up to 16384
        #[arg(long, value_name = "N", default_value_t = 4096, allow_negative_numbers = true)]
        #[arg(value_parser = value_parser!(u32).range(4096..=16384))]
        iterations: u32,
    },
    /// Delete users' passwords; their ACLs and quotas stay
    #[command(after_help = DELETE)]
    Delete {
        /// The users to delete
        #[arg(required = true, value_name = "NAME")]
        names: Vec<String>,

        /// scram-sha-256 or scram-sha-512 [default: both]
        #[arg(long)]
        mechanism: Option<ScramMechanism>,
    },
}

impl UsersArgs {
    pub fn is_change(&self) -> bool {
        matches!(self.action, Some(UserAction::Set { .. } | UserAction::Delete { .. }))
    }
}

/// Kafka would take `User:alice` for the name of someone else.
pub fn parse_user(name: &str) -> Result<String, &'static str> {
    match name {
        "" => Err("a name cannot be empty"),
        _ if name.starts_with("User:") => Err("give the name without User:"),
        _ if name != name.trim() => Err("the name has a space at one end"),
        _ => Ok(name.to_owned()),
    }
}
