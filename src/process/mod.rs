//! Handlers: a function is called for each record, with ordering, retries and dead letters.
//!
//! Start with [`Consumer::process`](crate::Consumer::process). It is built on streams alone, so it
//! can do nothing that an application could not.

mod attempt;
mod dead_letters;
mod failure;
mod metrics;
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
pub use metrics::ProcessMetrics;
pub use order::Order;
pub use processor::Processor;
pub use retry::Retry;
