//! The work of a classic group's leader: assigning for everyone.

use std::collections::BTreeMap;
use std::sync::Arc;

use gracchus_protocol::messages::classic_group::{GivenAssignment, JoinGroupResponse};

use super::context::Context;
use crate::Result;
use crate::assignor::{Assignor, wire};
use crate::cluster::{Metadata, Topics};

/// The metadata that an assignment was made from. Only the leader can notice that it has changed.
pub(super) struct Basis {
    /// The topics of all members.
    pub topics: Topics,
    partition_counts: BTreeMap<Arc<str>, i32>,
}

impl Basis {
    pub fn is_outdated(&self, metadata: &Metadata) -> bool {
        partition_counts(&self.topics, metadata) != self.partition_counts
    }
}

fn partition_counts(topics: &Topics, metadata: &Metadata) -> BTreeMap<Arc<str>, i32> {
    let existing = metadata.existing_topics().filter(|(name, _)| topics.contains(*name));
    existing.map(|(name, topic)| (name.clone(), topic.partitions.len() as i32)).collect()
}

/// Gives each member's assignment. A member whose subscription does not parse gets nothing and is
/// reported, so that it cannot stop the group.
pub(super) async fn assign(
    context: &mut Context,
    assignor: &dyn Assignor,
    joined: &JoinGroupResponse,
) -> Result<(Vec<GivenAssignment>, Option<Basis>)> {
    let (roster, malformed) = wire::Roster::read(&joined.members);
    for error in malformed {
        tracing::warn!("{error}");
        context.shared.lock().raise_group_error(None, error);
    }
    let topics = roster.topics();
    let partition_counts = partition_counts(&topics, &*context.fresh_metadata(&topics).await?);
    let assignments = if joined.skip_assignment {
        Vec::new()
    } else {
        roster.assign(assignor, &partition_counts)?
    };
    let given = |(member_id, assignment)| GivenAssignment { member_id, assignment };
    Ok((assignments.into_iter().map(given).collect(), Some(Basis { topics, partition_counts })))
}
