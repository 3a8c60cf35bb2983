//! To be written.

use crate::{Result, Sasl, Settings};

impl Settings {
    pub(super) fn aws_msk(&self) -> Result<crate::sasl::Aws> {
        todo!()
    }
}
