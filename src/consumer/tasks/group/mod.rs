//! The task that is a group member for as long as the consumer is subscribed.
//!
//! `classic` and `kip848` each speak one group protocol. This file runs one of them, and breaks it
//! off when the state says that the member must leave or may no longer trust its assignment.

mod classic;
mod context;
mod held;
mod kip848;
mod leader;
mod lease;

use std::sync::Arc;

use classic::Classic;
use context::Context;
use kip848::Kip848;
use tokio::time::timeout;

use crate::Error;
use crate::consumer::config::GroupProtocol;
use crate::consumer::core::{Interruption, State};
use crate::consumer::shared::Shared;
use crate::runtime::{now, sleep_until};

enum Member {
    Classic(Classic),
    Kip848(Kip848),
}

pub async fn run(shared: Arc<Shared>, group: Arc<str>) {
    while let Ok(subscription) = shared.wait_for(State::begin_membership).await {
        be_member(Context::new(shared.clone(), group.clone(), subscription)).await;
        shared.lock().end_membership();
    }
}

async fn be_member(mut context: Context) {
    let shared = context.shared.clone();
    let config = &shared.config.membership;
    let is_dynamic = config.instance_id.is_none();
    let mut member = match config.protocol {
        GroupProtocol::Classic => Member::Classic(Classic::new(config)),
        GroupProtocol::Consumer => Member::Kip848(Kip848::new(&context)),
    };
    loop {
        let outcome = tokio::select! {
            biased;
            interruption = wait_for_interruption(&shared) => Ok(interruption),
            expulsion = member.take_part(&mut context) => Err(expulsion),
        };
        context.coordinator.disconnect();
        match outcome {
            Ok(Interruption::LeaseExpired) => {}
            Ok(Interruption::Leave) => {
                let _ = shared.wait_for(|state| state.may_leave().then_some(())).await;
                return member.leave(&context, config.leaves_on_close()).await;
            }
            Ok(Interruption::NotPolled) => {
                let last = shared.lock().become_stale(now());
                let _ = timeout(config.session_timeout() / 3, shared.wait_for_commits(last)).await;
                shared.lock().lose_unpolled();
                member.leave(&context, is_dynamic).await;
                if !shared.wait_for(State::revive_member).await.unwrap_or(false) {
                    return;
                }
            }
            Err(expulsion) => {
                shared.lock().expel(expulsion);
                return member.leave(&context, is_dynamic).await;
            }
        }
    }
}

async fn wait_for_interruption(shared: &Shared) -> Interruption {
    loop {
        let changed = shared.wakeups.watchers.notified();
        let checked = shared.lock().check_membership(now());
        match checked {
            Ok(next_check) => tokio::select! {
                biased;
                () = changed => {}
                () = sleep_until(Some(next_check)) => {}
            },
            Err(interruption) => return interruption,
        }
    }
}

impl Member {
    /// Returns only when the member is expelled.
    async fn take_part(&mut self, context: &mut Context) -> Error {
        match self {
            Self::Classic(member) => member.take_part(context).await,
            Self::Kip848(member) => member.take_part(context).await,
        }
    }

    /// Tried once, since a group drops a silent member anyway. A join may be blocking the member's
    /// own connection, so this goes over the one for commits.
    async fn leave(&mut self, context: &Context, for_good: bool) {
        let Ok(via) = context.shared.coordinator() else { return };
        // That connection may have been idle while the coordinator moved.
        via.forget();
        let left = match self {
            Self::Classic(member) => member.leave(context, via, for_good).await,
            Self::Kip848(member) => member.leave(context, via, for_good).await,
        };
        if let Err(error) = left {
            tracing::info!(%error, "could not leave the group");
        }
    }
}
