//! Repeatable randomness.

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestRunner};

/// Runs `test` on the same `cases` values every time, and shrinks a failure.
pub fn for_all<S: Strategy>(cases: u32, strategy: S, test: impl Fn(S::Value)) {
    let config = Config {
        cases,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    };
    let outcome = TestRunner::new(config).run(&strategy, |value| {
        test(value);
        Ok(())
    });
    if let Err(failure) = outcome {
        panic!("{failure}");
    }
}

/// `bytes` with a few changes, which favour the values that break lengths and varints.
pub fn mutate(bytes: &[u8], rng: &mut fastrand::Rng) -> Vec<u8> {
    let mut bytes = bytes.to_vec();
    for _ in 0..rng.usize(1..=3) {
        let at = rng.usize(..bytes.len());
        match rng.u8(..8) {
            0..=2 => bytes[at] ^= 1 << rng.u8(..8),
            3 | 4 => bytes[at] = [0, 1, 0x7f, 0x80, 0xff][rng.usize(..5)],
            5 => bytes[at..].iter_mut().take(rng.usize(2..12)).for_each(|byte| *byte = 0xff),
            6 => bytes[at..].iter_mut().take(rng.usize(2..12)).for_each(|byte| *byte = rng.u8(..)),
            _ => bytes.insert(at, rng.u8(..)),
        }
    }
    bytes
}

/// Bytes that compress, but not to nothing.
pub fn prose(len: usize) -> Vec<u8> {
    let mut rng = fastrand::Rng::with_seed(len as u64);
    let words = ["topic ", "partition ", "offset ", "leader epoch ", "broker ", "0", "1", "7"];
    std::iter::repeat_with(|| words[rng.usize(..words.len())].bytes()).flatten().take(len).collect()
}
