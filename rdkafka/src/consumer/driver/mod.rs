//! The task that owns the two native consumers, and keeps them in line with the state.

mod commits;
mod liveness;
mod member;
mod reader;
mod topics;

use std::future::poll_fn;
use std::pin::pin;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Duration;

use commits::Commits;
use gracchus::{ConsumerHandle, Error, ErrorKind};
use liveness::Liveness;
use member::Member;
use reader::Reader;
use tokio::time::{Instant, Interval, MissedTickBehavior, interval_at};

use super::shared::Shared;
use super::state::{Rules, State};
use crate::client::Core;
use crate::error::RDKafkaErrorCode as Code;
use crate::runtime;

/// Gives the state, and a handle on the reader for statistics if they are asked for.
pub fn start(core: &Arc<Core>) -> gracchus::Result<(Arc<Shared>, Option<ConsumerHandle>)> {
    let config = &core.config;
    let broker_assigns = config.text("group.protocol") == Some("consumer");
    let assignors = config.text("partition.assignment.strategy").unwrap_or_default();
    let rules = Rules {
        auto_commit: config.flag("enable.auto.commit"),
        auto_store: config.flag("enable.auto.offset.store"),
        reports_eof: config.flag("enable.partition.eof"),
        is_cooperative: broker_assigns || assignors.contains("cooperative-sticky"),
        broker_assigns,
    };
    let member = Member::new(core, broker_assigns)?;
    let shared = Arc::new(Shared::new(State::new(rules), core.clone(), member.native.handle()));
    let reader = Reader::new(&shared)?;
    // A handle makes the reader look up the ends of paused partitions, which only statistics need.
    let watched = (config.integer("statistics.interval.ms") > 0).then(|| reader.native.handle());
    runtime::spawn(drive(Ending(shared.clone()), member, reader));
    Ok((shared, watched))
}

async fn drive(ending: Ending, mut member: Member, mut reader: Reader) {
    let shared = &ending.0;
    let config = &shared.core.config;
    let mut commits = Commits::default();
    let mut liveness = Liveness::new(config.millis("max.poll.interval.ms"));
    let period = config.millis("auto.commit.interval.ms");
    let mut auto_commit =
        (config.flag("enable.auto.commit") && !period.is_zero()).then(|| every(period));

    poll_fn(|cx| {
        while auto_commit.as_mut().is_some_and(|timer| timer.poll_tick(cx).is_ready()) {
            shared.change(State::auto_commit);
        }
        liveness.watch(shared, cx);
        let orders = shared.change(|state| state.take_orders(cx.waker()));
        // Commits go first. A partition's last one thus precedes its handover, and the lookup of
        // where it starts again.
        commits.send(shared, &member.native, orders.requests);
        if orders.is_leaving {
            return Poll::Ready(());
        }
        if let Some(order) = orders.member {
            member.obey(shared, order);
            cx.waker().wake_by_ref();
        }
        reader.obey(shared, orders.reader);
        while commits.poll_next(shared, cx).is_ready() {}
        if orders.may_poll_member {
            match member.poll(shared, cx) {
                Poll::Ready(()) => cx.waker().wake_by_ref(),
                Poll::Pending => shared.change(State::note_member_quiet),
            }
        }
        reader.poll(shared, cx);
        Poll::Pending
    })
    .await;

    // The reader only tells the brokers to forget its fetch sessions, which nobody need wait for.
    runtime::spawn(reader.native.close());
    // Each commit's own result tells all that this one would.
    let _ = member.native.close().await;
    commits.finish(shared).await;
}

/// Ends the state however the task ends, so that nobody waits for it for ever.
struct Ending(Arc<Shared>);

impl Drop for Ending {
    fn drop(&mut self) {
        if std::thread::panicking() {
            fail(&self.0, Code::Fail, "the consumer's task has panicked".into());
        }
        self.0.change(State::end);
    }
}

fn every(period: Duration) -> Interval {
    let mut timer = interval_at(Instant::now() + period, period);
    timer.set_missed_tick_behavior(MissedTickBehavior::Delay);
    timer
}

/// A native poll is safe to cancel, and keeps the waker. So it need not be held between turns.
fn poll_once(
    native: &mut gracchus::Consumer,
    cx: &mut Context<'_>,
) -> Poll<gracchus::Result<gracchus::Event>> {
    pin!(native.poll()).poll(cx)
}

fn fail(shared: &Shared, code: Code, reason: String) {
    shared.change(State::fail);
    shared.core.set_fatal(code, reason);
}

/// The client reports these by itself, for each connection that fails.
fn is_of_connection(error: &Error) -> bool {
    use ErrorKind::{Authentication, NotKafka, Tls, Unreachable};
    matches!(error.kind(), Unreachable | NotKafka | Tls | Authentication)
}
