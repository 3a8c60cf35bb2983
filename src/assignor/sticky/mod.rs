//! The `sticky` and `cooperative-sticky` assignors, which differ in how members state claims.

mod flow;
mod place;
mod racks;
mod shares;
mod slots;

use std::borrow::Cow;

use gracchus_protocol::member::{CooperativeStickyData, StickyData};

use self::place::{Claim, place};
use super::wire::{by_topic, possible_partitions};
use super::{Assignment, Assignor, Group, Member, Standing};

/// `sticky`: as balanced as the subscriptions allow, with the fewest moves that achieve it.
///
/// If members have racks, balance still comes first. Then as many partitions as possible go to a
/// member that has a replica in its rack (KIP-881), even if they must move for that.
///
/// Members give up all partitions for each rebalance, and mostly get the same ones back. Prefer
/// [`CooperativeSticky`], unless the group already uses this one.
///
/// ```
/// use gracchus::assignor::{Assignor, Group, Member, Sticky};
///
/// let members = [Member::new("a", ["t", "u"]), Member::new("b", ["t"])];
/// let assignment = Sticky.assign(&Group::new([("t", 2), ("u", 2)], members));
/// assert_eq!(assignment.partitions("b"), [("t", 0).into(), ("t", 1).into()]);
/// ```
#[derive(Debug, Clone, Copy, Default)]
pub struct Sticky;

impl Assignor for Sticky {
    fn name(&self) -> &str {
        "sticky"
    }

    fn user_data(&self, standing: &Standing) -> Option<Vec<u8>> {
        let generation = Some(standing.generation()?);
        StickyData { last_assigned: by_topic(standing.last_assigned()), generation }.encode().ok()
    }

    fn assign(&self, group: &Group) -> Assignment {
        place(group, |member| {
            let data = member.user_data.as_ref().and_then(|data| StickyData::decode(data).ok());
            let StickyData { last_assigned, generation } = data.unwrap_or_default();
            Claim { partitions: possible_partitions(last_assigned).collect(), generation }
        })
    }
}

/// `cooperative-sticky`: places partitions as [`Sticky`] does, while members go on reading those
/// that do not move.
///
/// ```
/// use gracchus::assignor::{Assignor, CooperativeSticky, Group, Member};
///
/// let members = [Member::new("a", ["t"]), Member::new("b", ["t"]).with_owned([("t", 0)])];
/// let assignment = CooperativeSticky.assign(&Group::new([("t", 2)], members));
/// assert_eq!(assignment.partitions("b"), [("t", 0).into()]);
/// ```
#[derive(Debug, Clone, Copy, Default)]
pub struct CooperativeSticky;

impl Assignor for CooperativeSticky {
    fn name(&self) -> &str {
        "cooperative-sticky"
    }

    fn is_cooperative(&self) -> bool {
        true
    }

    fn user_data(&self, standing: &Standing) -> Option<Vec<u8>> {
        Some(CooperativeStickyData { generation: standing.generation() }.encode())
    }

    fn assign(&self, group: &Group) -> Assignment {
        place(group, |member| Claim {
            partitions: Cow::Borrowed(member.owned()),
            generation: member.generation().or_else(|| generation_in_user_data(member)),
        })
    }
}

fn generation_in_user_data(member: &Member) -> Option<i32> {
    CooperativeStickyData::decode(member.user_data.as_ref()?).ok()?.generation
}
