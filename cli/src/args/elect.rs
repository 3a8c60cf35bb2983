//! The grammar of `elect`.

pub const HELP: &str = "";

#[derive(Debug, clap::Args)]
pub struct ElectArgs {}

impl ElectArgs {
    pub fn is_change(&self) -> bool {
        false
    }
}
