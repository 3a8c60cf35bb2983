//! What the tests of this workspace share.
//!
//! A test imports all of [`embedded`] or all of [`kafka`], by where it runs.

pub mod embedded;
mod examples;
pub mod http_server;
pub mod kafka;
pub mod load_balancer;
mod logs;
pub mod missing;
pub mod ports;
pub mod programs;
pub mod proxy;
pub mod share;
pub mod team;
pub mod trace;
mod waiting;
mod wire;
