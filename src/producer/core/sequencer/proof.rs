//! What the confirmation of a later batch proves about an earlier one.

use gracchus_protocol::records::Numbering;

use crate::producer::completion::{Placement, Timestamps};

/// Sequence numbers wrap from `i32::MAX` to 0.
pub fn after(numbering: Numbering, records: i32) -> Numbering {
    Numbering { sequence: numbering.sequence.wrapping_add(records) & i32::MAX, ..numbering }
}

fn records_between(first: Numbering, later: Numbering) -> i64 {
    (later.sequence.wrapping_sub(first.sequence) & i32::MAX).into()
}

/// The number and the offset that follow a confirmed batch.
#[derive(Debug, Clone, Copy)]
pub struct LogMark {
    numbering: Numbering,
    offset: i64,
}

impl LogMark {
    pub fn after(numbering: Numbering, records: i32, at: Placement) -> Option<Self> {
        let offset = at.base_offset?.checked_add(records.into())?;
        Some(Self { numbering: after(numbering, records), offset })
    }
}

/// Where the batch numbered `earlier` is, given that a later one is confirmed.
///
/// A leader that had forgotten the producer would have taken the later batch without it. So this
/// is `None` unless the log has room for all records since `last_confirmed`. If it has room for no
/// others, their offsets are known too.
pub fn of(
    earlier: Numbering,
    (later, at): (Numbering, Placement),
    last_confirmed: Option<LogMark>,
) -> Option<Placement> {
    let timestamps = match at.timestamps {
        Timestamps::Created => Timestamps::Created,
        Timestamps::Appended(_) => Timestamps::Appended(None),
    };
    let Some(later_offset) = at.base_offset else {
        return Some(Placement { base_offset: None, timestamps });
    };
    let is_of_epoch = |mark: &LogMark| {
        (mark.numbering.producer_id, mark.numbering.epoch) == (later.producer_id, later.epoch)
    };
    let mark =
        last_confirmed.filter(is_of_epoch).unwrap_or(LogMark { numbering: earlier, offset: 0 });
    let of_others =
        (later_offset - mark.offset).checked_sub(records_between(mark.numbering, later))?;
    let base_offset = (of_others == 0).then(|| later_offset - records_between(earlier, later));
    (of_others >= 0).then_some(Placement { base_offset, timestamps })
}
