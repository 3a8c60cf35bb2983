//! The progress bar of a bounded read.

use std::time::Duration;

use tokio::time::{Instant, sleep_until};

use crate::screen;
use crate::stderr::{self, Figures};

const REDRAW_INTERVAL: Duration = Duration::from_millis(200);

#[derive(Debug)]
pub struct Progress {
    limit: Option<u64>,
    due: Instant,
    shown: Option<Figures>,
}

impl Progress {
    /// Gives `None` without an end or a terminal.
    pub fn new(limit: Option<u64>, has_stop: bool) -> Option<Self> {
        let is_bounded = limit.is_some() || has_stop;
        (is_bounded && screen::can_show_status()).then(|| Self {
            limit,
            due: Instant::now() + REDRAW_INTERVAL,
            shown: None,
        })
    }

    pub async fn due(&self) {
        sleep_until(self.due).await;
    }

    /// With both `--count` and `--until`, it shows the one that has less to go.
    pub fn draw(&mut self, records: u64, to_stop: Option<gracchus::Progress>) {
        self.due = Instant::now() + REDRAW_INTERVAL;
        let by_count = self.limit.map(|total| Figures { done: records, total, unit: "records" });
        let by_stop =
            to_stop.map(|at| Figures { done: at.done(), total: at.total(), unit: "offsets" });
        let nearest = by_count.into_iter().chain(by_stop).min_by_key(|at| at.total - at.done);
        // An unchanged bar is not drawn again, which leaves a pager in peace.
        if let Some(figures) = nearest.filter(|_| nearest != self.shown) {
            stderr::progress(figures);
            self.shown = nearest;
        }
    }
}
