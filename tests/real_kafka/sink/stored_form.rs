//! The stored form of `Prepared`. `version-1.prepared` never changes: users hold values like it.

use super::*;

const VERSION_1: &str = include_str!("version-1.prepared");

#[test]
fn version_1_opens_and_is_written_the_same() {
    for text in [VERSION_1.to_owned(), format!("\u{feff}{}", VERSION_1.replace('\n', " \r\n"))] {
        let prepared = Prepared::from_bytes(text.as_bytes()).unwrap();
        assert_eq!((prepared.sink_name(), prepared.records()), ("totals", 250));
        assert_eq!(prepared.to_bytes(), VERSION_1.as_bytes());
    }
    assert!(include_str!("../../../docs/checkpoint-format.md").contains(VERSION_1));
}

#[test]
fn anything_else_is_refused() {
    let refused = |outcome, cause| assert_fails(outcome, ErrorKind::BadCheckpoint, cause);
    for length in 0..VERSION_1.trim_end().len() {
        refused(
            Prepared::from_bytes(&VERSION_1.as_bytes()[..length]),
            "the prepared transaction is",
        );
    }
    refused(Prepared::from_bytes(VERSION_1.replace("4711", "4712").as_bytes()), "checksum");
    refused(Prepared::from_bytes(b"gracchus-prepared 2\n"), "from a newer release");

    let body = VERSION_1.lines().skip(1).take(3).collect::<Vec<_>>().join("\n");
    assert_eq!(sealed(&body).unwrap().records(), 250);
    for (old, new) in [
        ("transaction 1", "transaction 3"),
        ("4711", "-1"),
        ("epoch 12", "epoch 32768"),
        ("protocol 2", "protocol 3"),
        ("records", "recs"),
        (" timeout 900000", ""),
        ("900000", "900000 more"),
        ("totals", "zwölf"),
    ] {
        refused(sealed(&body.replace(old, new)), "is invalid");
    }
}
