//! Keeping a member's partitions where they are while a transaction may commit their offsets.
//!
//! A member that has given its partitions up by itself may still be known to the group. If it joined
//! again it could get the same epoch, so a commit that was under way would be accepted after the
//! partition's next start had been looked up, and those records would take effect twice.

#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
pub enum Transactions {
    /// The application has never asked for offsets to put in a transaction.
    #[default]
    Unused,
    Used,
    /// Partitions were lost. The group hears nothing until the application has ended its transaction,
    /// which it shows by polling again after it has been told.
    OutlastLoss,
}

impl Transactions {
    pub fn note_use(&mut self) {
        if *self == Self::Unused {
            *self = Self::Used;
        }
    }

    pub fn note_loss(&mut self) {
        if *self == Self::Used {
            *self = Self::OutlastLoss;
        }
    }
}
