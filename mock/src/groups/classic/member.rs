//! One member of a classic group.

use bytes::{Buf, Bytes};
use tokio::time::Instant;

use super::{Applicant, Joined, Reply, Synced};

#[derive(Debug)]
pub(super) struct Member {
    pub applicant: Applicant,
    pub last_heard: Instant,
    pub held_join: Option<Reply<Joined>>,
    pub held_sync: Option<Reply<Synced>>,
    /// It has not been part of a generation yet.
    pub is_new: bool,
    pub owes_sync: bool,
    pub assignment: Bytes,
}

impl Member {
    pub fn new(applicant: Applicant, now: Instant) -> Self {
        Self {
            applicant,
            last_heard: now,
            held_join: None,
            held_sync: None,
            is_new: true,
            owes_sync: false,
            assignment: Bytes::new(),
        }
    }

    /// As in Kafka, a held request keeps its member alive even once its connection has closed.
    /// The rebalance timeout bounds the wait, and the session runs from the answer.
    pub fn expiry(&self) -> Option<Instant> {
        let waits = self.held_join.is_some() || self.held_sync.is_some();
        (!waits).then(|| self.last_heard + self.applicant.session_timeout)
    }

    pub fn metadata(&self, protocol: &str) -> Option<&Bytes> {
        let mut protocols = self.applicant.protocols.iter();
        protocols.find(|(name, _)| name == protocol).map(|(_, metadata)| metadata)
    }

    pub fn answer_join(&mut self, answer: Result<Joined, i16>, now: Instant) {
        if let Some(reply) = self.held_join.take() {
            let _ = reply.send(answer);
            self.last_heard = now;
        }
    }

    pub fn answer_sync(&mut self, answer: Result<Synced, i16>, now: Instant) {
        if let Some(reply) = self.held_sync.take() {
            let _ = reply.send(answer);
            self.last_heard = now;
        }
    }

    pub fn refuse_held(&mut self, code: i16, now: Instant) {
        self.answer_join(Err(code), now);
        self.answer_sync(Err(code), now);
    }

    /// Its assignment, read as the consumer protocol's.
    pub fn partitions(&self) -> Option<Vec<(String, i32)>> {
        let mut bytes = &self.assignment[..];
        let _version = bytes.try_get_i16().ok()?;
        let mut partitions = Vec::new();
        for _ in 0..bytes.try_get_i32().ok()? {
            let name_len = bytes.try_get_u16().ok()?;
            let topic = str::from_utf8(bytes.split_off(..usize::from(name_len))?).ok()?;
            for _ in 0..bytes.try_get_i32().ok()? {
                partitions.push((topic.to_owned(), bytes.try_get_i32().ok()?));
            }
        }
        partitions.sort();
        Some(partitions)
    }
}
