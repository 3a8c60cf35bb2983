//! The outcome of a run.

use crate::{Error, ErrorKind, Result};

/// The others are logged.
pub fn first_of(errors: impl IntoIterator<Item = Option<Error>>) -> Result<()> {
    let mut errors = errors.into_iter().flatten();
    let first = errors.next();
    errors.for_each(|error| tracing::warn!("also, while stopping: {error}"));
    first.map_or(Ok(()), Err)
}

/// The error for handlers that were cancelled at the end. `limits` names the settings to raise.
pub fn cut_short(handlers: u64, limits: &str) -> Option<Error> {
    (handlers > 0).then(|| {
        let message = format!("the run stopped with {handlers} of its handlers unfinished");
        let advice =
            format!("their records will be delivered again; to wait longer, raise {limits}");
        Error::new(ErrorKind::Timeout, message).with_advice(advice)
    })
}
