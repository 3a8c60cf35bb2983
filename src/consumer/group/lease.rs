//! Heartbeats as proof of membership.
//!
//! A member that has had no answer for a whole session may have been dropped, so it stops reading
//! by itself rather than overlap with a new owner.

use std::convert::Infallible;
use std::time::Instant;

use gracchus_protocol::messages::classic_group::HeartbeatRequest;
use gracchus_protocol::{ApiKey, ErrorCode, Request};
use tokio::time::{sleep, timeout};

use crate::cluster::Coordinator;
use crate::consumer::state::Shared;
use crate::runtime::now;
use crate::{Error, ErrorKind, Result};

/// The coordinator knew the member when it read a request that was sent at `sent`.
pub(super) fn renew_lease(shared: &Shared, session: u64, sent: Instant) {
    let membership = &mut shared.lock().membership;
    if membership.session == session {
        membership.lease = Some(sent + shared.config.membership.session_timeout());
        if std::mem::take(&mut membership.health).has_failed() {
            shared.review.notify_one();
        }
    }
}

/// Gives up early enough for another coordinator to be found within the session.
pub(super) async fn heartbeat<R: Request>(
    shared: &Shared,
    via: &Coordinator,
    request: &R,
) -> Result<R::Response> {
    let limit = shared.config.membership.session_timeout() / 3;
    let Ok(answer) = timeout(limit, via.call(request)).await else {
        via.disconnect().await;
        let message = format!("group {:?}: no answer to a heartbeat in {limit:?}", via.group);
        return Err(Error::new(ErrorKind::Timeout, message));
    };
    answer
}

/// A cooperative member reads on while its join is held or retried, and so needs heartbeats on a second link.
pub(super) async fn keep_lease(shared: &Shared, session: u64) -> Infallible {
    let mut via = None;
    loop {
        sleep(shared.config.membership.heartbeat_interval()).await;
        let member = {
            let membership = &shared.lock().membership;
            membership.member.clone().filter(|_| membership.joining && !membership.owned.is_empty())
        };
        let Some((member, group)) = member.zip(shared.config.group.clone()) else { continue };
        let via = via.get_or_insert_with(|| Coordinator::new(shared.cluster.clone(), group));
        let (request, sent) =
            (HeartbeatRequest { group: &via.group, member: member.on_the_wire() }, now());
        match heartbeat(shared, via, &request).await {
            // While the group waits for its leader, it knows us under the next generation.
            Ok(None | Some(ErrorCode::RebalanceInProgress | ErrorCode::IllegalGeneration)) => {
                let until = sent + shared.config.membership.session_timeout();
                let membership = &mut shared.lock().membership;
                if membership.session == session {
                    membership.lease = membership.lease.max(Some(until));
                }
            }
            Ok(Some(ErrorCode::UnknownMemberId | ErrorCode::FencedInstanceId)) => {
                shared.update(|state| {
                    if state.membership.member.as_ref() == Some(&member) {
                        state.membership.lease = Some(sent);
                    }
                });
            }
            Ok(Some(code)) => drop(via.refusal(ApiKey::Heartbeat, code)),
            Err(_) => {}
        }
    }
}
