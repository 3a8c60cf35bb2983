//! The grammar of `groups`.

pub const HELP: &str = "";

#[derive(Debug, clap::Args)]
pub struct GroupsArgs {}

impl GroupsArgs {
    pub fn is_change(&self) -> bool {
        false
    }
}
