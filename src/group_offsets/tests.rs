use super::*;

const KEY: &[u8] = b"\0\x01\0\x04shop\0\x06orders\0\0\0\x07";

fn value(version: u8) -> Vec<u8> {
    let (offset, at, expiry) = (42i64.to_be_bytes(), 1000i64.to_be_bytes(), 2000i64.to_be_bytes());
    let rest: &[&[u8]] = match version {
        1 => &[b"\0\x02hi", &at, &expiry],
        3 => &[b"\0\0\0\x05\0\x02hi", &at],
        // With one tagged field, the topic's id.
        4 => &[b"\0\0\0\x05\x03hi", &at, b"\x01\0\x10", &[9; 16]],
        _ => &[b"\0\x02hi", &at],
    };
    [&[0, version][..], &offset, &rest.concat()].concat()
}

#[test]
fn every_version_decodes() {
    for (key_version, version) in (0..=1).flat_map(|key| (0..=4).map(move |value| (key, value))) {
        let key = [&[0, key_version], &KEY[2..]].concat();
        let epoch = (version >= 3).then_some(5);
        let expected = OffsetCommit {
            group: "shop".into(),
            partition: ("orders", 7).into(),
            committed: CommittedOffset::new(42).with_metadata("hi").with_leader_epoch(epoch),
            timestamp: 1000,
            expire_timestamp: (version == 1).then_some(2000),
        };
        assert_eq!(decode(Some(&key), Some(&value(version))).unwrap(), Entry::Commit(expected));
    }
}

#[test]
fn tombstones_and_other_records_are_told_apart() {
    let tombstone = OffsetTombstone { group: "shop".into(), partition: ("orders", 7).into() };
    assert_eq!(decode(Some(KEY), None).unwrap(), Entry::Tombstone(tombstone));
    assert_eq!(decode(Some(b"\0\x02\0\x04shop"), None).unwrap(), Entry::Other { record_type: 2 });
}

#[test]
fn malformed_and_newer_records_are_errors() {
    let kind = |key: &[u8], value: &[u8]| decode(Some(key), Some(value)).unwrap_err().kind();
    for value in (0..=4).map(value) {
        (0..KEY.len()).for_each(|cut| assert_eq!(kind(&KEY[..cut], &value), ErrorKind::Protocol));
        (0..value.len()).for_each(|cut| assert_eq!(kind(KEY, &value[..cut]), ErrorKind::Protocol));
        assert_eq!(kind(KEY, &[&value[..], &[0]].concat()), ErrorKind::Protocol);
    }
    assert_eq!(kind(b"\xff\xff", b""), ErrorKind::Protocol);
    assert_eq!(kind(KEY, &value(5)), ErrorKind::Unsupported);
    assert!(decode(None, None).is_err());
}

#[test]
fn groups_are_placed_by_their_java_hash() {
    // The hashes are 97, -685785664, i32::MIN and, from two UTF-16 units, 1772899.
    for (group, partition) in [("a", 47), ("zzzzzz", 14), ("polygenelubricants", 0), ("😀", 49)] {
        assert_eq!(partition_for(group, 50).unwrap(), partition, "{group}");
    }
    assert_eq!(partition_for("a", 0).unwrap_err().kind(), ErrorKind::Usage);
}
