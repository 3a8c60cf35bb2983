//! Group membership. Two protocols say which partitions are ours, and one reconciler acts on it.

mod classic;
mod config;
mod context;
mod held;
mod leader;
mod lease;
mod membership;
mod next_generation;
mod reconcile;
mod session;
mod subscribe;

pub(super) use config::GroupConfig;
pub use config::GroupProtocol;
pub use membership::GroupMember;
pub(super) use membership::Membership;
pub(super) use session::run;
