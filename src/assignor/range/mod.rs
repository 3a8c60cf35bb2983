//! The `range` assignor.

mod racks;

use super::{Assignment, Assignor, Group};

/// `range`: cuts each topic into consecutive runs, and the first members get the longer ones.
///
/// Topics with equal partition counts and subscribers are cut alike, which suits joins by key.
///
/// If members have racks, each first takes partitions that have a replica in its rack (KIP-881).
/// Shares stay as even and topics stay cut alike, but a share need no longer be one run. The result
/// is always that of Java's `RangeAssignor`.
///
/// ```
/// use gracchus::assignor::{Assignor, Group, Member, Range};
///
/// let group = Group::new([("t", 3)], [Member::new("a", ["t"]), Member::new("b", ["t"])]);
/// assert_eq!(Range.assign(&group).partitions("a"), [("t", 0).into(), ("t", 1).into()]);
/// ```
#[derive(Debug, Clone, Copy, Default)]
pub struct Range;

impl Assignor for Range {
    fn name(&self) -> &str {
        "range"
    }

    fn assign(&self, group: &Group) -> Assignment {
        let topics = group.wanted_topics();
        if group.has_racks() && topics.iter().any(|topic| racks::make_a_difference(group, topic)) {
            return racks::assign(group, &topics);
        }
        let mut lists = vec![Vec::new(); group.members().len()];
        for topic in topics {
            let each = topic.count / topic.subscribers.len();
            let extras = topic.count % topic.subscribers.len();
            let start = |place: usize| place * each + place.min(extras);
            for (place, &member) in topic.subscribers.iter().enumerate() {
                let run = start(place)..start(place + 1);
                lists[member].extend(run.map(|number| topic.partition(number)));
            }
        }
        Assignment::from_lists(group, lists)
    }
}
