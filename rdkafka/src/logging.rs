//! The crate logs through `log`, or through `tracing` if that feature is on.

#[cfg(not(feature = "tracing"))]
pub(crate) use log::{Level, debug, error, info, log_enabled as enabled, warn};
#[cfg(feature = "tracing")]
pub(crate) use tracing::{Level, debug, enabled, error, info, warn};
