//! The grammar of `users`.

pub const HELP: &str = "";

#[derive(Debug, clap::Args)]
pub struct UsersArgs {}

impl UsersArgs {
    pub fn is_change(&self) -> bool {
        false
    }
}
