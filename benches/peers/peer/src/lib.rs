//! The contract between the driver and a peer's program.
//!
//! The program takes a [`Job`] from its command line, and prints a [`Tally`].

mod job;
mod tally;
mod values;

pub use job::Job;
pub use tally::Tally;
pub use values::Values;
