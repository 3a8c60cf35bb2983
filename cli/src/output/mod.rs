//! Standard output: how data looks, and how it gets there.

mod chunk;
mod record;
pub mod table;
mod writer;

use std::io;

pub use self::record::RecordFormat;
pub use self::writer::{Offsets, Output};
use crate::failure::Failure;

/// A reader that has seen enough, such as `head`, is no failure.
pub fn excuse_closed_pipe(error: io::Error) -> Result<(), Failure> {
    match error.kind() {
        io::ErrorKind::BrokenPipe | io::ErrorKind::ConnectionReset => Ok(()),
        _ => Err(Failure::new(format!("cannot write to standard output: {error}"))),
    }
}
