//! The grammar of `configs`.

use clap::builder::NonEmptyStringValueParser;
use clap::{ArgGroup, Args, ValueEnum};

use super::Assignment;

pub const HELP: &str = "\
Examples:
  gracchus configs topic orders
  gracchus configs topic orders --set retention.ms=86400000
  gracchus configs topic orders --delete retention.ms
  gracchus configs topic prices --append cleanup.policy=delete
  gracchus configs broker 1 --overridden
  gracchus configs broker default --set log.cleaner.threads=2
  gracchus configs group billing --set consumer.session.timeout.ms=60000
  gracchus configs group renderers --set share.auto.offset.reset=earliest
  gracchus configs broker-logger 1 --set root=DEBUG
  gracchus configs client-metrics";

#[derive(Debug, Clone, Copy, PartialEq, ValueEnum)]
pub enum Kind {
    #[value(alias = "topics")]
    Topic,
    #[value(alias = "brokers")]
    Broker,
    #[value(alias = "groups")]
    Group,
    #[value(alias = "broker-loggers")]
    BrokerLogger,
    ClientMetrics,
}

#[derive(Debug, Args)]
#[command(group = ArgGroup::new("change").multiple(true).requires("name"))]
pub struct ConfigsArgs {
    /// What has the configs
    #[arg(ignore_case = true)]
    pub kind: Kind,

    /// Its name or id, or for brokers "default" [default: list the names]
    #[arg(value_parser = NonEmptyStringValueParser::new())]
    pub name: Option<String>,

    /// Show only what was set on it
    #[arg(long, requires = "name", conflicts_with = "change")]
    pub overridden: bool,

    /// Give a config a value; repeatable
    #[arg(long, value_name = "KEY=VALUE", group = "change")]
    pub set: Vec<Assignment>,

    /// Return a config to its default; repeatable
    #[arg(long, value_name = "KEY", group = "change")]
    pub delete: Vec<String>,

    /// Add items to a config that is a list; repeatable
    #[arg(long, value_name = "KEY=ITEMS", group = "change")]
    pub append: Vec<Assignment>,

    /// Take items out of a config that is a list; repeatable
    #[arg(long, value_name = "KEY=ITEMS", group = "change")]
    pub subtract: Vec<Assignment>,

    /// Have the cluster check the change, and not make it
    #[arg(long, requires = "change")]
    pub validate_only: bool,
}

impl ConfigsArgs {
    pub fn has_changes(&self) -> bool {
        self.set.len() + self.delete.len() + self.append.len() + self.subtract.len() > 0
    }

    pub fn is_change(&self) -> bool {
        self.has_changes() && !self.validate_only
    }
}
