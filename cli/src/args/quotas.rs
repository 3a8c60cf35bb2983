//! The grammar of `quotas`.

pub const HELP: &str = "";

#[derive(Debug, clap::Args)]
pub struct QuotasArgs {}

impl QuotasArgs {
    pub fn is_change(&self) -> bool {
        false
    }
}
