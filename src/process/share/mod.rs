//! Handlers for a share consumer.
//!
//! There is no order to keep, and no more records are held than can soon be handled. So there is no
//! schedule: each try is a task, and the run alone counts them.

mod processor;
mod run;
mod turn;

pub use processor::ShareProcessor;
pub use turn::FinalFailure;
