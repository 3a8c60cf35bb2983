use gracchus_protocol::{Compression, DecompressError};

use crate::codecs::{Codec, ZSTD_MAGIC};
use crate::support::{mutate, prose};

/// Just over a power of two, where a buffer that doubles overshoots the most.
const LIMIT: usize = 1_100_000;
/// A decoder's own state, and room for the block that it is working on.
const OVERHEAD: usize = 300_000;

fn decompress(codec: Codec, input: &[u8], limit: usize) -> Result<Vec<u8>, DecompressError> {
    let mut out = Vec::new();
    codec.compression().decompress(input, &mut out, limit).map(|()| out)
}

#[test]
fn data_of_several_blocks_is_appended_under_a_limit_of_just_its_size() {
    let data = prose(150_000);
    for codec in Codec::built() {
        let packed = codec.compress(&data);
        assert!(packed.len() < data.len(), "{codec:?}");
        let mut out = b"earlier".to_vec();
        codec.compression().decompress(&packed, &mut out, data.len()).unwrap();
        assert!(out == [b"earlier", &data[..]].concat(), "{codec:?}");
        let refused = decompress(codec, &packed, data.len() - 1).err();
        assert_eq!(refused, Some(DecompressError::TooLarge), "{codec:?}");
    }
}

#[test]
fn incompressible_data_round_trips_without_a_limit() {
    let mut data = vec![0; 70_000];
    fastrand::Rng::with_seed(1).fill(&mut data);
    for codec in Codec::built() {
        assert!(
            decompress(codec, &codec.compress(&data), usize::MAX).unwrap() == data,
            "{codec:?}"
        );
    }
}

fn assert_refused_within(compression: Compression, bomb: &[u8], most_bytes: usize) {
    let mut out = Vec::new();
    let heap = allocation_counter::measure(|| {
        let refused = compression.decompress(bomb, &mut out, LIMIT);
        assert_eq!(refused, Err(DecompressError::TooLarge), "{compression}");
    });
    assert!(out.len() <= LIMIT, "{compression} wrote {}", out.len());
    assert!(heap.bytes_current as usize <= most_bytes, "{compression} holds {heap:?}");
    // This allocator counts both the old and the new buffer while one grows.
    assert!(heap.bytes_max as usize <= 2 * most_bytes, "{compression} peaked at {heap:?}");
}

#[test]
fn a_bomb_is_refused_before_much_more_than_the_limit_is_allocated() {
    let zeros = vec![0; 3 * LIMIT];
    for codec in Codec::built() {
        assert_refused_within(codec.compression(), &codec.compress(&zeros), LIMIT + OVERHEAD);
    }
}

#[test]
fn the_limit_covers_all_frames_together() {
    let frames = [Codec::Gzip, Codec::Lz4, Codec::Lz4Sized, Codec::Zstd, Codec::ZstdSized];
    for codec in frames.into_iter().filter(|codec| codec.is_built()) {
        let data = prose(65_536);
        let frame = codec.compress(&data);
        assert!(decompress(codec, &frame.repeat(3), LIMIT).unwrap() == data.repeat(3));
        assert_refused_within(codec.compression(), &frame.repeat(100), LIMIT + OVERHEAD);
    }
}

#[test]
fn a_stated_size_over_the_limit_is_refused_at_once() {
    let zeros = vec![0; LIMIT + 1];
    let sized = [Codec::Gzip, Codec::SnappyRaw, Codec::Lz4Sized, Codec::ZstdSized];
    for codec in sized.into_iter().filter(|codec| codec.is_built()) {
        let mut out = Vec::new();
        let refused = codec.compression().decompress(&codec.compress(&zeros), &mut out, LIMIT);
        assert_eq!((refused, out.capacity()), (Err(DecompressError::TooLarge), 0), "{codec:?}");
    }
}

#[test]
fn an_impossible_stated_size_is_an_error_even_without_a_limit() {
    let snappy = vec![0xff, 0xff, 0xff, 0xff, 0x07, 0, 0];
    let zstd = [&ZSTD_MAGIC[..], &[0xc0, 0], &(u64::MAX - 1).to_le_bytes(), &[1, 0, 0]].concat();
    for (codec, input) in [(Codec::SnappyRaw, snappy), (Codec::Zstd, zstd)] {
        assert!(decompress(codec, &input, usize::MAX).is_err(), "{codec:?}");
    }
}

