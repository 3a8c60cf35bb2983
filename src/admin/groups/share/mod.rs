//! Share groups (KIP-932): their members, their start offsets, and where a new one starts.

mod changes;
mod describe;
mod info;
mod offsets;
mod start;

pub(super) use describe::describe_share;
pub use info::{ShareGroupInfo, ShareMemberInfo};
pub use offsets::ShareOffset;
