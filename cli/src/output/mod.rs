//! Standard output: how data looks, and how it gets there.

mod chunk;
pub mod fragment;
mod record;
mod room;
mod shown;
pub mod stdout;
pub mod table;
pub mod template;
mod writer;

use std::io::{self, Write};
use std::sync::atomic::{AtomicBool, Ordering};

pub use self::record::RecordFormat;
pub use self::room::Room;
pub use self::shown::Decoded;
pub use self::writer::{Offsets, Output, PIPE_BUF};
use crate::failure::Failure;

static READER_HAS_LEFT: AtomicBool = AtomicBool::new(false);

pub async fn print(lines: String) -> Result<(), Failure> {
    // Off the runtime's thread, which must stay free to notice a signal.
    tokio::task::spawn_blocking(move || io::stdout().write_all(lines.as_bytes()))
        .await
        .unwrap_or_else(|panic| Err(io::Error::other(panic)))
        .or_else(excuse_closed_pipe)
}

/// A reader that has seen enough, such as `head`, is no failure.
pub fn excuse_closed_pipe(error: io::Error) -> Result<(), Failure> {
    match error.kind() {
        io::ErrorKind::BrokenPipe | io::ErrorKind::ConnectionReset => {
            READER_HAS_LEFT.store(true, Ordering::Relaxed);
            Ok(())
        }
        _ => Err(Failure::new(format!("cannot write to standard output: {error}"))),
    }
}

/// Whether a write has found the pipe closed.
pub fn reader_has_left() -> bool {
    READER_HAS_LEFT.load(Ordering::Relaxed)
}

/// Follows the plan of a change that was only shown.
pub fn note_not_executed() {
    crate::stderr::note("nothing was changed; add --execute to make this change");
}
