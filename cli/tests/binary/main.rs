//! Runs the `gracchus` binary as a user would. One crate, so that all tests share one JVM.

mod access;
mod admin;
mod bounds;
mod checkpoints;
mod cluster;
mod config;
mod consume;
mod embedded;
mod formats;
mod group_admin;
mod groups;
mod kafka;
mod members;
mod messages;
mod mock;
mod offline;
mod offsets;
mod process;
mod produce;
mod rebalances;
mod security;
mod share;
mod tail;
mod terminal;
mod topics;
mod transactions;
