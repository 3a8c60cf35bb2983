//! Partitions as plain numbers, and how to deal them out.

/// Each partition of a topic, with its claimant's place among the topic's subscribers.
pub(super) type Claimants = Vec<Option<u32>>;

/// A topic's index and a partition's number.
pub(super) type Slot = (u32, u32);

/// Deals in turns, topic by topic, so that a busy topic does not land on one member. Each share is
/// an index into `hands` and a count, and those that stay unfilled are left in `shares`.
pub(super) fn deal_in_turns(
    mut slots: Vec<Slot>,
    shares: &mut Vec<(usize, usize)>,
    hands: &mut [Vec<Slot>],
) {
    slots.sort_unstable();
    let mut slots = slots.into_iter();
    loop {
        shares.retain(|&(_, count)| count > 0);
        if shares.is_empty() || slots.len() == 0 {
            return;
        }
        for ((hand, count), slot) in shares.iter_mut().zip(&mut slots) {
            *count -= 1;
            hands[*hand].push(slot);
        }
    }
}
