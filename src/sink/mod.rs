//! Writing exactly once from a job that keeps state of its own. Start with [`Sink`], or with the
//! [manual](crate::manual::sink).

mod prepared;
mod two_phase;

pub use prepared::Prepared;
pub use two_phase::Sink;
