//! One module a command.

pub mod consume;
pub mod mock;
pub mod offsets;
pub mod produce;