#[test]
fn cut_off_data_never_passes_for_the_whole() {
    let data = prose(400);
    for codec in Codec::built() {
        let packed = codec.compress(&data);
        for len in 0..packed.len() {
            // A cut between two frames or chunks cannot be noticed.
            if let Ok(out) = decompress(codec, &packed[..len], LIMIT) {
                assert!(out.len() < data.len() && data.starts_with(&out), "{codec:?} at {len}");
            }
        }
    }
}

#[test]
fn damaged_data_keeps_to_the_limit_and_leaves_the_decoder_usable() {
    let data = prose(1500);
    let mut rng = fastrand::Rng::with_seed(2);
    for codec in Codec::built() {
        let packed = codec.compress(&data);
        for _ in 0..300 {
            let mut out = b"earlier".to_vec();
            let _ = codec.compression().decompress(&mutate(&packed, &mut rng), &mut out, 2000);
            assert!(out.starts_with(b"earlier") && out.len() <= 2007, "{codec:?}");
            assert!(decompress(codec, &packed, 2000).unwrap() == data, "{codec:?}");
        }
    }
}

#[test]
#[cfg(feature = "lz4")]
fn a_linked_lz4_block_reaches_into_its_own_frame_only() {
    let header = [0x04, 0x22, 0x4d, 0x18, 0x40, 0x40, 0];
    let stored = [&0x8000_0004u32.to_le_bytes()[..], b"abcd"].concat();
    let copy_of_four_then_literals = [&9u32.to_le_bytes()[..], &[0, 4, 0, 0x50], b"vwxyz"].concat();
    let end = [0; 4];

    let linked = [&header[..], &stored, &copy_of_four_then_literals, &end].concat();
    assert_eq!(decompress(Codec::Lz4, &linked, LIMIT).unwrap(), b"abcdabcdvwxyz");

    let dangling = [&header[..], &copy_of_four_then_literals, &end].concat();
    let outcome = Compression::Lz4.decompress(&dangling, &mut b"abcd".to_vec(), LIMIT);
    assert!(matches!(outcome, Err(DecompressError::Malformed(_))), "{outcome:?}");
}

#[test]
fn a_codec_works_exactly_if_its_feature_is_on() {
    for codec in Codec::ALL {
        let expected =
            if codec.is_built() { Ok(b"data".to_vec()) } else { Err(DecompressError::NotBuilt) };
        assert_eq!(decompress(codec, &codec.compress(b"data"), LIMIT), expected, "{codec:?}");
    }
}

/// A compressor's tables, made anew for each batch, cost time and fragment the heap.
#[test]
fn compressing_another_small_batch_allocates_little() {
    let (data, other) = (prose(500), prose(90_000));
    for codec in Codec::built() {
        let compression = codec.compression();
        compression.compress(&data).unwrap();
        assert!(decompress(codec, &compression.compress(&other).unwrap(), LIMIT).unwrap() == other);
        let mut again = Vec::new();
        let heap = allocation_counter::measure(|| again = compression.compress(&data).unwrap());
        assert!(heap.bytes_total < 16 * 1024, "{compression} allocated {heap:?}");
        assert!(decompress(codec, &again, LIMIT).unwrap() == data, "{compression}");
    }
}

#[test]
fn a_thread_can_change_between_all_levels() {
    for data in [vec![], prose(500), prose(70_000)] {
        for codec in Codec::built() {
            let compression = codec.compression();
            let at_default = compression.compress(&data);
            for level in compression.own_levels().chain([i32::MIN, i32::MAX]) {
                let packed = compression.nearest(level).compress(&data).unwrap();
                assert!(decompress(codec, &packed, LIMIT).unwrap() == data, "{codec:?} at {level}");
            }
            assert!(compression.compress(&data) == at_default, "{codec:?}");
        }
    }
}

#[test]
fn our_compressors_take_empty_and_incompressible_data() {
    for len in [0, 1, 100, 300_000] {
        let mut data = vec![0; len];
        fastrand::Rng::with_seed(3).fill(&mut data);
        for codec in Codec::built() {
            let packed = codec.compression().compress(&data).unwrap();
            assert!(decompress(codec, &packed, LIMIT).unwrap() == data, "{codec:?}, {len} bytes");
        }
    }
}
