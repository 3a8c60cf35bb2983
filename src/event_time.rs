//! Watermarks, which say how far event time has come. The [manual](crate::manual::event_time)
//! explains them.

pub use crate::consumer::Watermarks;
