//! Waiting for a reader to make room, before there is anything to write.

use std::io;

use tokio::task::{JoinHandle, spawn_blocking};

use super::stdout;

#[derive(Debug, Default)]
pub struct Room {
    /// It outlives a cancelled call, since its thread cannot be stopped.
    waiting: Option<JoinHandle<()>>,
}

impl Room {
    /// Returns once a short write would go through, and fails if the reader has left. Cancel safe.
    pub async fn wait(&mut self) -> io::Result<()> {
        while !stdout::has_room()? {
            let waited =
                self.waiting.get_or_insert_with(|| spawn_blocking(stdout::wait_for_room)).await;
            self.waiting = None;
            waited?;
        }
        Ok(())
    }
}
