//! What the members of a classic group tell each other. Brokers pass these bytes on unread, so
//! they deserve no more trust than any others.

use std::sync::Arc;

use bytes::Bytes;

use crate::{DecodeError, EncodeError, Reader, Topic, Writer};

/// Later versions only add fields at the end, so they read as this one.
const VERSION: i16 = 3;

/// What a member asks of the leader.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Subscription {
    pub topics: Vec<Arc<str>>,
    pub user_data: Option<Bytes>,
    pub owned: Vec<Topic<i32>>,
    pub generation: Option<i32>,
    pub rack: Option<String>,
}

impl Subscription {
    pub fn encode(&self) -> Result<Vec<u8>, EncodeError> {
        let mut w = versioned_writer();
        w.array(&self.topics, |w, topic| w.str(topic));
        w.nullable_bytes(self.user_data.as_deref());
        w.partition_lists(&self.owned);
        w.optional_i32(self.generation);
        w.nullable_str(self.rack.as_deref());
        w.finish()
    }

    pub fn decode(bytes: &Bytes) -> Result<Self, DecodeError> {
        let mut r = versioned_reader(bytes)?;
        Ok(Self {
            topics: r.array(|r| r.str().map(Arc::from))?,
            user_data: r.nullable_bytes()?,
            owned: r.since(1, |r| r.topics(Reader::i32))?,
            generation: r.since(2, Reader::optional_i32)?,
            rack: r.since(3, Reader::nullable_string)?,
        })
    }
}

/// What the leader gives a member.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Assignment {
    pub partitions: Vec<Topic<i32>>,
    pub user_data: Option<Bytes>,
}

impl Assignment {
    pub fn encode(&self) -> Result<Vec<u8>, EncodeError> {
        let mut w = versioned_writer();
        w.partition_lists(&self.partitions);
        w.nullable_bytes(self.user_data.as_deref());
        w.finish()
    }

    pub fn decode(bytes: &Bytes) -> Result<Self, DecodeError> {
        let mut r = versioned_reader(bytes)?;
        Ok(Self { partitions: r.topics(Reader::i32)?, user_data: r.nullable_bytes()? })
    }
}

/// The user data of `sticky`, whose members own nothing while they join.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct StickyData {
    pub last_assigned: Vec<Topic<i32>>,
    pub generation: Option<i32>,
}

impl StickyData {
    pub fn encode(&self) -> Result<Vec<u8>, EncodeError> {
        let mut w = Writer::new(0, false);
        w.partition_lists(&self.last_assigned);
        w.optional_i32(self.generation);
        w.finish()
    }

    pub fn decode(bytes: &Bytes) -> Result<Self, DecodeError> {
        let mut r = Reader::new(bytes, 0, false);
        let last_assigned = r.topics(Reader::i32)?;
        // No version tells the older form, which lacks the generation, from the newer.
        Ok(Self { last_assigned, generation: r.optional_i32().unwrap_or(None) })
    }
}

/// The user data of `cooperative-sticky`, from before subscriptions had a generation.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct CooperativeStickyData {
    pub generation: Option<i32>,
}

impl CooperativeStickyData {
    pub fn encode(self) -> Vec<u8> {
        self.generation.unwrap_or(-1).to_be_bytes().into()
    }

    pub fn decode(bytes: &Bytes) -> Result<Self, DecodeError> {
        Ok(Self { generation: Reader::new(bytes, 0, false).optional_i32()? })
    }
}

fn versioned_writer() -> Writer {
    let mut w = Writer::new(VERSION, false);
    w.i16(VERSION);
    w
}

fn versioned_reader(bytes: &Bytes) -> Result<Reader<'_>, DecodeError> {
    let version = Reader::new(bytes, 0, false).i16()?;
    if version < 0 {
        return Err(DecodeError::Invalid("a negative version"));
    }
    let mut r = Reader::new(bytes, version, false);
    r.i16()?;
    Ok(r)
}
