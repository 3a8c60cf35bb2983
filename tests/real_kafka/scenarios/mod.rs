//! Behaviour that holds on every backend. A scenario reaches its cluster only through `Backend`.

mod assignment;
mod auto_commit;
mod commit_timing;
mod commits;
mod foreign_epochs;
mod limits;
mod lookups;
mod memory;
mod oversized_batches;
mod polling;
mod resets;
mod seeking;
mod start_modes;
mod stored_offsets;
mod topics;
mod transactions;
