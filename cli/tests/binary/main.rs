//! Runs the `gracchus` binary as a user would. One crate, so that all tests share one JVM.

mod admin;
mod bounds;
mod checkpoints;
mod config;
mod consume;
mod embedded;
mod groups;
mod kafka;
mod members;
mod mock;
mod offline;
mod offsets;
mod process;
mod produce;
mod rebalances;
mod security;
mod terminal;
