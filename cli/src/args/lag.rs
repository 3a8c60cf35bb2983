//! The flags of `lag`.

use clap::Args;
use clap::builder::NonEmptyStringValueParser;

pub const HELP: &str = "\
Examples:
  gracchus lag billing
  gracchus lag billing -F client.properties --json";

#[derive(Debug, Args)]
pub struct LagArgs {
    /// The group to look at
    #[arg(value_parser = NonEmptyStringValueParser::new())]
    pub group: String,
}
