//! The progress bar of a bounded read.

use std::io::{self, IsTerminal};
use std::time::Duration;

use tokio::time::{Instant, sleep_until};

use crate::stderr;

const REDRAW_INTERVAL: Duration = Duration::from_millis(200);
const WIDTH: usize = 24;

#[derive(Debug)]
pub struct Progress {
    total: u64,
    due: Instant,
}

impl Progress {
    /// Gives `None` without a terminal for it, or where it would get between the records.
    pub fn new(total: u64) -> Option<Self> {
        let has_terminal = io::stderr().is_terminal() && !io::stdout().is_terminal();
        has_terminal.then(|| Self { total, due: Instant::now() + REDRAW_INTERVAL })
    }

    pub async fn due(&self) {
        sleep_until(self.due).await;
    }

    pub fn draw(&mut self, done: u64) {
        self.due = Instant::now() + REDRAW_INTERVAL;
        let bar = "#".repeat((done as f64 / self.total as f64 * WIDTH as f64) as usize);
        stderr::status(format!("[{bar:WIDTH$}] {done}/{} records", self.total));
    }
}
