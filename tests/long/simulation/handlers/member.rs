//! One run of handlers: how it starts, how it may end, and what it says of its health.

use std::sync::Arc;
use std::time::Duration;

use gracchus::health::ProblemKind;
use gracchus::observe::ProcessMetrics;
use gracchus::process::Retry;
use gracchus::{ConsumerHandle, ErrorKind};
use tokio::sync::oneshot;
use tokio::task::JoinHandle;
use tokio::time::Instant;

use super::handler::{Handler, MemberId, Report};
use super::{DEAD_LETTERS, Plan};
use crate::world::{SeededWorld, TOPICS, millis};

pub const STUCK_AFTER: Duration = Duration::from_secs(15);
const DRAIN_TIMEOUT: Duration = Duration::from_secs(2);
/// The world's close timeout, and a little.
const STOP_LIMIT: Duration = Duration::from_millis(5100);

pub struct Member {
    id: MemberId,
    pub handle: ConsumerHandle,
    metrics: ProcessMetrics,
    run: JoinHandle<gracchus::Result<()>>,
    /// Dropping this stops the run.
    signal: Option<oneshot::Sender<()>>,
    stopping_since: Option<Instant>,
}

impl Member {
    pub async fn start(world: &mut SeededWorld, handler: Handler, concurrency: usize) -> Self {
        let (id, plan, handler) = (handler.member, handler.plan, Arc::new(handler));
        let builder = plan.protocol.configure(world.consumer(&format!("member-{id}")).await);
        let builder = builder
            .auto_commit(world.rng.bool())
            .max_in_flight_per_partition(world.pick(&[3, 20, 1000]))
            .max_poll_interval(millis(20_000))
            .stuck_after(STUCK_AFTER)
            .drain_timeout(DRAIN_TIMEOUT);
        let producer = match plan.has_dead_letters {
            true => Some(world.client(&format!("letters-{id}")).await.producer()),
            false => None,
        };
        world.tell(format_args!("member {id} joins, with a concurrency of {concurrency}"));
        let consumer = builder.subscribe(TOPICS.map(|(topic, _)| topic)).unwrap();
        let (handle, reporter) = (consumer.handle(), handler.clone());
        let mut processor = consumer
            .process(move |attempt| handler.clone().handle(attempt))
            .order(plan.order)
            .concurrency(concurrency)
            .retry(Retry::exponential(plan.retries).backoff(millis(50), millis(400)))
            .on_error(move |error| {
                reporter.report(Report::Error(error));
                Ok(())
            });
        if plan.has_timeout {
            processor = processor.timeout(millis(650));
        }
        if let Some(producer) = producer {
            let producer = producer.delivery_timeout(millis(8000)).build().unwrap();
            processor = processor.dead_letters(producer, DEAD_LETTERS);
        }
        let ((signal, stopped), metrics) = (oneshot::channel(), processor.metrics());
        let run = tokio::spawn(processor.run_until(stopped));
        Self { id, handle, metrics, run, signal: Some(signal), stopping_since: None }
    }

    pub fn stop(&mut self, world: &SeededWorld) {
        world.tell(format_args!("member {} is told to stop", self.id));
        self.signal = None;
        self.stopping_since.get_or_insert_with(Instant::now);
    }

    pub fn crash(self, world: &SeededWorld) {
        world.tell(format_args!("member {} crashes", self.id));
        self.run.abort();
    }

    /// A run ends promptly when it is told to, and otherwise only for a record that has failed.
    pub async fn has_ended(&mut self, world: &SeededWorld, plan: Plan) -> bool {
        let id = self.id;
        if !self.run.is_finished() {
            let is_late = self.stopping_since.is_some_and(|since| since.elapsed() > STOP_LIMIT);
            assert!(!is_late, "member {id} does not stop");
            return false;
        }
        let outcome = (&mut self.run).await.unwrap();
        world.tell(format_args!("member {id} has ended with {outcome:?}"));
        match outcome {
            Err(error) if error.kind() == ErrorKind::Handler => {
                assert!(!plan.clean || !plan.has_dead_letters, "member {id} fails with {error:?}");
            }
            outcome if self.signal.is_some() => panic!("member {id} ends unasked: {outcome:?}"),
            Err(error) if plan.clean => {
                // Commits are sent in order, so one that is retried for a deleted topic can hold up
                // another topic's until its partition has gone.
                let was_held_up = error.kind() == ErrorKind::NotOwner && !world.deleted.is_empty();
                let is_explained = was_held_up || world.is_refused_for_deletion(&error);
                assert!(is_explained, "member {id} fails with {error:?}");
            }
            _ => {}
        }
        true
    }

    /// Only a handler that hangs, or a dead letter that is held up, may make a member seem dead.
    pub fn check_health(&mut self, plan: Plan) {
        let health = self.handle.health();
        let may_wait_long = plan.has_hangs || (plan.has_dead_letters && !plan.clean);
        let has_work = self.metrics.running() + self.metrics.waiting() > 0;
        let is_explained = match health.problems().first().map(|gravest| gravest.kind()) {
            Some(ProblemKind::Closing | ProblemKind::Closed) => {
                self.stopping_since.get_or_insert_with(Instant::now);
                true
            }
            Some(ProblemKind::Stuck) => may_wait_long && has_work,
            _ => health.is_alive(),
        };
        assert!(is_explained, "member {} is not alive: {health}", self.id);
    }
}
