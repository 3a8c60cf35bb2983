//! To be written.

use crate::{Result, Sasl, Settings};

impl Settings {
    pub(super) fn kerberos(&self) -> Result<Sasl> {
        todo!()
    }
}
