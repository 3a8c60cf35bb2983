//! Ranges of offsets. A broker chooses how long they are, so nothing here costs more for a long one.

use std::ops::Range;

use gracchus_protocol::TopicId;

pub type Offsets = Range<i64>;

/// A share group names a topic by its id alone, so nothing reaches another incarnation of it.
pub type PartitionId = (TopicId, i32);

#[inline]
pub fn count(offsets: &Offsets) -> u64 {
    offsets.end.abs_diff(offsets.start)
}

pub fn overlap(a: &Offsets, b: &Offsets) -> bool {
    a.start < b.end && b.start < a.end
}

/// Appends `next`, as a part of the last range if it follows that.
#[inline]
pub fn append(ranges: &mut Vec<Offsets>, next: Offsets) {
    match ranges.last_mut() {
        Some(last) if last.end == next.start => last.end = next.end,
        _ => ranges.push(next),
    }
}

/// What is left of `whole` without `parts`. Both ascend, and no range in either overlaps another.
pub fn without(whole: &[Offsets], parts: &[Offsets]) -> Vec<Offsets> {
    let (mut left, mut parts) = (Vec::new(), parts.iter().peekable());
    for range in whole {
        let mut start = range.start;
        while start < range.end {
            while parts.next_if(|part| part.end <= start).is_some() {}
            let part = parts.peek().map_or(range.end..range.end, |part| (*part).clone());
            if start < part.start {
                left.push(start..part.start.min(range.end));
            }
            start = part.end;
        }
    }
    left
}

#[cfg(test)]
mod tests {
    use super::*;

    fn ranges(offsets: impl Iterator<Item = i64>) -> Vec<Offsets> {
        let mut ranges = Vec::new();
        offsets.for_each(|offset| append(&mut ranges, offset..offset + 1));
        ranges
    }

    #[test]
    fn subtracting_ranges_is_subtracting_their_offsets() {
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..500 {
            let (whole, parts) = (rng.u32(..), rng.u32(..));
            let of = |bits: u32| ranges((0..32).filter(move |bit| bits >> bit & 1 == 1));
            assert_eq!(without(&of(whole), &of(parts)), of(whole & !parts));
        }
    }
}
