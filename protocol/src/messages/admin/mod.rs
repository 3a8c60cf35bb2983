//! The admin requests.

mod configs;
mod groups;
mod topics;

pub use configs::*;
pub use groups::*;
pub use topics::*;
