//! The grammar of `reassign`.

pub const HELP: &str = "";

#[derive(Debug, clap::Args)]
pub struct ReassignArgs {}

impl ReassignArgs {
    pub fn is_change(&self) -> bool {
        false
    }
}
