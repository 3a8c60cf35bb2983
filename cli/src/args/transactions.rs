//! The grammar of `transactions`.

pub const HELP: &str = "";

#[derive(Debug, clap::Args)]
pub struct TransactionsArgs {}

impl TransactionsArgs {
    pub fn is_change(&self) -> bool {
        false
    }
}
