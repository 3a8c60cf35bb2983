//! The `roundrobin` assignor.

use super::{Assignment, Assignor, Group};

/// `roundrobin`: deals out all partitions in turn, passing over members that do not subscribe.
///
/// ```
/// use gracchus::assignor::{Assignor, Group, Member, RoundRobin};
///
/// let group = Group::new([("t", 3)], [Member::new("a", ["t"]), Member::new("b", ["t"])]);
/// assert_eq!(RoundRobin.assign(&group).partitions("a"), [("t", 0).into(), ("t", 2).into()]);
/// ```
#[derive(Debug, Clone, Copy, Default)]
pub struct RoundRobin;

impl Assignor for RoundRobin {
    fn name(&self) -> &str {
        "roundrobin"
    }

    fn assign(&self, group: &Group) -> Assignment {
        let mut lists = vec![Vec::new(); group.members().len()];
        let mut next_in_turn = 0;
        for topic in group.wanted_topics() {
            let first = topic.subscribers.partition_point(|&member| member < next_in_turn);
            let turns = topic.subscribers.iter().cycle().skip(first);
            for (number, &member) in (0..topic.count).zip(turns) {
                lists[member].push(topic.partition(number));
                next_in_turn = member + 1;
            }
        }
        Assignment::from_lists(group, lists)
    }
}
