//! The grammar of `tokens`.

use std::time::Duration;

use clap::{Args, Subcommand};

use super::acls::parse_principal;
use super::time::parse_timeout;

pub const HELP: &str = "\
It takes a login with SASL or a client certificate, and not with a token.

Examples:
  gracchus tokens -F admin.properties
  gracchus tokens create --max-lifetime 2d
  gracchus tokens expire 3kGZ0tVbQYyLh1mNc8rX2w";

const LIST: &str = "\
Examples:
  gracchus tokens list --principal User:shop
  gracchus tokens list --json --show-hmac";

const CREATE: &str = "\
A client logs in with SCRAM and tokenauth=true, with the id as its user name
and the HMAC as its password.

Examples:
  gracchus tokens create --max-lifetime 2d --renewer User:cron
  gracchus tokens create --owner User:shop --json";

const RENEW: &str = "\
Examples:
  gracchus tokens renew 3kGZ0tVbQYyLh1mNc8rX2w --for 12h";

const EXPIRE: &str = "\
Examples:
  gracchus tokens expire 3kGZ0tVbQYyLh1mNc8rX2w
  gracchus tokens expire 3kGZ0tVbQYyLh1mNc8rX2w --after 10m";

#[derive(Debug, Args)]
pub struct TokensArgs {
    #[command(subcommand)]
    pub action: Option<TokenAction>,
}

#[derive(Debug, Subcommand)]
pub enum TokenAction {
    /// List the tokens that you may see
    #[command(after_help = LIST)]
    List {
        /// Only those that this User:NAME owns, has created or may renew; repeatable
        #[arg(long, value_parser = parse_principal)]
        principal: Vec<String>,

        /// Also print each token's HMAC, which is its password
        #[arg(long)]
        show_hmac: bool,
    },
    /// Create a token, and print its id and its HMAC
    #[command(after_help = CREATE)]
    Create {
        /// Whose rights it gives, as User:NAME [default: yours]
        #[arg(long, value_name = "PRINCIPAL", value_parser = parse_principal)]
        owner: Option<String>,

        /// Who else may renew and expire it; repeatable
        #[arg(long, value_name = "PRINCIPAL", value_parser = parse_principal)]
        renewer: Vec<String>,

        /// How long renewing can keep it alive [default and limit: the brokers']
        #[arg(long, value_name = "DURATION", value_parser = parse_timeout)]
        max_lifetime: Option<Duration>,
    },
    /// Put off the expiry of tokens
    #[command(after_help = RENEW)]
    Renew {
        /// The tokens to renew
        #[arg(required = true, value_name = "ID")]
        ids: Vec<String>,

        /// How long they live from now [default and limit: the brokers']
        #[arg(long = "for", value_name = "DURATION", value_parser = parse_timeout)]
        period: Option<Duration>,
    },
    /// End tokens
    #[command(after_help = EXPIRE)]
    Expire {
        /// The tokens to end
        #[arg(required = true, value_name = "ID")]
        ids: Vec<String>,

        /// How long they still live [default: they end at once]
        #[arg(long, value_name = "DURATION", value_parser = parse_timeout)]
        after: Option<Duration>,
    },
}

impl TokensArgs {
    pub fn is_change(&self) -> bool {
        !matches!(self.action, None | Some(TokenAction::List { .. }))
    }
}
