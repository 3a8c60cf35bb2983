//! The stored form of checkpoints. The files `version-*.checkpoint` never change: users hold their like.

mod event_time;
mod files;
mod merging;
mod released;
mod text;

use gracchus::{Checkpoint, ErrorKind, Result};

const VERSION_1: &str = include_str!("version-1.checkpoint");

fn version_1() -> Checkpoint {
    Checkpoint::from_bytes(VERSION_1.as_bytes()).unwrap()
}

/// Adds the header and a correct checksum.
fn sealed(lines: &str) -> String {
    let body = format!("gracchus-checkpoint 1\n{lines}\n");
    format!("{body}crc32c {:08x}\n", crc32c::crc32c(body.as_bytes()))
}

fn open(lines: &str) -> Result<Checkpoint> {
    Checkpoint::from_bytes(sealed(lines).as_bytes())
}

#[track_caller]
fn assert_refused<T: std::fmt::Debug>(outcome: Result<T>, cause: &str) {
    let error = outcome.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::BadCheckpoint);
    assert!(error.to_string().contains(cause), "{error} does not say {cause}");
}
