//! Group members under faults.

mod closing;
mod commits;
mod coordinating;
mod enforced_rebalances;
mod error_codes;
mod handovers;
mod late_fetches;
mod member_data;
mod outages;
mod overtaken_sync;
mod racks;
mod versions;
