//! Joins and syncs, which a coordinator holds until the other members are ready.
//!
//! That can take minutes, and looks just like a dead connection. So the request is repeated on a
//! new one, where it takes the place of the first.

use std::time::Duration;

use gracchus_protocol::Request;
use tokio::time::timeout;

use super::context::Context;
use crate::runtime::now;
use crate::{Error, ErrorKind, Result};

const MIN_PATIENCE: Duration = Duration::from_secs(1);

pub(super) async fn call_held<R: Request>(
    context: &Context,
    request: &R,
    is_repeatable_in: impl Fn(i16) -> bool,
) -> Result<R::Response> {
    let (via, session) = (&context.coordinator, context.config().session_timeout());
    let (began, limit) = (now(), request.hold_time() + session);
    // A member whose answer was lost is then back before its session ends.
    let mut patience = (session / 2).max(MIN_PATIENCE);
    while let Some(left) = limit.checked_sub(now() - began).filter(|left| !left.is_zero()) {
        // Outside the timeout, so that a coordinator that cannot be reached is reported.
        let version = via.connect_for(request).await?;
        if !version.is_some_and(&is_repeatable_in) {
            return via.call(request).await;
        }
        if let Ok(answer) = timeout(patience.min(left), via.call(request)).await {
            return answer;
        }
        via.disconnect();
        // A broker keeps each abandoned connection until it has been idle for minutes.
        patience = patience.saturating_mul(2);
    }
    let message = format!("group {:?}: no answer to {:?} in {limit:?}", via.id(), R::KEY);
    Err(Error::new(ErrorKind::Timeout, message).after_waiting_since(began))
}
