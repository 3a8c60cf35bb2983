//! More versions that `kafka-protocol` lacks: ShareFetch and ShareAcknowledge 2, and
//! DescribeShareGroupOffsets 1.
//!
//! Each only adds fields of a fixed size to the version before it. So those are cut out of a request
//! before it is decoded, and put into a response after it is encoded.

use std::sync::Mutex;

use bytes::Bytes;

use super::Closed;
use super::rewriter::Rewriter;
use crate::Api;
use crate::shared::lock;

#[derive(Debug, Default)]
pub(crate) struct NewerFields {
    /// Those of the request, in their order. An older version has none.
    pub asked: Bytes,
    answered: Mutex<Vec<u8>>,
}

impl NewerFields {
    /// Gives the response's next field, which an older version leaves out. One that is not given is 0.
    pub fn answer(&self, field: &[u8]) {
        lock(&self.answered).extend(field);
    }

    pub(super) fn are_in(api: Api, version: i16) -> bool {
        matches!(
            (api, version),
            (Api::ShareFetch | Api::ShareAcknowledge, 2) | (Api::DescribeShareGroupOffsets, 1)
        )
    }

    /// Turns a request into one of the version before.
    pub(super) fn cut_out(api: Api, body: &mut Bytes) -> Result<Self, Closed> {
        // After the group and the member come the epoch, and a fetch's five limits.
        let (older_len, newer_len) = match api {
            Api::ShareFetch => (4 + 5 * 4, 2),
            Api::ShareAcknowledge => (4, 1),
            _ => return Ok(Self::default()),
        };
        let mut asked = Bytes::new();
        let rewritten = Rewriter::apply(body.clone(), |request| {
            let (_group, _member) = (request.string()?, request.string()?);
            request.fixed(older_len)?;
            request.cut(newer_len).map(|fields| asked = fields)
        });
        *body = rewritten.ok_or(Closed::Refused("malformed request: it ends early".into()))?;
        Ok(Self { asked, ..Self::default() })
    }

    /// Takes a response of the version before.
    pub(super) fn put_in(&self, api: Api, body: Bytes) -> Option<Bytes> {
        let answered = std::mem::take(&mut *lock(&self.answered));
        let mut fields = answered.into_iter().chain(std::iter::repeat(0));
        Rewriter::apply(body, |response| match api {
            Api::ShareAcknowledge => {
                let (_throttle_and_code, _message) = (response.fixed(4 + 2)?, response.string()?);
                response.insert(fields.take(4));
                Some(())
            }
            Api::DescribeShareGroupOffsets => {
                // The throttle time.
                response.fixed(4)?;
                response.structs(|group| group_with_lags(group, &mut fields))
            }
            _ => Some(()),
        })
    }
}

fn group_with_lags(group: &mut Rewriter, lags: &mut impl Iterator<Item = u8>) -> Option<()> {
    let error = |part: &mut Rewriter| part.fixed(2).and_then(|()| part.string());
    // The group's id.
    group.string()?;
    group.structs(|topic| {
        let (_name, _id) = (topic.string()?, topic.fixed(16)?);
        topic.structs(|partition| {
            // The index, the start offset and the leader epoch.
            partition.fixed(4 + 8 + 4)?;
            partition.insert(lags.by_ref().take(8));
            error(partition)
        })
    })?;
    error(group)
}
