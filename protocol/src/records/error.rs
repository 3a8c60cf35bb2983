//! What can be wrong with a batch.

use crate::{Compression, DecompressError};

/// A batch that cannot be read.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{fault}")]
pub struct BatchError {
    /// The first offset that cannot be read.
    pub offset: i64,
    /// Where reading can go on. It errs low, since a damaged header may overstate its batch.
    pub resume_offset: i64,
    pub fault: Fault,
}

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Fault {
    #[error("its checksum is {stored:#010x} but its bytes give {computed:#010x}")]
    Checksum { stored: u32, computed: u32 },
    #[error("it is in the unknown message format {0}")]
    UnknownMagic(u8),
    #[error("it uses the unknown compression codec {0}")]
    UnknownCodec(u8),
    #[error("its {0} data cannot be decompressed: {1}")]
    Decompress(Compression, DecompressError),
    #[error("{0}")]
    Malformed(&'static str),
}
