//! The grammar of `quotas`.

use clap::{Args, Subcommand};
use gracchus::admin::QuotaEntity;

use super::Assignment;

pub const HELP: &str = "\
Examples:
  gracchus quotas
  gracchus quotas set --user shop producer_byte_rate=1048576
  gracchus quotas delete --user shop producer_byte_rate";

/// How a row names a default.
pub const DEFAULT_NAME: &str = "<default>";

const LIST: &str = "\
Examples:
  gracchus quotas list --user shop
  gracchus quotas list --default-user --strict";

const SET: &str = "\
Users and client ids have producer_byte_rate, consumer_byte_rate,
request_percentage and controller_mutation_rate. Addresses have
connection_creation_rate. Each counts per broker.

Examples:
  gracchus quotas set --user shop producer_byte_rate=1048576
  gracchus quotas set --user bi --default-client-id consumer_byte_rate=5e6
  gracchus quotas set --default-ip connection_creation_rate=100";

const DELETE: &str = "\
Examples:
  gracchus quotas delete --user shop producer_byte_rate
  gracchus quotas delete --user shop --execute";

#[derive(Debug, Args)]
pub struct QuotasArgs {
    #[command(subcommand)]
    pub action: Option<QuotaAction>,
}

#[derive(Debug, Subcommand)]
pub enum QuotaAction {
    /// List the quotas that are set
    #[command(after_help = LIST)]
    List {
        /// Leave out a user's quotas for client ids, and a client id's for users
        #[arg(long, requires = ENTITIES)]
        strict: bool,

        #[command(flatten)]
        entities: Entities,
    },
    /// Set quotas, and leave the others as they are
    #[command(after_help = SET, mut_group(ENTITIES, |group| group.required(true)))]
    Set {
        /// The quotas and their values
        #[arg(required = true, value_name = "KEY=VALUE", value_parser = parse_quota)]
        quotas: Vec<(String, f64)>,

        /// Have the cluster check the change, and not make it
        #[arg(long)]
        validate_only: bool,

        #[command(flatten)]
        entities: Entities,
    },
    /// Delete the named quotas; without names, show all, and with --execute delete them
    #[command(after_help = DELETE, mut_group(ENTITIES, |group| group.required(true)))]
    Delete {
        /// The quotas to delete
        #[arg(value_name = "KEY")]
        keys: Vec<String>,

        /// Delete all quotas, instead of only showing them
        #[arg(long)]
        execute: bool,

        #[command(flatten)]
        entities: Entities,
    },
}

impl QuotasArgs {
    pub fn is_change(&self) -> bool {
        match &self.action {
            None | Some(QuotaAction::List { .. }) => false,
            Some(QuotaAction::Set { validate_only, .. }) => !validate_only,
            Some(QuotaAction::Delete { keys, execute, .. }) => *execute || !keys.is_empty(),
        }
    }
}

const ENTITIES: &str = "entities";
const OF_CLIENTS: [&str; 4] = ["user", "default_user", "client_id", "default_client_id"];

#[derive(Debug, Args)]
#[group(id = ENTITIES)]
#[command(next_help_heading = "Whose quotas")]
pub struct Entities {
    /// A user, without User:; repeatable
    #[arg(long, value_name = "NAME", value_parser = parse_user)]
    user: Vec<String>,

    /// Each user that has no quota of its own
    #[arg(long)]
    default_user: bool,

    /// A client id, of that user if one is given; repeatable
    #[arg(long, value_name = "ID", value_parser = parse_client_id)]
    client_id: Vec<String>,

    /// Each client id that has no quota of its own
    #[arg(long)]
    default_client_id: bool,

    /// An IP address; repeatable
    #[arg(long, value_name = "ADDRESS", conflicts_with_all = OF_CLIENTS)]
    ip: Vec<String>,

    /// Each address that has no quota of its own
    #[arg(long, conflicts_with_all = OF_CLIENTS)]
    default_ip: bool,
}

impl Entities {
    /// Each user with each client id, if there are both.
    pub fn each(&self) -> Vec<QuotaEntity> {
        let users = self.user.iter().map(QuotaEntity::user);
        let users = Vec::from_iter(users.chain(self.default_user.then(QuotaEntity::default_user)));
        let ids = self.client_id.iter().map(QuotaEntity::client_id);
        let ids =
            Vec::from_iter(ids.chain(self.default_client_id.then(QuotaEntity::default_client_id)));
        if !users.is_empty() && !ids.is_empty() {
            let pairs = users.iter().flat_map(|user| ids.iter().map(move |id| (user, id)));
            return pairs.map(|(user, id)| user.clone().and(id.clone())).collect();
        }
        let addresses = self.ip.iter().map(QuotaEntity::ip);
        let addresses = addresses.chain(self.default_ip.then(QuotaEntity::default_ip));
        users.into_iter().chain(ids).chain(addresses).collect()
    }
}

fn parse_quota(text: &str) -> Result<(String, f64), &'static str> {
    let (key, value) = Assignment::split(text).ok_or("expected KEY=VALUE")?;
    let value = value.trim().parse().ok().filter(|value: &f64| value.is_finite() && *value > 0.0);
    Ok((key.to_owned(), value.ok_or("expected a number above zero, without a unit")?))
}

fn parse_user(name: &str) -> Result<String, &'static str> {
    match name {
        DEFAULT_NAME => Err("for the default, give --default-user"),
        _ => super::users::parse_user(name),
    }
}

fn parse_client_id(id: &str) -> Result<String, &'static str> {
    match id {
        "" => Err("an id cannot be empty"),
        DEFAULT_NAME => Err("for the default, give --default-client-id"),
        _ => Ok(id.to_owned()),
    }
}
