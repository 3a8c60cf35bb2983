mod assigning;
mod failures;
mod offsets;
mod queues;
mod rebalances;
mod streams;
pub mod world;
