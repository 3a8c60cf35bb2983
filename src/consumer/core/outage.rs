//! Telling the application when retries have gone on for long.

use std::time::{Duration, Instant};

use super::event::Event;
use super::inbox::{Inbox, Subject};
use crate::cluster::REPEAT_ERRORS_EVERY;
use crate::{Error, ErrorKind};

/// Shorter trouble, such as a planned change of leader, is nobody's concern.
pub const OUTAGE_AFTER: Duration = Duration::from_secs(1);

#[derive(Default)]
pub struct OutageWatch {
    is_announced: bool,
    cause: Option<Error>,
    last_stall_error: Option<Instant>,
    count: u64,
}

impl OutageWatch {
    /// `oldest` is the failure that has been retried for longest, and when it began. This gives the
    /// time at which to check again.
    pub fn check(
        &mut self,
        oldest: Option<(Instant, Error)>,
        stall_timeout: Option<Duration>,
        inbox: &mut Inbox,
        now: Instant,
    ) -> Option<Instant> {
        self.cause = oldest.as_ref().map(|(_, cause)| cause.clone());
        let Some((since, cause)) = oldest else {
            self.last_stall_error = None;
            inbox.withdraw(&Subject::Stall);
            if std::mem::take(&mut self.is_announced) {
                tracing::info!("the outage is over");
                inbox.mention(Event::Recovered);
            }
            return None;
        };

        if !self.is_announced && now >= since + OUTAGE_AFTER {
            self.is_announced = true;
            self.count += 1;
            tracing::warn!("{cause}; retrying");
            inbox.mention(Event::Outage(cause.clone()));
        }
        let stall_at = stall_timeout.map(|limit| {
            let repeat_at = self.last_stall_error.map(|last| last + REPEAT_ERRORS_EVERY);
            let due = repeat_at.unwrap_or(now).max(since + limit);
            if due > now {
                return due;
            }
            self.last_stall_error = Some(now);
            let error = cause.escalate(ErrorKind::Stalled, format!("no progress for {limit:?}"));
            inbox.raise(Subject::Stall, error);
            now + REPEAT_ERRORS_EVERY
        });
        (!self.is_announced).then_some(since + OUTAGE_AFTER).into_iter().chain(stall_at).min()
    }

    /// The latest failure of the outage that has been announced, if it goes on.
    pub fn cause(&self) -> Option<&Error> {
        self.cause.as_ref().filter(|_| self.is_announced)
    }

    /// How many outages have been announced.
    pub fn count(&self) -> u64 {
        self.count
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{seconds, start, unreachable};

    #[test]
    fn an_outage_is_announced_once_becomes_a_stall_and_ends() {
        let (mut watch, mut inbox, began) = (OutageWatch::default(), Inbox::default(), start());
        for (elapsed, next_check) in [(0, 1), (1, 5), (2, 5), (5, 6)] {
            let (cause, now) = (Some((began, unreachable())), began + seconds(elapsed));
            let again = watch.check(cause, Some(seconds(5)), &mut inbox, now);
            assert_eq!(again, Some(began + seconds(next_check)));
            assert_eq!(inbox.has_errors(), elapsed == 5);
        }
        assert_eq!(watch.check(None, Some(seconds(5)), &mut inbox, began + seconds(6)), None);
        let events = Vec::from_iter(std::iter::from_fn(|| inbox.next_event()));
        assert!(matches!(events[..], [Event::Outage(_), Event::Recovered]), "{events:?}");
        assert!(!inbox.has_errors());
    }
}
