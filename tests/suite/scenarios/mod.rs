//! Behaviour that holds on every backend. A scenario reaches its cluster only through `Backend`.

mod assignment;
mod auto_commit;
mod commits;
mod limits;
mod lookups;
mod memory;
mod polling;
mod resets;
mod seeking;
mod start_modes;
mod topics;
mod transactions;
