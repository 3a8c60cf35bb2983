use fastrand::Rng;

use super::*;

#[test]
fn version_1_opens_and_is_written_the_same() {
    let checkpoint = version_1();
    let offsets = Vec::from_iter(checkpoint.offsets().map(|(_, offset)| offset));
    assert_eq!(offsets, [None, None, None, None, None, Some(42), Some(0), Some(i64::MAX)]);
    assert_eq!(checkpoint.stop_offset(("orders", 3)), Some(250));
    assert_eq!(checkpoint.stop_offset(("orders", 6)), None);
    assert_eq!(checkpoint.to_bytes(), VERSION_1.as_bytes());
    assert!(include_str!("../../../docs/checkpoint-format.md").contains(VERSION_1));
}

#[test]
fn spacing_and_line_endings_make_no_difference() {
    let endings = ["\r\n", "\r", " \t\n", "\n\n", "\n  "].map(|end| VERSION_1.replace('\n', end));
    let others =
        [format!("\u{feff}{VERSION_1}"), VERSION_1.trim().into(), VERSION_1.replace(' ', "\t ")];
    for text in endings.iter().chain(&others) {
        assert_eq!(Checkpoint::from_bytes(text.as_bytes()).unwrap(), version_1(), "{text:?}");
    }
}

fn random_lines(rng: &mut Rng) -> String {
    let number = |rng: &mut Rng| rng.i64(0..) >> rng.u32(0..64);
    let maybe = |rng: &mut Rng, text: String| if rng.bool() { text } else { String::new() };
    let count = rng.u32(1..);
    let mut lines = format!("sequence {}\nshard {}/{count}", rng.u64(..), rng.u32(..count));
    lines += &match rng.u8(..6) {
        0 => "\nstop latest".into(),
        1 => "\nstop committed".into(),
        2 => format!("\nstop timestamp {}", number(rng)),
        3 => "\nstop offsets".into(),
        4 => format!("\nstop offsets\nstop-offset stop 0 {}", number(rng)),
        _ => String::new(),
    };
    lines += &maybe(rng, "\npending-all".into());
    lines += &maybe(rng, "\npending crc32c".into());
    for partition in 0..rng.u8(..8) {
        let epoch = format!(" epoch {}", rng.i32(0..));
        let id = format!(" topic-id {:032x}", rng.u128(1..));
        let stop = format!(" stop {}", number(rng));
        let place = match rng.usize(..8) {
            kind @ ..4 => ["committed", "committed-or-earliest", "earliest", "latest"][kind].into(),
            4 => format!("timestamp {}", number(rng)),
            _ => format!("offset {}{}{}", number(rng), maybe(rng, epoch), maybe(rng, id)),
        };
        lines += &format!("\npartition t{} {partition} {place}{}", partition / 3, maybe(rng, stop));
    }
    lines
}

#[test]
fn random_checkpoints_round_trip() {
    for seed in 0..2_000 {
        let lines = random_lines(&mut Rng::with_seed(seed));
        assert_eq!(open(&lines).unwrap().to_bytes(), sealed(&lines).as_bytes(), "seed {seed}");
    }
}

fn mutated(rng: &mut Rng, text: &str) -> Vec<u8> {
    let mut bytes = text.as_bytes().to_vec();
    for _ in 0..rng.u8(1..4) {
        let at = rng.usize(..bytes.len());
        match rng.u8(..3) {
            0 => bytes[at] ^= 1 << rng.u8(..8),
            1 => bytes.insert(at, rng.choice(*b" \n-+09/x\0").unwrap()),
            _ => drop(bytes.remove(at)),
        }
    }
    bytes
}

#[test]
fn damage_is_refused_or_changes_nothing() {
    let original = version_1();
    for seed in 0..10_000 {
        match Checkpoint::from_bytes(&mutated(&mut Rng::with_seed(seed), VERSION_1)) {
            Ok(checkpoint) => assert_eq!(checkpoint, original, "seed {seed}"),
            refused => assert_refused(refused, "the checkpoint is"),
        }
    }
}

#[test]
fn damage_under_a_correct_checksum_never_panics() {
    for seed in 0..10_000 {
        let rng = &mut Rng::with_seed(seed);
        let lines = random_lines(rng);
        if let Ok(checkpoint) = open(&String::from_utf8_lossy(&mutated(rng, &lines))) {
            assert_eq!(Checkpoint::from_bytes(&checkpoint.to_bytes()).unwrap(), checkpoint);
        }
    }
}

#[test]
fn every_cut_is_refused() {
    for length in 0..VERSION_1.trim_end().len() {
        let cause = match length {
            0 => "is empty",
            1..21 => "does not begin",
            _ => "cut off",
        };
        assert_refused(Checkpoint::from_bytes(&VERSION_1.as_bytes()[..length]), cause);
    }
}

#[test]
fn refusals_name_their_cause() {
    let read = |text: &str| Checkpoint::from_bytes(text.as_bytes());
    assert_refused(read("gracchus-checkpoint 3\nanything"), "version 3, from a newer release");
    assert_refused(read(&VERSION_1.replace("42", "43")), "checksum does not match");
    assert_refused(read(&VERSION_1.repeat(2)), "checksum does not match");
    assert_refused(Checkpoint::from_bytes(&vec![0; (64 << 20) + 1]), "limit of 64 MiB");
    assert_refused(open("shard 0/1"), "no sequence");
    assert_refused(open("sequence 1"), "no shard");
    for (lines, cause) in [
        ("shard 3/3", "invalid shard"),
        ("shard 0/0", "invalid shard"),
        ("partition a 0 offset -1", "negative"),
        ("partition a -1 offset 1", "negative"),
        ("partition a 0 latest stop -1", "negative"),
        ("partition a 2147483648 latest", "invalid number"),
        ("partition a/b 0 latest", "invalid topic name"),
        ("partition a 0 offset 1 topic-id 7", "invalid topic id"),
        ("partition a 0 latest epoch 1", "unexpected word"),
        ("partition a 0 latest\npartition a 0 earliest", "repeated"),
        ("stop latest\nstop-offset a 0 1", "without \"stop offsets\""),
        ("colour blue", "unknown keyword"),
    ] {
        assert_refused(open(lines), cause);
    }
}

#[cfg(feature = "serde")]
#[test]
fn serde_carries_the_same_checked_text() {
    let json = serde_json::to_string(&version_1()).unwrap();
    assert_eq!(serde_json::from_str::<String>(&json).unwrap(), VERSION_1);
    assert_eq!(serde_json::from_str::<Checkpoint>(&json).unwrap(), version_1());
    let error = serde_json::from_str::<Checkpoint>(&json.replace("42", "43")).unwrap_err();
    assert!(error.to_string().contains("checksum"), "{error}");
}
