//! Groups, their members and their offsets.

mod describe;
mod offsets;
mod reset;

pub use describe::{GroupInfo, MemberInfo};
pub use offsets::Lag;
pub use reset::{OffsetChange, ResetPlan};
