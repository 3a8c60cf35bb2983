//! A record that counts against the memory budget for as long as it lives.

use std::sync::Arc;

use super::{BlockCharges, OwnedRecord};

#[derive(Clone)]
pub(crate) struct ChargedRecord {
    pub record: OwnedRecord,
    pub charges: Option<Arc<BlockCharges>>,
}

impl ChargedRecord {
    /// Lets go of the response that the record came in, and counts its own bytes instead.
    pub fn shrink(&mut self) {
        let shares_memory =
            |it: &BlockCharges| it.frame.is_some() || self.record.block.records.len() > 1;
        if let Some(charges) = self.charges.as_deref().filter(|charges| shares_memory(charges)) {
            let record = self.record.to_copy();
            let own = charges.own.account.charge(record.block.allocated_bytes());
            *self = Self { record, charges: Some(Arc::new(BlockCharges { own, frame: None })) };
        }
    }
}
