//! Telling the application when retries have gone on for long.

use std::time::{Duration, Instant};

use crate::ErrorKind;
use crate::consumer::Event;
use crate::consumer::inbox::Subject;
use crate::consumer::state::State;
use crate::consumer::subscription_state::REPEAT_ERRORS_EVERY;

/// Shorter trouble, such as a planned change of leader, is nobody's concern.
const OUTAGE_AFTER: Duration = Duration::from_secs(1);

#[derive(Default)]
pub(super) struct OutageWatch {
    announced: bool,
    last_stall_error: Option<Instant>,
}

impl OutageWatch {
    /// Gives the time at which to check again, if nothing happens before.
    pub fn check(
        &mut self,
        state: &mut State,
        stall_timeout: Option<Duration>,
        now: Instant,
    ) -> Option<Instant> {
        let partitions = state.subscriptions.partitions().filter(|(_, state)| !state.is_withheld());
        let healths = partitions.map(|(_, state)| &state.health);
        let healths = healths.chain(state.discovery.lookups().map(|topic| &topic.health));
        let healths = healths.chain([&state.membership.health, &state.bounds.health]);
        let oldest = healths.filter_map(|health| health.outage()).min_by_key(|(since, _)| *since);
        let Some((since, cause)) = oldest.map(|(since, cause)| (since, cause.clone())) else {
            if std::mem::take(self).end(state) {
                tracing::info!("the outage is over");
                state.inbox.mention(Event::Recovered);
            }
            return None;
        };

        if !self.announced && now >= since + OUTAGE_AFTER {
            self.announced = true;
            state.metrics.outages += 1;
            tracing::warn!("{cause}; retrying");
            state.inbox.mention(Event::Outage(cause.clone()));
        }
        let stall_at = stall_timeout.map(|limit| {
            let repeat_at = self.last_stall_error.map(|last| last + REPEAT_ERRORS_EVERY);
            let due = repeat_at.unwrap_or(now).max(since + limit);
            if due > now {
                return due;
            }
            self.last_stall_error = Some(now);
            let error = cause.escalate(ErrorKind::Stalled, format!("no progress for {limit:?}"));
            state.inbox.raise(Subject::Stall, error);
            now + REPEAT_ERRORS_EVERY
        });
        (!self.announced).then_some(since + OUTAGE_AFTER).into_iter().chain(stall_at).min()
    }

    /// Tells whether the application had been told of the outage.
    fn end(self, state: &mut State) -> bool {
        state.inbox.withdraw(&Subject::Stall);
        self.announced
    }
}
