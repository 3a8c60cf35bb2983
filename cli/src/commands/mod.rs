//! One module a command.

pub mod consume;
pub mod lag;
pub mod mock;
pub mod offsets;
pub mod produce;
pub mod reset;
pub mod topics;
