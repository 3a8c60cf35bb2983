//! The share consumer's decisions, with no I/O and no clock.
//!
//! [`State`] has one of each component, and its transitions are all that the other layers call
//! under the lock. [`Arrival`] and [`Pace`] belong to the reader, which uses them without the lock.

mod acknowledgements;
mod acquisition;
mod arrival;
mod demand;
mod effects;
mod ledger;
mod metrics;
mod offsets;
mod outcomes;
mod pace;
mod routing;
mod session;
mod state;
mod troubles;

pub use acknowledgements::{Receipt, Verdict};
pub use acquisition::Lock;
pub use arrival::{Arrival, Piece};
pub use demand::Wanted;
pub use effects::{Effects, Waiter};
pub use metrics::{HandedOut, ShareMetrics};
pub use offsets::Offsets;
pub use pace::Pace;
pub use state::{Membership, Next, Plan, State};
