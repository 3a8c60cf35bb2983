//! How a test watches and disturbs groups.

use tokio::time::Instant;

use super::{Group, GroupMember};
use crate::Cluster;
use crate::state::State;

/// The members of groups.
impl Cluster {
    /// The members of a group, sorted by id; none if there is no such group.
    pub fn members(&self, group: &str) -> Vec<GroupMember> {
        let state = &mut *self.shared.state();
        match state.groups.get(group, Instant::now()) {
            None => Vec::new(),
            Some(Group { share: Some(group), .. }) => {
                group.description(&state.topics).members.into_iter().map(|it| it.member).collect()
            }
            Some(group) if group.consumer.is_empty() => group.classic.describe(),
            Some(group) => group.consumer.describe(&state.topics),
        }
    }

    /// Removes a member as if its session had expired. Does nothing if it is gone already.
    pub fn expel_member(&self, group: &str, member_id: &str) {
        let now = Instant::now();
        self.shared.change(|state| {
            if let Some(group) = state.groups.get(group, now) {
                group.classic.remove(member_id, now);
                group.consumer.remove(member_id);
                group.share.iter_mut().for_each(|share| share.remove(member_id));
            }
        });
    }

    /// For changes that may give groups another coordinator.
    pub(crate) fn change_coordinators<T>(&self, change: impl FnOnce(&mut State) -> T) -> T {
        self.shared.change(|state| {
            let result = change(state);
            state.rehost_groups(Instant::now());
            result
        })
    }
}
