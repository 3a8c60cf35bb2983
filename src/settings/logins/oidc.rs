//! To be written.

use crate::{Result, Sasl, Settings};

impl Settings {
    pub(super) fn oidc(&self) -> Result<Sasl> {
        todo!()
    }
}
