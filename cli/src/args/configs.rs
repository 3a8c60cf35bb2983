//! The grammar of `configs`.

pub const HELP: &str = "";

#[derive(Debug, clap::Args)]
pub struct ConfigsArgs {}

impl ConfigsArgs {
    pub fn is_change(&self) -> bool {
        false
    }
}
