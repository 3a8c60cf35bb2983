//! Heartbeats as proof of membership.
//!
//! A member that has had no answer for a whole session may have been dropped, so it stops reading
//! by itself rather than overlap with a new owner.

use std::convert::Infallible;

use gracchus_protocol::messages::classic_group::HeartbeatRequest;
use gracchus_protocol::{ApiKey, ErrorCode, Request};
use tokio::time::{sleep, timeout};

use crate::cluster::Coordinator;
use crate::consumer::shared::Shared;
use crate::runtime::now;
use crate::{Error, ErrorKind, Result};

/// Gives up early enough for another coordinator to be found within the session.
pub(super) async fn heartbeat<R: Request>(
    shared: &Shared,
    via: &Coordinator,
    request: &R,
) -> Result<R::Response> {
    let limit = shared.config.membership.session_timeout() / 3;
    let Ok(answer) = timeout(limit, via.call(request)).await else {
        via.disconnect();
        let message = format!("group {:?}: no answer to a heartbeat in {limit:?}", via.id());
        return Err(Error::new(ErrorKind::Timeout, message));
    };
    answer
}

/// A cooperative member reads on while its join is held or retried. The join blocks its
/// connection, so the heartbeats go over a second one.
pub(super) async fn keep_lease(shared: &Shared) -> Infallible {
    let mut via = None;
    loop {
        sleep(shared.config.membership.heartbeat_interval()).await;
        let member = shared.lock().member_while_joining();
        let Some((member, group)) = member.zip(shared.config.group.clone()) else { continue };
        let via = via.get_or_insert_with(|| Coordinator::of_member(&shared.cluster.router, group));
        let (request, sent) = (HeartbeatRequest::of(via.id(), member.on_the_wire()), now());
        match heartbeat(shared, via, &request).await.map(|response| response.error) {
            // While the group waits for its leader, it knows us under the next generation.
            Ok(None | Some(ErrorCode::RebalanceInProgress | ErrorCode::IllegalGeneration)) => {
                shared.lock().renew_lease_during_join(sent);
            }
            Ok(Some(ErrorCode::UnknownMemberId | ErrorCode::FencedInstanceId)) => {
                shared.lock().end_lease(&member, sent);
            }
            Ok(Some(code)) => drop(via.refusal(ApiKey::Heartbeat, code)),
            Err(_) => {}
        }
    }
}
