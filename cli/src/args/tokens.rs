//! The grammar of `tokens`.

pub const HELP: &str = "";

#[derive(Debug, clap::Args)]
pub struct TokensArgs {}

impl TokensArgs {
    pub fn is_change(&self) -> bool {
        false
    }
}
