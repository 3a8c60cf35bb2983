//! One module a command.

pub mod consume;
pub mod offsets;
