//! Producers and their transactions.

mod abort;
mod describe;
mod fence;
mod list;
mod producers;

pub use abort::TransactionToAbort;
pub use describe::TransactionInfo;
pub use fence::FencedProducer;
pub use list::{TransactionFilter, TransactionListing};
pub use producers::ActiveProducer;

use crate::cluster::{CoordinatorKey, Target};
use crate::{Error, Result};

fn coordinator_of(transactional_id: &str) -> Result<Target> {
    match transactional_id.len() {
        0 => Err(Error::usage("a transactional id cannot be empty")),
        1..=0x7fff => Ok(Target::Coordinator(CoordinatorKey::transaction(transactional_id))),
        _ => Err(Error::usage("a transactional id cannot be longer than 32,767 bytes")),
    }
}
