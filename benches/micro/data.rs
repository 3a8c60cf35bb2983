//! Seeded records to work on.

use std::fmt::Write;

use gracchus_protocol::records::{BatchBuilder, HeaderRef, NewRecord};

/// Java's default.
pub const BATCH_BYTES: usize = 16 * 1024;
const HEADERS: &[HeaderRef<'_>] =
    &[(b"content-type", Some(b"application/json")), (b"source", Some(b"checkout"))];

#[derive(Debug, Clone, Copy)]
pub enum Shape {
    /// A value of 100 bytes.
    Small,
    /// A key, two headers and 1 KiB of JSON.
    Json,
}

impl Shape {
    /// Values of `bytes` in all.
    pub fn values(self, bytes: usize) -> Vec<Vec<u8>> {
        let len = match self {
            Self::Small => 100,
            Self::Json => 1024,
        };
        json(bytes).chunks_exact(len).map(Vec::from).collect()
    }

    pub fn batch(self, values: &[Vec<u8>]) -> BatchBuilder {
        let (key, headers) = match self {
            Self::Small => (None, &[][..]),
            Self::Json => (Some(&b"order-123456"[..]), HEADERS),
        };
        let mut batch = BatchBuilder::default();
        for value in values {
            let timestamp = 1_700_000_000_000;
            let record = NewRecord { timestamp, key, value: Some(value), headers };
            batch.reserve(record.max_len(), usize::MAX);
            batch.append(&record);
        }
        batch
    }
}

pub fn json(bytes: usize) -> Vec<u8> {
    let (mut rng, mut text) = (fastrand::Rng::with_seed(1), String::new());
    while text.len() < bytes {
        let status = ["created", "paid", "shipped", "returned"][rng.usize(..4)];
        let (item, id) = (rng.u8(..32), rng.u32(..1 << 24));
        write!(text, r#""item_{item}":{{"id":{id},"status":"{status}"}},"#).unwrap();
    }
    text.truncate(bytes);
    text.into_bytes()
}
