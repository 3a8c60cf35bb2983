//! The job's own state: the clicks on each page, in each minute that is still open.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

const LENGTH: i64 = 60_000;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Windows {
    /// By their start, and then by page.
    open: BTreeMap<i64, BTreeMap<String, u64>>,
    /// The start of the last window that has been written.
    last_closed: Option<i64>,
}

impl Windows {
    /// Tells whether the click has come in time. A late one still counts while its window is open.
    pub fn add(&mut self, time: i64, page: &str) -> bool {
        let start = time.saturating_sub(time.rem_euclid(LENGTH));
        let is_open = Some(start) > self.last_closed;
        if is_open {
            *self.open.entry(start).or_default().entry(page.to_owned()).or_default() += 1;
        }
        is_open
    }

    /// Gives the start, the page and the clicks of each count that is complete.
    pub fn close_until(&mut self, watermark: i64) -> Vec<(i64, String, u64)> {
        let mut counts = Vec::new();
        while let Some(first) = self.open.first_entry()
            && first.key().saturating_add(LENGTH - 1) <= watermark
        {
            let (start, pages) = first.remove_entry();
            counts.extend(pages.into_iter().map(|(page, clicks)| (start, page, clicks)));
            self.last_closed = Some(start);
        }
        counts
    }
}
