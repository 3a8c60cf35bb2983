//! The text by which a commit lists the records beyond its offset that are acknowledged already.
//!
//! It is the commit's metadata, such as `gracchus-acks-1:5a3c09e1:e4,7,2+30`. After the checksum come
//! items, counted from the committed offset. `e4` says that the records after it are of leader
//! epoch 4. `2+30` is two offsets that are not acknowledged and then thirty that are, and `7` is
//! short for `1+7`.
//!
//! Tools copy metadata to other offsets, topics and clusters, where the list would skip records that
//! nobody has seen. So the checksum also covers the offset and the topic's id.

use std::ops::Range;

const PREFIX: &str = "gracchus-acks-1:";
/// A broker's default for `offset.metadata.max.bytes`.
pub const MAX_LEN: usize = 4096;
const HEADER_LEN: usize = PREFIX.len() + "00000000:".len();

/// Acknowledged offsets. A truncation can put other records there, but not with the same epoch.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Run {
    pub offsets: Range<i64>,
    pub epoch: Option<i32>,
}

/// The commit that a list belongs to.
#[derive(Debug, Clone, Copy)]
pub struct Anchor {
    pub offset: i64,
    /// Zero if the broker has no topic ids.
    pub topic_id: u128,
}

pub fn is_list(metadata: &str) -> bool {
    metadata.starts_with(PREFIX)
}

/// `runs` must rise. Those that do not fit are left out from the end, so the records that repeat
/// do so in order. It is empty if there is nothing to list.
pub fn write(runs: impl IntoIterator<Item = Run>, anchor: Anchor, max_len: usize) -> String {
    let (mut items, mut end, mut epoch) = (String::new(), anchor.offset, None);
    for run in runs {
        let start = run.offsets.start.max(end);
        if start >= run.offsets.end {
            continue;
        }
        let new_epoch = (run.epoch != epoch).then(|| format!("e{},", run.epoch.unwrap_or(-1)));
        let gap = (start - end != 1).then(|| format!("{}+", start - end));
        let (new_epoch, gap) = (new_epoch.unwrap_or_default(), gap.unwrap_or_default());
        let item = format!("{new_epoch}{gap}{}", run.offsets.end - start);
        if HEADER_LEN + items.len() + item.len() > max_len {
            break;
        }
        items.extend([&item, ","]);
        (end, epoch) = (run.offsets.end, run.epoch);
    }
    match items.strip_suffix(',') {
        Some(items) => format!("{PREFIX}{}:{items}", checksum(items, anchor)),
        None => String::new(),
    }
}

/// Gives `None` for anything but a sound list that was written for this very commit.
pub fn read(metadata: &str, anchor: Anchor) -> Option<Vec<Run>> {
    let (sum, items) = metadata.strip_prefix(PREFIX)?.split_once(':')?;
    (sum == checksum(items, anchor)).then(|| read_items(items, anchor.offset))?
}

pub fn read_items(items: &str, offset: i64) -> Option<Vec<Run>> {
    let (mut runs, mut end, mut epoch) = (Vec::new(), offset, None);
    for item in items.split(',') {
        if let Some(number) = item.strip_prefix('e') {
            epoch = Some(number.parse().ok()?).filter(|epoch| *epoch >= 0);
            continue;
        }
        let (gap, len) = item.split_once('+').unwrap_or(("1", item));
        let start = end.checked_add_unsigned(gap.parse().ok()?)?;
        end = start.checked_add_unsigned(len.parse().ok()?)?;
        runs.push(Run { offsets: start..end, epoch });
    }
    Some(runs)
}

fn checksum(items: &str, Anchor { offset, topic_id }: Anchor) -> String {
    let parts = [&offset.to_be_bytes()[..], &topic_id.to_be_bytes(), items.as_bytes()];
    format!("{:08x}", parts.into_iter().fold(0, crc32c::crc32c_append))
}

#[cfg(test)]
mod tests {
    use super::*;

    const ANCHOR: Anchor = Anchor { offset: 100, topic_id: 7 };

    fn run(offsets: Range<i64>, epoch: i32) -> Run {
        Run { offsets, epoch: Some(epoch).filter(|epoch| *epoch >= 0) }
    }

    #[test]
    fn a_list_keeps_the_form_that_other_releases_read() {
        let runs = vec![run(101..108, 4), run(110..140, 4), run(140..141, -1)];
        let text = write(runs.clone(), ANCHOR, MAX_LEN);
        assert_eq!(text, "gracchus-acks-1:8bd5147d:e4,7,2+30,e-1,0+1");
        assert_eq!(read(&text, ANCHOR), Some(runs));
    }

    #[test]
    fn a_list_means_nothing_at_another_offset_or_topic_or_when_it_is_damaged() {
        let text = write([run(101..108, 4)], ANCHOR, MAX_LEN);
        assert_eq!(read(&text, Anchor { offset: 101, ..ANCHOR }), None);
        assert_eq!(read(&text, Anchor { topic_id: 8, ..ANCHOR }), None);
        assert_eq!(read(&format!("{text}0"), ANCHOR), None);
        assert_eq!(read_items("9223372036854775807+1", 1), None);
    }

    #[test]
    fn a_list_that_is_too_long_keeps_its_first_runs() {
        let mut random = fastrand::Rng::with_seed(1);
        for max_len in 0..300 {
            let (mut runs, mut end) = (Vec::new(), ANCHOR.offset);
            for _ in 0..100 {
                let start = end + random.i64(0..3);
                end = start + random.i64(1..200);
                runs.push(run(start..end, random.i32(-1..2)));
            }
            let text = write(runs.clone(), ANCHOR, max_len);
            assert!(text.len() <= max_len && max_len - text.len() < HEADER_LEN + 10);
            assert!(runs.starts_with(&read(&text, ANCHOR).unwrap_or_default()));
        }
    }

    #[test]
    fn a_thousand_unfinished_records_among_a_hundred_thousand_fit() {
        let runs = Vec::from_iter((1..=1000).map(|at| run(at * 100 + 1..at * 100 + 100, 12)));
        assert_eq!(read(&write(runs.clone(), ANCHOR, MAX_LEN), ANCHOR), Some(runs));
    }
}
