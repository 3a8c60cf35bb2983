//! The progress bar of a bounded read.

use std::time::Duration;

use gracchus::Consumer;
use tokio::time::{Instant, sleep_until};

use crate::{screen, stderr};

const REDRAW_INTERVAL: Duration = Duration::from_millis(200);
const WIDEST_BAR: usize = 40;
const USUAL_COLUMNS: usize = 80;

#[derive(Debug)]
pub struct Progress {
    limit: Option<u64>,
    due: Instant,
}

impl Progress {
    /// Gives `None` without an end or a terminal.
    pub fn new(limit: Option<u64>, has_stop: bool) -> Option<Self> {
        let is_bounded = limit.is_some() || has_stop;
        (is_bounded && screen::can_show_status())
            .then(|| Self { limit, due: Instant::now() + REDRAW_INTERVAL })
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
        stderr::status(line(done, total, unit, screen::columns().unwrap_or(USUAL_COLUMNS)));
    }
}

/// The bar gives way to the numbers, and keeps its width as they grow.
fn line(done: u64, total: u64, unit: &str, columns: usize) -> String {
    let digits = total.to_string().len();
    let numbers = format!("{done:digits$}/{total} {unit}");
    let width = columns.saturating_sub("[] ".len() + numbers.len()).min(WIDEST_BAR);
    if width == 0 {
        return numbers;
    }
    let bar = "#".repeat((done as f64 / total as f64 * width as f64) as usize);
    format!("[{bar:width$}] {numbers}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_bar_fits_the_terminal() {
        assert_eq!(line(5, 10, "records", 20), "[##  ]  5/10 records");
        assert_eq!(line(10, 10, "records", 20), "[####] 10/10 records");
        assert_eq!(line(0, 0, "offsets", 16), "[  ] 0/0 offsets");
        assert_eq!(line(5, 10, "records", 15), " 5/10 records");
        assert_eq!(line(0, 1, "records", 500).find(']'), Some(1 + WIDEST_BAR));
    }
}
