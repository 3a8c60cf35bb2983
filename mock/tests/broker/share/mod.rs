//! Share groups.

mod clock;
mod deliveries;
mod disturbances;
pub mod groups;
mod java;
pub mod member;
pub mod queue;
mod sessions;
