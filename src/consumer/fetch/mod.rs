//! The data path: one fetch loop per broker, the queues that they fill, and the budget for both.

mod apply;
mod budget;
mod buffers;
mod decode;
mod fetcher;
mod plan;
mod queue;
mod session;
mod sizing;
mod window;

pub(super) use budget::Brokers;
pub(super) use buffers::{Buffers, Filed};
pub(super) use decode::DecodeJob;
pub(super) use fetcher::{close_sessions, run};
pub(super) use queue::{Hold, Rules, Turn};
