//! Compresses in each of the ways that producers do.

use std::io::Write;

use gracchus_protocol::Compression;
use lz4_flex::frame::{BlockMode, BlockSize, FrameEncoder, FrameInfo};
use ruzstd::encoding::{CompressionLevel, compress_to_vec};

pub const ZSTD_MAGIC: [u8; 4] = [0x28, 0xb5, 0x2f, 0xfd];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Codec {
    Gzip,
    GzipMembers,
    SnappyRaw,
    SnappyFramed,
    SnappyFramedLittleEndian,
    Lz4,
    Lz4Linked,
    Lz4Checksums,
    Lz4Sized,
    Lz4WrongHeaderChecksum,
    Zstd,
    ZstdSized,
}

impl Codec {
    pub const ALL: [Self; 12] = [
        Self::Gzip,
        Self::GzipMembers,
        Self::SnappyRaw,
        Self::SnappyFramed,
        Self::SnappyFramedLittleEndian,
        Self::Lz4,
        Self::Lz4Linked,
        Self::Lz4Checksums,
        Self::Lz4Sized,
        Self::Lz4WrongHeaderChecksum,
        Self::Zstd,
        Self::ZstdSized,
    ];

    pub fn built() -> impl Iterator<Item = Self> {
        Self::ALL.into_iter().filter(|codec| codec.is_built())
    }

    pub fn built_or_none() -> impl Iterator<Item = Option<Self>> {
        std::iter::once(None).chain(Self::built().map(Some))
    }

    pub fn is_built(self) -> bool {
        match self.compression() {
            Compression::Gzip => cfg!(feature = "gzip"),
            Compression::Snappy => cfg!(feature = "snappy"),
            Compression::Lz4 => cfg!(feature = "lz4"),
            Compression::Zstd => cfg!(feature = "zstd"),
        }
    }

    pub fn compression(self) -> Compression {
        match self {
            Self::Gzip | Self::GzipMembers => Compression::Gzip,
            Self::SnappyRaw | Self::SnappyFramed | Self::SnappyFramedLittleEndian => {
                Compression::Snappy
            }
            Self::Zstd | Self::ZstdSized => Compression::Zstd,
            _ => Compression::Lz4,
        }
    }

    pub fn attribute(self) -> u8 {
        match self.compression() {
            Compression::Gzip => 1,
            Compression::Snappy => 2,
            Compression::Lz4 => 3,
            Compression::Zstd => 4,
        }
    }

    pub fn compress(self, data: &[u8]) -> Vec<u8> {
        let frame = FrameInfo::new().block_size(BlockSize::Max64KB);
        match self {
            Self::Gzip => gzip(data),
            Self::GzipMembers => {
                let (most, rest) = data.split_at(data.len().saturating_sub(5));
                [gzip(most), gzip(rest)].concat()
            }
            Self::SnappyRaw => snappy(data),
            Self::SnappyFramed => framed_snappy(data, 1i32.to_be_bytes()),
            Self::SnappyFramedLittleEndian => framed_snappy(data, 1i32.to_le_bytes()),
            Self::Lz4 => lz4(data, frame.block_mode(BlockMode::Independent)),
            Self::Lz4Linked => lz4(data, frame.block_mode(BlockMode::Linked)),
            Self::Lz4Checksums => lz4(data, frame.block_checksums(true).content_checksum(true)),
            Self::Lz4Sized => lz4(data, frame.content_size(Some(data.len() as u64))),
            Self::Lz4WrongHeaderChecksum => {
                let mut packed = lz4(data, frame);
                packed[6] ^= 0x5a;
                packed
            }
            Self::Zstd => compress_to_vec(data, CompressionLevel::Fastest),
            Self::ZstdSized => {
                // The four-byte content size follows the descriptor and the window size.
                let mut packed = compress_to_vec(data, CompressionLevel::Fastest);
                assert_eq!(packed[4] & 0xe3, 0, "the frame should state no size yet");
                packed[4] |= 0x80;
                packed.splice(6..6, (data.len() as u32).to_le_bytes());
                packed
            }
        }
    }
}

fn gzip(data: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(data).unwrap();
    encoder.finish().unwrap()
}

fn snappy(data: &[u8]) -> Vec<u8> {
    snap::raw::Encoder::new().compress_vec(data).unwrap()
}

fn framed_snappy(data: &[u8], version: [u8; 4]) -> Vec<u8> {
    let mut out = [&b"\x82SNAPPY\0"[..], &version, &version].concat();
    for block in data.chunks(32 * 1024).map(snappy) {
        out.extend((block.len() as i32).to_be_bytes());
        out.extend(block);
    }
    out
}

fn lz4(data: &[u8], frame: FrameInfo) -> Vec<u8> {
    let mut encoder = FrameEncoder::with_frame_info(frame, Vec::new());
    encoder.write_all(data).unwrap();
    encoder.finish().unwrap()
}
