//! The search for topics and partitions that sends are waiting for. All who want one topic share it.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use crate::cluster::{Health, PROPAGATION_GRACE, RetrySchedule, Topics, no_such_partition};
use crate::{Error, ErrorKind, Result, TopicPartition};

/// A broker says that a topic is unknown even while it is creating it.
const CREATION_GRACE: Duration = Duration::from_secs(30);
/// How long a failed search stands for further sends, so that a flood of them fails fast.
const FAILURE_STANDS_FOR: Duration = Duration::from_secs(5);
/// For this long, a topic that was not created in time is not waited for again.
const FAILURE_REMEMBERED_FOR: Duration = Duration::from_secs(5 * 60);

/// Tells a search from an earlier one for the same topic.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct SearchId(u64);

#[derive(Default)]
pub struct Searches {
    /// How long a topic may be unknown, unless it has been waited for in vain lately.
    first_grace: Duration,
    running: BTreeMap<Arc<str>, Search>,
    /// Each stands for the later partitions of its topic too.
    failed: BTreeMap<TopicPartition, (Instant, Error)>,
    last_id: u64,
}

struct Search {
    id: SearchId,
    waiters: usize,
    highest_partition: i32,
    began: Instant,
    /// How long the topic may be unknown.
    grace: Duration,
    health: Health,
    /// The last answer, which is the number of partitions if the topic is there, and when it came.
    answer: Option<(Result<usize>, Instant)>,
}

impl Searches {
    pub fn new(may_create: bool) -> Self {
        let first_grace = if may_create { CREATION_GRACE } else { PROPAGATION_GRACE };
        Self { first_grace, ..Self::default() }
    }

    pub fn waiting(self, grace: Option<Duration>) -> Self {
        Self { first_grace: grace.unwrap_or(self.first_grace), ..self }
    }

    /// Each success must be followed by `leave`.
    pub fn join(&mut self, wanted: &TopicPartition, now: Instant) -> Result<SearchId> {
        self.failed.retain(|_, (failed_at, _)| now < *failed_at + FAILURE_REMEMBERED_FOR);
        let earlier = self.failed.range(..=wanted).next_back();
        let earlier = earlier.filter(|(failed, _)| failed.topic == wanted.topic);
        if let Some((_, (failed_at, error))) = earlier
            && now < *failed_at + FAILURE_STANDS_FOR
        {
            let is_of_partition = error.topic_partition().is_some();
            return Err(if is_of_partition {
                error.clone().with_partition(wanted)
            } else {
                error.clone()
            });
        }
        let grace = earlier.map_or(self.first_grace, |_| self.first_grace.min(PROPAGATION_GRACE));
        self.last_id += 1;
        let search = self.running.entry(wanted.topic.clone()).or_insert_with(|| Search {
            id: SearchId(self.last_id),
            waiters: 0,
            highest_partition: 0,
            began: now,
            grace,
            health: Health::default(),
            answer: None,
        });
        search.waiters += 1;
        search.highest_partition = search.highest_partition.max(wanted.partition);
        Ok(search.id)
    }

    pub fn leave(&mut self, topic: &str, id: SearchId) {
        if let Some(search) = self.running.get_mut(topic).filter(|search| search.id == id) {
            search.waiters -= 1;
            if search.waiters == 0 {
                self.running.remove(topic);
            }
        }
    }

    /// The topics to look up now, and when the next of the others is due.
    pub fn due(&self, now: Instant) -> (Topics, Option<Instant>) {
        let waits = || self.running.iter().map(|(topic, it)| (topic, it.health.waits_until(now)));
        let due = waits().filter(|(_, until)| until.is_none()).map(|(topic, _)| topic.clone());
        (due.collect(), waits().filter_map(|(_, until)| until).min())
    }

    /// `answer` is the topic's number of partitions.
    pub fn answer(
        &mut self,
        topic: &str,
        answer: Result<usize>,
        now: Instant,
        retries: &mut RetrySchedule,
    ) {
        let Some(search) = self.running.get_mut(topic) else { return };
        match &answer {
            Ok(count) if *count > search.highest_partition as usize => {
                return drop(self.running.remove(topic));
            }
            Ok(_) => search.health.back_off(now, retries),
            Err(error) => drop(search.health.fail(error.clone(), now, retries)),
        }
        search.answer = Some((answer, now));
    }

    /// How the wait for a partition ends, if it does. `Ok` is a reason to try the send again.
    pub fn outcome(&mut self, wanted: &TopicPartition, id: SearchId) -> Option<Result<()>> {
        let Some(search) = self.running.get(&wanted.topic).filter(|search| search.id == id) else {
            return Some(Ok(()));
        };
        let (error, grace, answered_at) = match search.answer.as_ref()? {
            (Ok(count), _) if (wanted.partition as usize) < *count => return Some(Ok(())),
            (Ok(count), at) => (no_such_partition(wanted, *count), PROPAGATION_GRACE, *at),
            (Err(error), at) => (error.clone(), search.grace, *at),
        };
        let is_unknown =
            matches!(error.kind(), ErrorKind::UnknownTopic | ErrorKind::UnknownPartition);
        if error.is_retriable() || (is_unknown && answered_at < search.began + grace) {
            return None;
        }
        self.failed.insert(wanted.clone(), (answered_at, error.clone()));
        Some(Err(error))
    }

    pub fn last_error(&self, topic: &str) -> Option<&Error> {
        self.running.get(topic)?.health.last_error()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{partition, retries, seconds, start};

    /// How many seconds a send waits for a topic that never appears.
    fn patience(searches: &mut Searches, began: Instant) -> u64 {
        let Ok(id) = searches.join(&partition(0), began) else { return 0 };
        let gives_up = |waited: &u64| {
            let unknown = Error::new(ErrorKind::UnknownTopic, "unknown");
            searches.answer("t", Err(unknown), began + seconds(*waited), &mut retries());
            searches.outcome(&partition(0), id).is_some()
        };
        let waited = (0..).find(gives_up).unwrap();
        searches.leave("t", id);
        waited
    }

    #[test]
    fn a_topic_that_may_be_in_creation_is_waited_for_only_once() {
        let (mut searches, began) = (Searches::new(true), start());
        let waits = [0, 31, 40, 1000].map(|at| patience(&mut searches, began + seconds(at)));
        assert_eq!(waits, [30, 0, 1, 30]);
        assert_eq!(patience(&mut Searches::new(false), began), 1);
    }

    #[test]
    fn one_lookup_serves_all_who_wait_and_ends_with_the_last_of_them() {
        let (mut searches, now) = (Searches::new(true), start());
        let [low, high] = [0, 7].map(|number| searches.join(&partition(number), now).unwrap());
        assert_eq!(searches.due(now).0.len(), 1);
        searches.answer("t", Ok(2), now, &mut retries());
        assert!(matches!(searches.outcome(&partition(0), low), Some(Ok(()))));
        assert!(searches.outcome(&partition(7), high).is_none());
        [low, high].into_iter().for_each(|id| searches.leave("t", id));
        assert_eq!(searches.due(now), (Topics::new(), None));
    }
}
