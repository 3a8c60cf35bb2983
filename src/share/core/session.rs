//! The share session with one broker, which takes one request at a time and ends with its connection.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use gracchus_protocol::messages::consumer_group_heartbeat::{PartitionIds, TopicPartitions};
use gracchus_protocol::messages::share::{
    AcknowledgedPartition, AcknowledgedTopic, CLOSE_SESSION, OPEN_SESSION,
};

use super::acquisition::Errand;
use super::ledger::Batches;
use super::routing::Partitions;

/// Keeps a broker that does not hold empty fetches from making us spin.
const MIN_EMPTY_FETCH_TIME: Duration = Duration::from_millis(5);
/// The pause between fetches that may not wait is this part of the time for which they were empty.
const PAUSE_DIVISOR: u32 = 8;
const MIN_PAUSE: Duration = Duration::from_millis(1);
/// Once a fetch is this late, other brokers are asked for the records that it was to bring.
const OVERDUE_AFTER: Duration = Duration::from_secs(1);

/// By default Kafka locks 2,000 offsets of a partition. Where that cuts a batch, it tracks each offset
/// by itself, which is several times slower. So a fetch asks for the bytes of only this many.
const OFFSETS_PER_PARTITION: usize = 1500;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
enum Activity {
    #[default]
    Disconnected,
    Idle,
    Acknowledging,
    Fetching {
        records: usize,
        sent: Instant,
        max_wait: Duration,
    },
}

/// Fetches have found nothing.
#[derive(Debug, Clone, Copy)]
struct Drought {
    since: Instant,
    next_waiting_fetch: Instant,
    next_quick_fetch: Instant,
}

#[derive(Default)]
pub struct Session {
    activity: Activity,
    can_renew: bool,
    /// That of the next request.
    epoch: i32,
    /// What the broker believes the session to hold.
    partitions: Partitions,
    drought: Option<Drought>,
    /// The bytes that the last acquisition brought for each of its offsets.
    bytes_per_offset: Option<usize>,
    /// The brokers take turns when there is too little demand for all. The lowest is next.
    last_turn: u64,
    /// When acknowledgements stop waiting for a fetch to carry them.
    linger_ends: Option<Instant>,
    last_errand: Option<Errand>,
}

impl Session {
    pub fn connected(&mut self, can_renew: bool) {
        *self = Self { activity: Activity::Idle, can_renew, ..Self::default() };
    }

    pub fn disconnected(&mut self) {
        *self = Self::default();
    }

    pub fn is_connected(&self) -> bool {
        self.activity != Activity::Disconnected
    }

    pub fn is_idle(&self) -> bool {
        self.activity == Activity::Idle
    }

    /// Whether the broker has the session, and has not been told to close it.
    pub fn is_open(&self) -> bool {
        self.epoch > OPEN_SESSION
    }

    pub fn is_closed(&self) -> bool {
        self.epoch == CLOSE_SESSION
    }

    pub fn can_renew(&self) -> bool {
        self.can_renew
    }

    pub fn partitions(&self) -> &Partitions {
        &self.partitions
    }

    pub fn is_in_drought(&self) -> bool {
        self.drought.is_some()
    }

    pub fn last_turn(&self) -> u64 {
        self.last_turn
    }

    pub fn has_just_renewed(&self) -> bool {
        self.last_errand == Some(Errand::Renew)
    }

    /// How many records its fetch may yet bring, and until when that is counted on.
    pub fn expected(&self, now: Instant) -> Option<(usize, Instant)> {
        let Activity::Fetching { records, sent, max_wait } = self.activity else { return None };
        Some((records, sent + max_wait + OVERDUE_AFTER)).filter(|(_, overdue)| now < *overdue)
    }

    /// When the pause after an empty fetch ends, if it has not.
    pub fn pauses_until(&self, will_wait: bool, now: Instant) -> Option<Instant> {
        let end = |it: Drought| if will_wait { it.next_waiting_fetch } else { it.next_quick_fetch };
        self.drought.map(end).filter(|end| *end > now)
    }

    /// Starts the wait of the acknowledgements if it has not begun, and gives its end.
    pub fn linger(&mut self, until: Instant) -> Instant {
        *self.linger_ends.get_or_insert(until)
    }

    /// Gives the request's epoch.
    pub fn begin_errand(&mut self, errand: Errand) -> i32 {
        self.linger_ends.take_if(|_| errand == Errand::Settle);
        (self.activity, self.last_errand) = (Activity::Acknowledging, Some(errand));
        self.next_epoch()
    }

    pub fn begin_closing(&mut self) -> i32 {
        (self.activity, self.epoch) = (Activity::Acknowledging, CLOSE_SESSION);
        CLOSE_SESSION
    }

    /// Gives the request's epoch.
    pub fn begin_fetch(
        &mut self,
        records: usize,
        max_wait: Duration,
        turn: u64,
        now: Instant,
    ) -> i32 {
        self.activity = Activity::Fetching { records, sent: now, max_wait };
        (self.last_turn, self.linger_ends, self.last_errand) = (turn, None, None);
        self.next_epoch()
    }

    /// Makes `wanted` the session's partitions. The new ones are added to `named`, and those that
    /// are left out are given back, for the broker to forget.
    pub fn change_to(&mut self, wanted: Partitions, named: &mut Batches) -> Vec<TopicPartitions> {
        for id in wanted.keys().filter(|id| !self.partitions.contains_key(id)) {
            named.entry(*id).or_default();
        }
        let before = std::mem::replace(&mut self.partitions, wanted).into_keys();
        let forgotten: PartitionIds =
            before.filter(|id| !self.partitions.contains_key(id)).collect();
        TopicPartitions::group(&forgotten)
    }

    pub fn note_acquired(&mut self, bytes: usize, offsets: u64) {
        let offsets = usize::try_from(offsets).unwrap_or(usize::MAX);
        self.bytes_per_offset = Some(bytes.div_ceil(offsets.max(1)));
    }

    /// The most bytes that are worth asking for. The broker divides them among the partitions.
    pub fn useful_bytes(&self) -> usize {
        let offsets = self.partitions.len().saturating_mul(OFFSETS_PER_PARTITION);
        self.bytes_per_offset.map_or(usize::MAX, |bytes| bytes.saturating_mul(offsets))
    }

    pub fn end_errand(&mut self) {
        self.activity = Activity::Idle;
    }

    pub fn end_fetch(&mut self, has_records: bool, max_pause: Duration, now: Instant) {
        let Activity::Fetching { sent, max_wait, .. } = self.activity else { return };
        self.activity = Activity::Idle;
        self.drought = (!has_records).then(|| {
            let since = self.drought.map_or(now, |drought| drought.since);
            let pause = ((now - since) / PAUSE_DIVISOR).min(max_pause).max(MIN_PAUSE);
            Drought {
                since,
                next_waiting_fetch: sent + max_wait.min(MIN_EMPTY_FETCH_TIME),
                next_quick_fetch: now + pause,
            }
        });
    }

    fn next_epoch(&mut self) -> i32 {
        let next = self.epoch.checked_add(1).unwrap_or(1);
        std::mem::replace(&mut self.epoch, next)
    }
}

pub fn by_topic(batches: Batches) -> Vec<AcknowledgedTopic> {
    let mut topics = BTreeMap::<_, Vec<_>>::new();
    for ((topic_id, partition), batches) in batches {
        topics.entry(topic_id).or_default().push(AcknowledgedPartition { partition, batches });
    }
    let topic = |(id, partitions)| AcknowledgedTopic { topic_id: Some(id), partitions };
    topics.into_iter().map(topic).collect()
}
