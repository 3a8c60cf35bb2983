//! OffsetFetch, versions 1 to 10, for one group at a time.

use std::ops::RangeInclusive;

use crate::{ApiKey, DecodeError, ErrorCode, Reader, Request, Topic, Writer};

const FIRST_VERSION_WITH_GROUP_ARRAY: i16 = 8;
pub const FIRST_VERSION_WITH_TOPIC_IDS: i16 = 10;

#[derive(Debug, Clone)]
pub struct OffsetFetchRequest<'a> {
    pub group: &'a str,
    /// `None` asks for every partition that the group has committed. Topics are named by id only if
    /// they are listed, and every one of them has an id.
    pub topics: Option<Vec<Topic<i32>>>,
    /// Refuses an offset that an open transaction may yet replace.
    pub require_stable: bool,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct OffsetFetchResponse {
    pub topics: Vec<Topic<FetchedOffset>>,
    pub error: Option<ErrorCode>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct FetchedOffset {
    pub partition: i32,
    /// `None` if nothing was committed.
    pub offset: Option<i64>,
    pub leader_epoch: Option<i32>,
    pub metadata: String,
    pub error: Option<ErrorCode>,
}

impl Request for OffsetFetchRequest<'_> {
    const KEY: ApiKey = ApiKey::OffsetFetch;
    type Response = OffsetFetchResponse;

    fn versions(&self) -> RangeInclusive<i16> {
        match &self.topics {
            Some(topics) if Topic::all_have_ids(topics) => 1..=10,
            Some(_) => 1..=9,
            None => 2..=9,
        }
    }

    fn encode(&self, w: &mut Writer) {
        let group_array = w.version() >= FIRST_VERSION_WITH_GROUP_ARRAY;
        if group_array {
            w.length(Some(1));
        }
        w.str(self.group);
        // Asking as no member in particular is allowed under both group protocols.
        w.since(9, |w| {
            w.nullable_str(None);
            w.optional_i32(None);
        });
        match &self.topics {
            Some(topics) => w.structs(topics, |w, topic| {
                w.name_or_id_since(FIRST_VERSION_WITH_TOPIC_IDS, topic);
                w.array(&topic.partitions, |w, partition| w.i32(*partition));
            }),
            None => w.length(None),
        }
        if group_array {
            w.no_tags();
        }
        w.since(7, |w| w.bool(self.require_stable));
        w.no_tags();
    }

    fn decode(r: &mut Reader<'_>) -> Result<OffsetFetchResponse, DecodeError> {
        r.throttle(3, 4)?;
        if r.version() < FIRST_VERSION_WITH_GROUP_ARRAY {
            return decode_group(r);
        }
        let mut groups = r.structs(|r| {
            let _group = r.str()?;
            decode_group(r)
        })?;
        groups.pop().ok_or(DecodeError::Invalid("no group"))
    }
}

fn decode_group(r: &mut Reader<'_>) -> Result<OffsetFetchResponse, DecodeError> {
    let topics = r.topics_with_ids_since(FIRST_VERSION_WITH_TOPIC_IDS, |r| {
        Ok(FetchedOffset {
            partition: r.i32()?,
            offset: r.optional_i64()?,
            leader_epoch: r.since(5, Reader::optional_i32)?,
            metadata: r.str()?.to_owned(),
            error: r.error()?,
        })
    })?;
    Ok(OffsetFetchResponse { topics, error: r.since(2, Reader::error)? })
}
