//! Version 2, which adds event time.

use super::*;

const VERSION_2: &str = include_str!("version-2.checkpoint");

fn open_2(lines: &str) -> Result<Checkpoint> {
    let body = format!("gracchus-checkpoint 2\nsequence 1\n{lines}\n");
    let text = format!("{body}crc32c {:08x}\n", crc32c::crc32c(body.as_bytes()));
    Checkpoint::from_bytes(text.as_bytes())
}

#[test]
fn version_2_opens_and_is_written_the_same() {
    for text in [VERSION_2.to_owned(), format!("\u{feff}{}", VERSION_2.replace('\n', " \r\n"))] {
        let checkpoint = Checkpoint::from_bytes(text.as_bytes()).unwrap();
        assert_eq!(checkpoint.watermark(), Some(1_699_999_994_999));
        assert_eq!(checkpoint.to_bytes(), VERSION_2.as_bytes());
    }
    assert!(include_str!("../../../docs/checkpoint-format.md").contains(VERSION_2));
}

#[test]
fn only_a_checkpoint_with_event_time_is_of_version_2() {
    for (lines, version) in [("", b'1'), ("\nwatermark 5", b'2'), (" event-time 5", b'2')] {
        let lines = format!("shard 0/1\npartition a 0 offset 1{lines}");
        assert_eq!(open_2(&lines).unwrap().to_bytes()[20], version);
        assert_eq!(open(&format!("sequence 1\n{lines}")).is_ok(), version == b'1');
    }
}

#[test]
fn bad_times_are_refused() {
    for (lines, cause) in [
        ("watermark 9223372036854775807", "invalid watermark"),
        ("watermark -9223372036854775808", "invalid watermark"),
        ("watermark +1", "invalid number"),
        ("watermark 1\nwatermark 1", "repeated"),
        ("partition a 0 offset 1 event-time", "too few words"),
        ("partition a 0 offset 1 event-time 1 stop 2", "unexpected word"),
    ] {
        assert_refused(open_2(lines), cause);
    }
}

#[test]
fn a_shard_without_a_watermark_holds_the_merged_one_back_unless_it_has_no_partitions() {
    let first = open_2("shard 0/2\nwatermark 7\npartition a 0 offset 1 event-time 9").unwrap();
    for (rest, merged) in [("", Some(7)), ("pending a", None), ("partition a 1 offset 0", None)] {
        let second = open_2(format!("shard 1/2\n{rest}").trim_end()).unwrap();
        for shards in [[first.clone(), second.clone()], [second, first.clone()]] {
            assert_eq!(Checkpoint::merge(shards).unwrap().watermark(), merged, "{rest}");
        }
    }
}
