//! What the producer knows of one topic, and the messages that it holds for it.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;
use std::time::Instant;

use gracchus::Leaders;

use crate::error::RDKafkaErrorCode;
use crate::message::OwnedHeaders;
use crate::producer::messages::Outgoing;
use crate::producer::partitioning::Sticky;
use crate::runtime::Task;

pub(super) struct Topic {
    pub name: Arc<str>,
    pub leaders: Option<Leaders>,
    /// The millisecond in which the native producer was last asked for them.
    leaders_read_at: i64,
    /// What sends fail with, since a lookup has failed for good.
    pub refusal: Option<RDKafkaErrorCode>,
    pub sticky: Sticky,
    /// The numbers of its partitions' lanes.
    pub lanes: BTreeMap<i32, usize>,
    /// They wait for the leaders or for the application's partitioner, and later ones wait behind them.
    pub held: VecDeque<Held>,
    /// The partitioner has declined to place them. They hold up nothing.
    pub declined: VecDeque<Held>,
    /// How many messages it has ever held.
    pub serial: u64,
    /// Whether a thread is asking the partitioner about the first that is held.
    pub is_being_asked: bool,
    /// Looks the topic up, and times out the messages here.
    pub keeper: Option<Task>,
}

pub(super) struct Held {
    pub serial: u64,
    pub since: Instant,
    pub partition: i32,
    /// The key, and then the payload.
    bytes: Box<[u8]>,
    key_len: Option<usize>,
    has_payload: bool,
    timestamp: i64,
    headers: Option<OwnedHeaders>,
    opaque: usize,
}

impl Topic {
    pub fn new(name: Arc<str>) -> Self {
        Self {
            name,
            leaders: None,
            leaders_read_at: i64::MIN,
            refusal: None,
            sticky: Sticky::default(),
            lanes: BTreeMap::new(),
            held: VecDeque::new(),
            declined: VecDeque::new(),
            serial: 0,
            is_being_asked: false,
            keeper: None,
        }
    }

    /// Makes the leaders those of the millisecond `now`.
    #[inline]
    pub fn follow(&mut self, native: &gracchus::Producer, now: i64) {
        if self.leaders_read_at != now {
            self.read_leaders(native, now);
        }
    }

    #[cold]
    pub fn read_leaders(&mut self, native: &gracchus::Producer, now: i64) {
        let leaders = native.leaders(&self.name);
        if leaders != self.leaders {
            // The partitioner may know what to do with the declined messages now.
            self.declined.append(&mut self.held);
            std::mem::swap(&mut self.declined, &mut self.held);
        }
        self.refusal.take_if(|_| leaders.is_some());
        (self.leaders, self.leaders_read_at) = (leaders, now);
    }

    pub fn copy_to_hold(&mut self, message: &mut Outgoing<'_>) -> Held {
        self.serial += 1;
        Held {
            serial: self.serial,
            since: Instant::now(),
            partition: message.partition,
            bytes: [message.key, message.payload].map(Option::unwrap_or_default).concat().into(),
            key_len: message.key.map(<[u8]>::len),
            has_payload: message.payload.is_some(),
            timestamp: message.timestamp,
            headers: message.headers.take(),
            opaque: message.opaque,
        }
    }
}

impl Held {
    pub fn as_outgoing(&mut self) -> Outgoing<'_> {
        let (key, payload) = self.bytes.split_at(self.key_len.unwrap_or(0));
        Outgoing {
            partition: self.partition,
            key: self.key_len.map(|_| key),
            payload: self.has_payload.then_some(payload),
            timestamp: self.timestamp,
            headers: &mut self.headers,
            opaque: self.opaque,
        }
    }
}
