//! How a classic group shares out partitions.
//!
//! Each member offers some assignors, the coordinator picks one that all have offered, and one
//! member, the leader, runs it for everyone. The four here have the names and wire formats of
//! Java's, so a group can mix both clients.
//!
//! | Assignor | Balances | Heeds racks | Keeps partitions in place | Members read while rebalancing |
//! |---|---|---|---|---|
//! | [`Range`] | each topic | yes | no | no |
//! | [`RoundRobin`] | all topics, if subscriptions are equal | no | no | no |
//! | [`Sticky`] | all topics | yes | yes | no |
//! | [`CooperativeSticky`] | all topics | yes | yes | yes |
//!
//! Implement [`Assignor`] for a rule of your own, and test it on a [`Group`] made by hand:
//!
//! ```
//! use gracchus::assignor::{Assignment, Assignor, Group, Member};
//!
//! /// One member reads all of a topic, and the others stand by.
//! struct Failover;
//!
//! impl Assignor for Failover {
//!     fn name(&self) -> &str {
//!         "failover"
//!     }
//!
//!     fn assign(&self, group: &Group) -> Assignment {
//!         let mut assignment = Assignment::new();
//!         for (topic, count) in group.partition_counts() {
//!             if let Some(member) = group.members().iter().find(|m| m.subscribes_to(topic)) {
//!                 assignment.give(member.id(), (0..count).map(|partition| (topic, partition)));
//!             }
//!         }
//!         assignment
//!     }
//! }
//!
//! let members = [Member::new("a", ["orders"]), Member::new("b", ["orders"])];
//! let assignment = Failover.assign(&Group::new([("orders", 3)], members));
//! assert_eq!(assignment.partitions("a").len(), 3);
//! assert!(assignment.partitions("b").is_empty());
//! ```

mod assignment;
mod group;
mod member;
mod range;
mod round_robin;
mod standing;
mod sticky;
#[cfg(test)]
mod tests;
pub(crate) mod wire;

pub use assignment::Assignment;
pub use group::Group;
pub(crate) use group::Racks;
pub use member::Member;
pub use range::Range;
pub use round_robin::RoundRobin;
pub use standing::Standing;
pub use sticky::{CooperativeSticky, Sticky};

/// A rule for sharing out partitions. The [module](self) has an example.
///
/// Its methods run on the client's runtime, so they should not block.
pub trait Assignor: Send + Sync + 'static {
    /// The name by which members agree on this assignor.
    fn name(&self) -> &str;

    /// Whether members may keep their partitions while the group rebalances (KIP-429).
    ///
    /// [`assign`](Self::assign) still says where partitions should end up. The client holds back
    /// each that another member owns, and assigns again once that member has let go. The second
    /// result must leave owned partitions in place, or the group never settles.
    fn is_cooperative(&self) -> bool {
        false
    }

    /// Bytes for the leader, which finds them in [`Member::user_data`]. Called at every join.
    fn user_data(&self, _standing: &Standing) -> Option<Vec<u8>> {
        None
    }

    /// Shares out the partitions. Called on the leader only.
    ///
    /// A partition may be left out. The rebalance fails with an error if one is given twice, does
    /// not exist, or goes to a member that is unknown or does not subscribe to its topic.
    fn assign(&self, group: &Group) -> Assignment;
}
