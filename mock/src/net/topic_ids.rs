//! The versions that `kafka-protocol` lacks: OffsetCommit and OffsetFetch 10, and TxnOffsetCommit 6.
//!
//! Each differs from the version before it only in having a topic's id in place of its name. So a
//! request is rewritten as one of that version which has the id, as text, for a name.

use bytes::{Buf, Bytes};
use uuid::Uuid;

use super::Closed;
use super::rewriter::Rewriter;
use crate::Api;
use crate::state::topics::TopicKey;

fn has_ids(api: Api, version: i16) -> bool {
    matches!((api, version), (Api::OffsetCommit | Api::OffsetFetch, 10) | (Api::TxnOffsetCommit, 6))
}

/// Gives the body to decode, and the version to decode it in. Other requests stay as they are.
pub(super) fn spell_out(api: Api, version: i16, body: Bytes) -> Result<(Bytes, i16), Closed> {
    let rewrite = match api {
        _ if !has_ids(api, version) => return Ok((body, version)),
        Api::OffsetCommit => Rewriter::offset_commit,
        Api::OffsetFetch => Rewriter::offset_fetch,
        _ => Rewriter::txn_offset_commit,
    };
    let body = Rewriter::apply(body, rewrite);
    Ok((body.ok_or(Closed::Refused("malformed request: it ends early".into()))?, version - 1))
}

/// Only the response of TxnOffsetCommit 6 needs its ids put back.
pub(super) fn are_spelled_out_in_response(api: Api, version: i16) -> bool {
    api == Api::TxnOffsetCommit && has_ids(api, version)
}

/// Takes that response in the version before.
pub(super) fn put_back(body: Bytes) -> Option<Bytes> {
    Rewriter::apply(body, Rewriter::txn_offset_commit_response)
}

/// The topic that a name stands for, in a request that may have been rewritten.
pub(crate) fn key_of(name: &str, api: Api, version: i16) -> TopicKey {
    match Uuid::try_parse(name) {
        Ok(id) if has_ids(api, version) => TopicKey::Id(id),
        _ => TopicKey::Name(name.to_owned()),
    }
}

impl Rewriter {
    fn offset_commit(&mut self) -> Option<()> {
        // The group.
        self.string()?;
        self.member_and_offsets()
    }

    fn txn_offset_commit(&mut self) -> Option<()> {
        let (_id, _group, _producer) = (self.string()?, self.string()?, self.fixed(8 + 2)?);
        self.member_and_offsets()
    }

    fn txn_offset_commit_response(&mut self) -> Option<()> {
        // The throttle time.
        self.fixed(4)?;
        self.structs(|topic| {
            let len = usize::from(topic.unread.try_get_u8().ok()?.checked_sub(1)?);
            topic.written.extend(Uuid::try_parse_ascii(topic.unread.get(..len)?).ok()?.as_bytes());
            topic.unread.advance(len);
            // The index and the error code.
            topic.structs(|partition| partition.fixed(4 + 2))
        })
    }

    fn member_and_offsets(&mut self) -> Option<()> {
        let (_generation, _member, _instance) = (self.fixed(4)?, self.string()?, self.string()?);
        self.structs(|topic| {
            topic.id()?;
            topic.structs(|partition| {
                // The index, the offset and the leader epoch.
                partition.fixed(4 + 8 + 4)?;
                partition.string()
            })
        })
    }

    fn offset_fetch(&mut self) -> Option<()> {
        self.structs(|group| {
            let (_id, _member, _epoch) = (group.string()?, group.string()?, group.fixed(4)?);
            group.structs(|topic| {
                topic.id()?;
                (0..topic.length()?).try_for_each(|_| topic.fixed(4))
            })
        })
    }

    fn id(&mut self) -> Option<()> {
        let text = Uuid::from_u128(self.unread.try_get_u128().ok()?).to_string();
        self.written.push(text.len() as u8 + 1);
        self.written.extend(text.bytes());
        Some(())
    }
}
