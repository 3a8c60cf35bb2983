//! Reads the list of acknowledged records in a commit's metadata, with none of the client's code.

use std::ops::Range;

/// The offsets that a commit of `offset` lists, each with the leader epoch of their records. The
/// checksum is not looked at, so a list that a client would refuse counts too.
pub fn listed(offset: i64, metadata: &str) -> Vec<(Range<i64>, i32)> {
    let Some(list) = metadata.strip_prefix("gracchus-acks-1:") else {
        assert_eq!(metadata, "", "a commit has metadata that nobody gave it");
        return Vec::new();
    };
    let (mut runs, mut end, mut epoch) = (Vec::new(), offset, -1);
    for item in list.split([':', ',']).skip(1) {
        if let Some(number) = item.strip_prefix('e') {
            epoch = number.parse().unwrap();
            continue;
        }
        let (gap, length) = item.split_once('+').unwrap_or(("1", item));
        let start = end + gap.parse::<i64>().unwrap();
        end = start + length.parse::<i64>().unwrap();
        runs.push((start..end, epoch));
    }
    runs
}
