//! `--idle-timeout`

use std::time::Duration;

use tokio::time::{Instant, sleep_until};

const CHECK_INTERVAL: Duration = Duration::from_millis(100);

#[derive(Debug)]
pub struct Idle {
    limit: Duration,
    /// Since when every check has found that a record could come, and none has.
    since: Option<Instant>,
    due: Instant,
}

impl Idle {
    pub fn new(limit: Duration) -> Self {
        Self { limit, since: None, due: Instant::now() }
    }

    pub async fn due(&self) {
        sleep_until(self.due).await;
    }

    pub fn restart(&mut self) {
        self.since = None;
    }

    /// Joining, an outage and a slow reader must not be taken for a topic without records.
    pub fn has_run_out(&mut self, could_get_records: bool) -> bool {
        let now = Instant::now();
        self.due = now + CHECK_INTERVAL;
        self.since = could_get_records.then(|| self.since.unwrap_or(now));
        self.since.is_some_and(|since| now - since >= self.limit)
    }
}
