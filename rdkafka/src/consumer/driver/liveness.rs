//! Holding the application to `max.poll.interval.ms`. The member cannot, since the driver polls it.

use std::task::Context;
use std::time::Duration;

use tokio::time::{Instant, Interval};

use super::every;
use crate::consumer::shared::Shared;

const CHECKS_IN_LIMIT: u32 = 10;
const LONGEST_BETWEEN_CHECKS: Duration = Duration::from_secs(1);

pub struct Liveness {
    limit: Duration,
    timer: Interval,
    polls: u64,
    /// The first check after the last poll, so that no application is taken for late too early.
    seen_alive: Instant,
}

impl Liveness {
    pub fn new(limit: Duration) -> Self {
        let timer = every((limit / CHECKS_IN_LIMIT).min(LONGEST_BETWEEN_CHECKS));
        Self { limit, timer, polls: 0, seen_alive: Instant::now() }
    }

    pub fn watch(&mut self, shared: &Shared, cx: &mut Context<'_>) {
        while self.timer.poll_tick(cx).is_ready() {
            let (now, limit) = (Instant::now(), self.limit);
            shared.change(|state| {
                if state.polls() != self.polls || !state.is_in_group() {
                    (self.polls, self.seen_alive) = (state.polls(), now);
                } else if now >= self.seen_alive + limit {
                    let reason = format!("no poll in max.poll.interval.ms ({limit:?}), so the consumer leaves its group");
                    state.become_overdue(reason);
                } else if now >= self.seen_alive + limit / 4 {
                    state.prompt_polls();
                }
            });
        }
    }
}
