//! To be written.

use crate::{Result, Sasl, Settings};

impl Settings {
    pub(super) fn google(&self) -> Result<Sasl> {
        todo!()
    }
}
