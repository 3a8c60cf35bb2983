//! The grammar of `acls`.

pub const HELP: &str = "";

#[derive(Debug, clap::Args)]
pub struct AclsArgs {}

impl AclsArgs {
    pub fn is_change(&self) -> bool {
        false
    }
}
