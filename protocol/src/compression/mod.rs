//! The four codecs behind one interface. Each is a Cargo feature.

#[cfg(feature = "gzip")]
mod gzip;
mod level;
#[cfg(feature = "lz4")]
mod lz4;
mod pack;
#[cfg(feature = "snappy")]
mod snappy;
#[cfg(feature = "zstd")]
mod zstd;

use std::fmt;

pub use level::Compressor;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Compression {
    Gzip,
    Snappy,
    Lz4,
    Zstd,
}

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum DecompressError {
    #[error("it decompresses to more than the limit")]
    TooLarge,
    #[error("{0}")]
    Malformed(String),
    #[error("this build lacks the codec's Cargo feature")]
    NotBuilt,
}

impl Compression {
    /// Appends the decompressed `input` to `out`, and stops rather than append over `limit`
    /// bytes. After a failure `out` may hold a part of it.
    #[cfg_attr(
        not(any(feature = "gzip", feature = "snappy", feature = "lz4", feature = "zstd")),
        allow(unused_variables, clippy::ptr_arg)
    )]
    pub fn decompress(
        self,
        input: &[u8],
        out: &mut Vec<u8>,
        limit: usize,
    ) -> Result<(), DecompressError> {
        match self {
            #[cfg(feature = "gzip")]
            Self::Gzip => gzip::decompress(input, out, limit),
            #[cfg(feature = "snappy")]
            Self::Snappy => snappy::decompress(input, out, limit),
            #[cfg(feature = "lz4")]
            Self::Lz4 => lz4::decompress(input, out, limit),
            #[cfg(feature = "zstd")]
            Self::Zstd => zstd::decompress(input, out, limit),
            #[allow(unreachable_patterns)]
            _ => Err(DecompressError::NotBuilt),
        }
    }
}

impl fmt::Display for Compression {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Gzip => "gzip",
            Self::Snappy => "snappy",
            Self::Lz4 => "lz4",
            Self::Zstd => "zstd",
        })
    }
}

/// Like `Vec::reserve`, but its doubling stops at `max_len`.
#[cfg(any(feature = "gzip", feature = "snappy", feature = "lz4"))]
fn make_room(out: &mut Vec<u8>, additional: usize, max_len: usize) -> Result<(), DecompressError> {
    if additional > max_len - out.len() {
        return Err(DecompressError::TooLarge);
    }
    if additional > out.capacity() - out.len() {
        let doubled = (out.capacity() * 2).min(max_len);
        out.reserve_exact(additional.max(doubled - out.len()));
    }
    Ok(())
}

#[cfg(any(feature = "gzip", feature = "snappy", feature = "lz4", feature = "zstd"))]
fn malformed(reason: impl ToString) -> DecompressError {
    DecompressError::Malformed(reason.to_string())
}
