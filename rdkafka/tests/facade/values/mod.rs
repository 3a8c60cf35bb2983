//! Errors, messages, partition lists and the other plain values.

mod codes;
mod errors;
pub mod fetched;
mod lists;
mod messages;
mod traits;
mod util;
