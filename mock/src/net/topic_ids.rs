//! OffsetCommit and OffsetFetch 10, whose requests `kafka-protocol` cannot read.
//!
//! Version 10 differs from 9 only in having a topic's id in place of its name. So a request is
//! rewritten as one of version 9 that has the id, as text, for a name.

use bytes::{Buf, Bytes};
use uuid::Uuid;

use super::Closed;
use crate::Api;
use crate::state::topics::TopicKey;

const FIRST_VERSION: i16 = 10;

/// Gives the body to decode, and the version to decode it in. Other requests stay as they are.
pub(super) fn spell_out(api: Api, version: i16, body: Bytes) -> Result<(Bytes, i16), Closed> {
    let rewrite = match (api, version) {
        (Api::OffsetCommit, FIRST_VERSION) => Rewriter::offset_commit,
        (Api::OffsetFetch, FIRST_VERSION) => Rewriter::offset_fetch,
        _ => return Ok((body, version)),
    };
    let mut rewriter = Rewriter { unread: body, written: Vec::new() };
    rewrite(&mut rewriter).ok_or(Closed::Refused("malformed request: it ends early".into()))?;
    rewriter.written.extend(rewriter.unread);
    Ok((rewriter.written.into(), FIRST_VERSION - 1))
}

/// The topic that a name stands for, in an OffsetCommit or OffsetFetch request of `version`.
pub(crate) fn key_of(name: &str, version: i16) -> TopicKey {
    match Uuid::try_parse(name) {
        Ok(id) if version >= FIRST_VERSION => TopicKey::Id(id),
        _ => TopicKey::Name(name.to_owned()),
    }
}

/// Each method copies one field, and gives `None` if the request ends inside it.
struct Rewriter {
    unread: Bytes,
    written: Vec<u8>,
}

impl Rewriter {
    fn offset_commit(&mut self) -> Option<()> {
        let (_group, _generation) = (self.string()?, self.fixed(4)?);
        let (_member, _instance) = (self.string()?, self.string()?);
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

    fn structs(&mut self, fields: impl Fn(&mut Self) -> Option<()>) -> Option<()> {
        for _ in 0..self.length()? {
            fields(self)?;
            for _ in 0..self.varint()? {
                let (_tag, len) = (self.varint()?, self.varint()?);
                self.fixed(len)?;
            }
        }
        Some(())
    }

    fn string(&mut self) -> Option<()> {
        self.length().and_then(|len| self.fixed(len))
    }

    /// Null counts as empty.
    fn length(&mut self) -> Option<usize> {
        Some(self.varint()?.saturating_sub(1))
    }

    fn varint(&mut self) -> Option<usize> {
        let len = 1 + self.unread.iter().take(5).position(|byte| byte & 0x80 == 0)?;
        let digits = self.unread[..len].iter().rev();
        let value = digits.fold(0, |value, byte| value << 7 | usize::from(byte & 0x7f));
        self.fixed(len).map(|()| value)
    }

    fn fixed(&mut self, len: usize) -> Option<()> {
        self.written.extend(self.unread.get(..len)?);
        self.unread.advance(len);
        Some(())
    }
}
