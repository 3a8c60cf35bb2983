//! Google's login. As in Google's Java library, all that it needs comes from the environment.

use crate::sasl::Google;
use crate::{Result, Sasl, Settings};

impl Settings {
    pub(super) fn google(&self) -> Result<Sasl> {
        self.warn_of_what_is_unused("Google's login", &[]);
        Ok(Sasl::google(Google::new()))
    }
}
