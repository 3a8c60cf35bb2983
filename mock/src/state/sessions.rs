//! The fetch sessions of one broker (KIP-227).

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use tokio::time::Instant;

use super::topics::TopicKey;
use crate::codes;

pub(crate) const NO_SESSION: i32 = 0;
const OPENING_EPOCH: i32 = 0;
const CLOSING_EPOCH: i32 = -1;
const EVICTABLE_AFTER: Duration = Duration::from_secs(120);

pub(crate) type PartitionKey = (TopicKey, i32);

/// A partition to read.
#[derive(Debug, Clone)]
pub(crate) struct Wanted {
    pub key: PartitionKey,
    pub offset: i64,
    pub max_bytes: i32,
    pub leader_epoch: i32,
}

/// What a fetch request says about its session.
#[derive(Debug)]
pub(crate) struct Update {
    pub id: i32,
    pub epoch: i32,
    pub uses_topic_ids: bool,
    pub wanted: Vec<Wanted>,
    pub forgotten: BTreeSet<PartitionKey>,
}

impl Update {
    pub fn is_incremental(&self) -> bool {
        !matches!(self.epoch, OPENING_EPOCH | CLOSING_EPOCH)
    }
}

/// What reading a partition came to.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Served {
    /// The log start offset and the high watermark; `None` after an error.
    pub bounds: Option<(i64, i64)>,
    pub has_records: bool,
    pub redirected: bool,
}

/// A fetch between its request and its response.
#[derive(Debug)]
pub(crate) struct Round {
    /// In the order in which to read them.
    pub wanted: Vec<Wanted>,
    kind: Kind,
}

#[derive(Debug)]
enum Kind {
    Sessionless,
    Opening { uses_topic_ids: bool },
    Incremental { id: i32, next_epoch: i32 },
}

#[derive(Debug)]
struct Session {
    next_epoch: i32,
    uses_topic_ids: bool,
    last_used: Instant,
    wanted: Vec<Wanted>,
    /// The bounds that the client was last told.
    reported: BTreeMap<PartitionKey, Option<(i64, i64)>>,
}

#[derive(Debug)]
pub(crate) struct Sessions {
    open: BTreeMap<i32, Session>,
    slots: usize,
    last_id: i32,
}

impl Sessions {
    pub fn new(broker: i32, slots: usize) -> Self {
        // Brokers count from far apart, so that an id sent to the wrong one is not found.
        Self { open: BTreeMap::new(), slots, last_id: broker % 2000 * 1_000_000 }
    }

    pub fn len(&self) -> usize {
        self.open.len()
    }

    pub fn clear(&mut self) {
        self.open.clear();
    }

    /// All that an incremental fetch would read.
    pub fn preview(&self, update: &Update) -> Vec<Wanted> {
        let mut wanted = self.open.get(&update.id).map_or_else(Vec::new, |it| it.wanted.clone());
        let mut changed: BTreeMap<_, _> = update.wanted.iter().map(|it| (&it.key, it)).collect();
        for known in &mut wanted {
            if let Some(change) = changed.remove(&known.key) {
                known.clone_from(change);
            }
        }
        wanted.extend(update.wanted.iter().filter_map(|it| changed.remove(&it.key)).cloned());
        wanted.retain(|it| !update.forgotten.contains(&it.key));
        wanted
    }

    pub fn begin(&mut self, update: Update, now: Instant) -> Result<Round, i16> {
        let Update { id, epoch, uses_topic_ids, .. } = update;
        if !update.is_incremental() {
            self.open.remove(&id);
            let opens = epoch == OPENING_EPOCH;
            let kind = if opens { Kind::Opening { uses_topic_ids } } else { Kind::Sessionless };
            return Ok(Round { wanted: update.wanted, kind });
        }
        let wanted = self.preview(&update);
        let session = self.open.get_mut(&id).ok_or(codes::FETCH_SESSION_ID_NOT_FOUND)?;
        if session.next_epoch != epoch {
            return Err(codes::INVALID_FETCH_SESSION_EPOCH);
        }
        if session.uses_topic_ids != uses_topic_ids {
            return Err(codes::FETCH_SESSION_TOPIC_ID_ERROR);
        }
        if wanted.is_empty() {
            self.open.remove(&id);
            return Ok(Round { wanted, kind: Kind::Sessionless });
        }
        session.next_epoch = epoch.checked_add(1).unwrap_or(1);
        session.last_used = now;
        session.wanted.clone_from(&wanted);
        session.reported.retain(|key, _| !update.forgotten.contains(key));
        Ok(Round { wanted, kind: Kind::Incremental { id, next_epoch: session.next_epoch } })
    }

    /// Takes what each of the round's partitions came to. Returns the session id to answer with,
    /// and for each partition whether it belongs in the response.
    pub fn finish(
        &mut self,
        round: &Round,
        served: &[Served],
        now: Instant,
    ) -> Result<(i32, Vec<bool>), i16> {
        let everything = vec![true; served.len()];
        match round.kind {
            Kind::Opening { uses_topic_ids } if self.make_room(now) => {
                let wanted = round.wanted.clone();
                let results = wanted.iter().zip(served);
                let reported =
                    results.map(|(it, served)| (it.key.clone(), served.bounds)).collect();
                let session =
                    Session { next_epoch: 1, uses_topic_ids, last_used: now, wanted, reported };
                self.last_id = self.last_id.checked_add(1).unwrap_or(1);
                self.open.insert(self.last_id, session);
                Ok((self.last_id, everything))
            }
            Kind::Opening { .. } | Kind::Sessionless => Ok((NO_SESSION, everything)),
            Kind::Incremental { id, next_epoch } => match self.open.get_mut(&id) {
                Some(session) if session.next_epoch == next_epoch => {
                    Ok((id, session.report(served)))
                }
                Some(_) => Err(codes::INVALID_FETCH_SESSION_EPOCH),
                None => Err(codes::FETCH_SESSION_ID_NOT_FOUND),
            },
        }
    }

    fn make_room(&mut self, now: Instant) -> bool {
        if self.open.len() >= self.slots
            && let Some((&id, oldest)) = self.open.iter().min_by_key(|(_, it)| it.last_used)
            && now - oldest.last_used > EVICTABLE_AFTER
        {
            self.open.remove(&id);
        }
        self.open.len() < self.slots
    }
}

impl Session {
    /// Says which partitions have news, and moves those with records to the back so that the
    /// others get their turn at the response's size limit.
    fn report(&mut self, served: &[Served]) -> Vec<bool> {
        let mut has_news = Vec::new();
        let mut back = Vec::new();
        for (wanted, served) in std::mem::take(&mut self.wanted).into_iter().zip(served) {
            let moved =
                self.reported.insert(wanted.key.clone(), served.bounds) != Some(served.bounds);
            has_news
                .push(moved || served.has_records || served.redirected || served.bounds.is_none());
            if served.has_records { &mut back } else { &mut self.wanted }.push(wanted);
        }
        self.wanted.append(&mut back);
        has_news
    }
}
