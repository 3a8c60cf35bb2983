//! How a try tells its run that the record could not be parsed yet.
//!
//! This does not travel in the handler's error, which the handler may wrap or swallow.

use std::sync::{Arc, Mutex, PoisonError};

use crate::missing::Missing;
use crate::runtime::lock;

/// The run and the [`Attempt`](super::Attempt) each hold a clone.
#[derive(Clone, Default)]
pub struct Postponement(Arc<Mutex<Option<Missing>>>);

impl Postponement {
    pub fn ask_for(&self, missing: Missing) {
        lock(&self.0).get_or_insert(missing);
    }

    /// What the try that has just ended was missing. This then serves the next try.
    #[inline]
    pub fn take(&mut self) -> Option<Missing> {
        match Arc::get_mut(&mut self.0) {
            Some(unshared) => unshared.get_mut().unwrap_or_else(PoisonError::into_inner).take(),
            // The handler has kept its attempt, which must have no say in later tries.
            None => lock(&std::mem::take(self).0).take(),
        }
    }
}
