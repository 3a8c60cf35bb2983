//! The grammar of `brokers`.

pub const HELP: &str = "";

#[derive(Debug, clap::Args)]
pub struct BrokersArgs {}

impl BrokersArgs {
    pub fn is_change(&self) -> bool {
        false
    }
}
