//! The task that is a group member for as long as the consumer is subscribed.

use std::sync::Arc;
use std::time::Duration;

use tokio::time::{Instant, timeout, timeout_at};

use super::GroupProtocol;
use super::classic::Classic;
use super::context::Context;
use super::next_generation::NextGeneration;
use crate::consumer::state::Shared;
use crate::runtime::{now, sleep_until};
use crate::{Error, ErrorKind, Result};

/// The application's signs of life are sampled at least this often.
const MAX_SAMPLE_INTERVAL: Duration = Duration::from_secs(3);

/// What cuts a member's work short.
enum Exit {
    Unsubscribed,
    Closed,
    NotPolled,
    LeaseExpired,
    Expelled(Error),
}

enum Member {
    Classic(Classic),
    NextGeneration(NextGeneration),
}

impl Member {
    async fn take_part(&mut self, context: &mut Context) -> Error {
        match self {
            Self::Classic(member) => member.take_part(context).await,
            Self::NextGeneration(member) => member.take_part(context).await,
        }
    }

    /// Tried once: a group drops a silent member anyway. A join may be blocking the member's own
    /// link, so this goes over the one for commits.
    async fn leave(&mut self, context: &Context, for_good: bool) {
        let Some(commits) = &context.shared.commits else { return };
        // That link may have been idle while the coordinator moved.
        commits.coordinator.forget();
        let left = match self {
            Self::Classic(member) => member.leave(context, &commits.coordinator, for_good).await,
            Self::NextGeneration(member) => {
                member.leave(context, &commits.coordinator, for_good).await
            }
        };
        if let Err(error) = left {
            tracing::info!(%error, "could not leave the group");
        }
    }
}

pub(in crate::consumer) async fn run(shared: Arc<Shared>, group: Arc<str>) {
    loop {
        let subscribed = shared.wait_for(|state| {
            let membership = &mut state.membership;
            let subscription = membership.subscription.clone()?;
            membership.active = membership.expelled.is_none() && !membership.closing;
            membership.active.then_some(Ok((membership.session, subscription)))
        });
        let Ok((session, subscription)) = subscribed.await else { return };
        run_session(Context::new(shared.clone(), group.clone(), session, subscription)).await;
        shared.update(|state| {
            let membership = &mut state.membership;
            membership.owned.clear();
            (membership.departing, membership.last_commits) = (false, None);
            (membership.member, membership.lease, membership.active) = (None, None, false);
        });
    }
}

async fn run_session(mut context: Context) {
    let (shared, session) = (context.shared.clone(), context.session);
    let config = &shared.config.membership;
    let mut member = match config.protocol {
        GroupProtocol::Classic => Member::Classic(Classic::new(config)),
        GroupProtocol::Consumer => Member::NextGeneration(NextGeneration::new(&context)),
    };
    loop {
        let exit = tokio::select! {
            biased;
            exit = watch(&shared, session) => exit,
            error = member.take_part(&mut context) => Exit::Expelled(error),
        };
        shared.lock().membership.joining = false;
        context.coordinator.disconnect().await;
        match exit {
            Exit::Unsubscribed | Exit::Closed => {
                let last_commits = shared.lock().membership.last_commits.take();
                match last_commits {
                    Some(ended) => drop(ended.await),
                    None => shared.flush_commits().await,
                }
                return member.leave(&context, config.leaves_on_close()).await;
            }
            Exit::LeaseExpired => {
                context
                    .update(|state| state.lose_all("no heartbeat got through in a whole session"));
            }
            Exit::NotPolled => {
                let polls = give_up_for_application(&context).await;
                member.leave(&context, config.instance_id.is_none()).await;
                let ended = shared.wait_for(|state| {
                    let membership = &mut state.membership;
                    let ended = membership.session != session || membership.closing;
                    membership.wake_on_poll = !ended && membership.polls == polls;
                    (!membership.wake_on_poll).then_some(Ok(ended))
                });
                if ended.await.unwrap_or(true) {
                    return;
                }
            }
            Exit::Expelled(error) => {
                tracing::info!(%error, "out of the group");
                context.update(|state| {
                    state.lose_all("the consumer is out of the group");
                    state.membership.health = Default::default();
                    state.membership.expelled = Some(error);
                });
                return member.leave(&context, config.instance_id.is_none()).await;
            }
        }
    }
}

/// Commits what a stuck application has finished, and drops its partitions. Gives its poll count.
async fn give_up_for_application(context: &Context) -> u64 {
    let (shared, config) = (&context.shared, context.config());
    let mut polls = 0;
    context.update(|state| {
        polls = state.membership.polls;
        state.subscriptions.partitions_mut().for_each(|(_, partition)| partition.begin_revoking());
        state.auto_commit(shared, |_| true);
    });
    let _ = timeout(config.session_timeout() / 3, shared.flush_commits()).await;
    let reason = format!("no poll in max_poll_interval ({:?})", config.max_poll_interval());
    context.update(|state| state.lose_all(&reason));
    polls
}

async fn watch(shared: &Shared, session: u64) -> Exit {
    let limit = shared.config.membership.max_poll_interval();
    let sample_interval =
        MAX_SAMPLE_INTERVAL.min(limit / 10).min(shared.config.membership.session_timeout() / 2);
    let (mut last_polls, mut last_alive) = (0, now());
    loop {
        let changed = shared.changed.notified();
        let wake_at = {
            let (state, now) = (shared.lock(), now());
            let membership = &state.membership;
            if membership.polls != last_polls {
                (last_polls, last_alive) = (membership.polls, now);
            }
            let lease = membership.lease.filter(|_| !membership.owned.is_empty());
            match () {
                () if membership.session != session => return Exit::Unsubscribed,
                () if membership.leaving => return Exit::Closed,
                () if lease.is_some_and(|until| now >= until) => return Exit::LeaseExpired,
                () if now >= last_alive + limit && !membership.closing => return Exit::NotPolled,
                () => lease.into_iter().chain([now + sample_interval]).min(),
            }
        };
        tokio::select! { biased; () = changed => {}, () = sleep_until(wake_at) => {} }
    }
}

impl Shared {
    /// From now on no poll will come, and none is waited for.
    pub(in crate::consumer) fn begin_close(&self) {
        self.update(|state| {
            state
                .subscriptions
                .partitions_mut()
                .for_each(|(_, partition)| partition.mark_processed());
            (state.membership.closing, state.closed) = (true, true);
        });
    }

    /// Leaves the group, if that can be done by `deadline`.
    pub(in crate::consumer) async fn leave_group(&self, deadline: Instant) {
        self.update(|state| state.membership.leaving = true);
        let left = self.wait_for(|state| (!state.membership.active).then_some(Ok(())));
        let timed_out = Error::new(ErrorKind::Timeout, "the close timeout has passed");
        let left: Result<()> = timeout_at(deadline, left).await.unwrap_or(Err(timed_out));
        if let Err(error) = left {
            tracing::info!(%error, "could not leave the group");
        }
    }
}
