//! Messages to and from bytes.

use std::fmt::Display;
use std::ops::Range;

use bytes::{Buf, Bytes, TryGetError};
use kafka_protocol::messages::ResponseHeader;
use kafka_protocol::protocol::buf::ByteBuf;
use kafka_protocol::protocol::{Decodable, Encodable};

use super::{Closed, NewerFields, topic_ids};
use crate::handlers::Reply;
use crate::{Api, Corruption};

const SIZE_LEN: usize = 4;

/// `kafka-protocol` allocates for a count before it reads the items, so a wild one aborts the
/// process. A trial run, in which no count can be wild, shows whether the real one is safe.
pub(crate) fn decode<M: Decodable>(bytes: &mut Bytes, version: i16) -> Result<M, Closed> {
    // Both runs read from the same type, so that each message's decoder is compiled once.
    let mut input = Input { bytes: bytes.clone(), is_trial: true };
    M::decode(&mut input, version).map_err(|error| malformed(&error))?;
    input = Input { bytes: bytes.clone(), is_trial: false };
    let message = M::decode(&mut input, version).map_err(|error| malformed(&error))?;
    *bytes = input.bytes;
    Ok(message)
}

fn malformed(error: &dyn Display) -> Closed {
    Closed::Refused(format!("malformed request: {error}"))
}

/// A whole frame, size included.
pub(super) fn encode(
    response: &dyn Reply,
    newer_fields: &NewerFields,
    api: Api,
    version: i16,
    mut correlation_id: i32,
    corruption: Option<Corruption>,
) -> Result<Vec<u8>, Closed> {
    let refuse = |error: String| Closed::Refused(format!("cannot encode the response: {error}"));
    if corruption == Some(Corruption::WrongCorrelationId) {
        correlation_id ^= 1 << 30;
    }
    let mut frame = vec![0; SIZE_LEN];
    let header = ResponseHeader::default().with_correlation_id(correlation_id);
    header
        .encode(&mut frame, response.header_version(version))
        .map_err(|it| refuse(it.to_string()))?;
    let body_at = frame.len();
    let lacks_ids = topic_ids::are_spelled_out_in_response(api, version);
    if lacks_ids || NewerFields::are_in(api, version) {
        response.write_to(&mut frame, version - 1).map_err(refuse)?;
        let older = Bytes::from(frame.split_off(body_at));
        let body =
            if lacks_ids { topic_ids::put_back(older) } else { newer_fields.put_in(api, older) };
        frame.extend_from_slice(
            &body.ok_or_else(|| refuse(format!("it has no version {version}")))?,
        );
    } else {
        response.write_to(&mut frame, version).map_err(refuse)?;
    }

    let body_len = frame.len() - body_at;
    match corruption {
        Some(Corruption::Truncate(keep)) => frame.truncate(body_at + keep.min(body_len)),
        Some(Corruption::FlipByte(index)) => frame[body_at + index % body_len] ^= 0xff,
        _ => {}
    }
    let size = match corruption {
        Some(Corruption::HugeSize) => i32::MAX,
        _ => (frame.len() - SIZE_LEN) as i32,
    };
    frame[..SIZE_LEN].copy_from_slice(&size.to_be_bytes());
    Ok(frame)
}

/// In a trial run, this gives out no count much larger than the bytes it has left.
struct Input {
    bytes: Bytes,
    is_trial: bool,
}

impl Buf for Input {
    fn remaining(&self) -> usize {
        self.bytes.remaining()
    }

    fn chunk(&self) -> &[u8] {
        self.bytes.chunk()
    }

    fn advance(&mut self, count: usize) {
        self.bytes.advance(count);
    }

    /// A count that is lowered here still runs out of bytes, and no other integer shapes a message.
    fn try_get_i32(&mut self) -> Result<i32, TryGetError> {
        let value = self.bytes.try_get_i32()?;
        Ok(if self.is_trial { value.min(self.bytes.len() as i32 + 1) } else { value })
    }

    /// Single bytes are read only for booleans and for varints, which are counts or small tags.
    fn try_get_u8(&mut self) -> Result<u8, TryGetError> {
        const MAX_TAG: u64 = 1 << 16;
        let mut varint = 0;
        for (index, byte) in self.bytes.iter().take(5).enumerate() {
            varint |= u64::from(byte & 0x7f) << (7 * index);
            if byte & 0x80 == 0 {
                break;
            }
        }
        if self.is_trial && varint > MAX_TAG.max(self.bytes.len() as u64) {
            return Err(TryGetError { requested: varint as usize, available: self.bytes.len() });
        }
        self.bytes.try_get_u8()
    }
}

impl ByteBuf for Input {
    fn peek_bytes(&mut self, range: Range<usize>) -> Bytes {
        self.bytes.peek_bytes(range)
    }

    fn get_bytes(&mut self, size: usize) -> Bytes {
        self.bytes.get_bytes(size)
    }
}
