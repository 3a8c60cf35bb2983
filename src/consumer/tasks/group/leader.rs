//! The work of a classic group's leader: assigning for everyone.

use gracchus_protocol::messages::classic_group::{GivenAssignment, JoinGroupResponse};

use super::context::Context;
use crate::Result;
use crate::assignor::{Assignor, wire};
use crate::consumer::core::Basis;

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
    let metadata = context.fresh_metadata(&topics).await?;
    let basis = Basis::new(topics, metadata, roster.has_racks());
    let assignments = if joined.skip_assignment {
        Vec::new()
    } else {
        roster.assign(assignor, basis.partition_counts(), |topic| basis.racks(topic))?
    };
    let given = |(member_id, assignment)| GivenAssignment { member_id, assignment };
    Ok((assignments.into_iter().map(given).collect(), Some(basis)))
}
