//! Handlers: a function is called for each record, with ordering, retries and dead letters.
//!
//! Start with [`Consumer::process`](crate::Consumer::process). It reads and commits through the public
//! streams alone, so it does nothing with records that an application could not.

mod attempt;
mod dead_letters;
mod failure;
mod order;
mod pool;
mod processor;
mod retry;
mod run;
mod schedule;
mod worker;

pub use attempt::Attempt;
pub use dead_letters::headers;
pub use failure::Failure;
pub use order::Order;
pub use processor::Processor;
pub use retry::Retry;
