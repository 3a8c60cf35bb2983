//! Handlers: a function is called for each record, with ordering, retries and dead letters.
//!
//! Start with [`Consumer::process`](crate::Consumer::process) or
//! [`ShareConsumer::process`](crate::share::ShareConsumer::process). They read and acknowledge through
//! the public API alone, so they do nothing with records that an application could not.

mod attempt;
mod dead_letters;
mod ending;
mod failure;
mod options;
mod order;
mod policy;
mod pool;
mod postponement;
mod processor;
mod retry;
mod run;
mod schedule;
mod share;
mod worker;

pub use attempt::Attempt;
pub use dead_letters::headers;
pub use failure::Failure;
pub use order::Order;
pub use processor::Processor;
pub use retry::Retry;
pub use share::{FinalFailure, ShareProcessor};
