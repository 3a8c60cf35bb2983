//! The progress bar of a bounded read.

use std::io::{self, IsTerminal};
use std::time::Duration;

use gracchus::Consumer;
use tokio::time::{Instant, sleep_until};

use crate::args::ConsumeArgs;
use crate::stderr;

const REDRAW_INTERVAL: Duration = Duration::from_millis(200);
const WIDTH: usize = 24;

#[derive(Debug)]
pub struct Progress {
    limit: Option<u64>,
    due: Instant,
}

impl Progress {
    /// Gives `None` without an end or a terminal, or where it would get between the records.
    pub fn new(args: &ConsumeArgs) -> Option<Self> {
        let is_bounded = args.count.is_some() || args.until.is_some();
        let has_terminal = io::stderr().is_terminal() && !io::stdout().is_terminal();
        (is_bounded && has_terminal)
            .then(|| Self { limit: args.count, due: Instant::now() + REDRAW_INTERVAL })
    }

    pub async fn due(&self) {
        sleep_until(self.due).await;
    }

    /// With both `--count` and `--until`, it shows the one that has less to go.
    pub fn draw(&mut self, records: u64, consumer: &Consumer) {
        self.due = Instant::now() + REDRAW_INTERVAL;
        let by_count = self.limit.map(|limit| (records, limit, "records"));
        let by_stop = consumer.progress().map(|at| (at.done(), at.total(), "offsets"));
        let nearest =
            by_count.into_iter().chain(by_stop).min_by_key(|(done, total, _)| total - done);
        let Some((done, total, unit)) = nearest else { return };
        let bar = "#".repeat((done as f64 / total as f64 * WIDTH as f64) as usize);
        stderr::status(format!("[{bar:WIDTH$}] {done}/{total} {unit}"));
    }
}
