//! Messages to and from bytes.

use std::ops::Range;

use bytes::{Buf, Bytes, TryGetError};
use kafka_protocol::messages::ResponseHeader;
use kafka_protocol::protocol::buf::ByteBuf;
use kafka_protocol::protocol::{Decodable, Encodable, HeaderVersion};

use super::{Closed, topic_ids};
use crate::{Api, Corruption};

const SIZE_LEN: usize = 4;

/// `kafka-protocol` allocates for a count before it reads the items, so a wild one aborts the
/// process. A trial run, in which no count can be wild, shows whether the real one is safe.
pub(super) fn decode<M: Decodable>(bytes: &mut Bytes, version: i16) -> Result<M, Closed> {
    M::decode(&mut Trial(bytes.clone()), version)
        .and_then(|_| M::decode(bytes, version))
        .map_err(|error| Closed::Refused(format!("malformed request: {error}")))
}

/// A whole frame, size included.
pub(super) fn encode<M: Encodable + HeaderVersion>(
    response: &M,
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
    header.encode(&mut frame, M::header_version(version)).map_err(|it| refuse(it.to_string()))?;
    let body_at = frame.len();
    topic_ids::encode(api, version, response, &mut frame).map_err(refuse)?;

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

/// A buffer that gives out no count much larger than the bytes it has left.
struct Trial(Bytes);

impl Buf for Trial {
    fn remaining(&self) -> usize {
        self.0.remaining()
    }

    fn chunk(&self) -> &[u8] {
        self.0.chunk()
    }

    fn advance(&mut self, count: usize) {
        self.0.advance(count);
    }

    /// A count that is lowered here still runs out of bytes, and no other integer shapes a message.
    fn try_get_i32(&mut self) -> Result<i32, TryGetError> {
        Ok(self.0.try_get_i32()?.min(self.0.len() as i32 + 1))
    }

    /// Single bytes are read only for booleans and for varints, which are counts or small tags.
    fn try_get_u8(&mut self) -> Result<u8, TryGetError> {
        const MAX_TAG: u64 = 1 << 16;
        let mut varint = 0;
        for (index, byte) in self.0.iter().take(5).enumerate() {
            varint |= u64::from(byte & 0x7f) << (7 * index);
            if byte & 0x80 == 0 {
                break;
            }
        }
        if varint > MAX_TAG.max(self.0.len() as u64) {
            return Err(TryGetError { requested: varint as usize, available: self.0.len() });
        }
        self.0.try_get_u8()
    }
}

impl ByteBuf for Trial {
    fn peek_bytes(&mut self, range: Range<usize>) -> Bytes {
        self.0.peek_bytes(range)
    }

    fn get_bytes(&mut self, size: usize) -> Bytes {
        self.0.get_bytes(size)
    }
}
