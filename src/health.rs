//! Whether a consumer is alive and ready, and why not. Start with [`Health`].

pub use crate::consumer::{Health, Problem, ProblemKind, Unfinished};
