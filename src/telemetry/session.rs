//! Decides what to send and when. It does no I/O and reads no clock.

use std::time::{Duration, Instant};

use gracchus_protocol::ErrorCode;
use gracchus_protocol::messages::telemetry::{
    GetTelemetrySubscriptionsRequest, GetTelemetrySubscriptionsResponse, InstanceId,
    PushTelemetryRequest,
};

use super::otlp;
use super::reading::Reading;
use super::subscription::Subscription;
use crate::cluster::RetrySchedule;

/// Kafka's default interval, which holds until a broker gives a usable one.
const DEFAULT_INTERVAL: Duration = Duration::from_secs(300);
/// The shortest that Kafka lets an operator set.
const MIN_INTERVAL: Duration = Duration::from_millis(100);
/// The wait after a broker could not be reached. It doubles up to the default interval.
const FIRST_BACKOFF: Duration = Duration::from_secs(1);

/// One consumer's or producer's conversation with the brokers.
///
/// When it is [`due`](Self::due), the caller sends the `subscription_request` or, if there is none,
/// a `push`. It then reports how that ended, with `subscribed`, `pushed` or `failed`.
pub(super) struct Session {
    phase: Phase,
    due: Instant,
    interval: Duration,
    instance_id: Option<InstanceId>,
    /// Attempts in a row that got no answer.
    failures: u32,
    has_tried: bool,
    may_compress: bool,
    has_warned_of_size: bool,
    first: Reading,
    /// What the last push that may have been exported was made from.
    pushed: Reading,
    in_flight: Option<Reading>,
    rng: fastrand::Rng,
    backoff: RetrySchedule,
}

enum Phase {
    Subscribing,
    Pushing(Subscription),
    Ended,
}

impl Session {
    pub fn new(first: Reading, mut rng: fastrand::Rng) -> Self {
        Self {
            phase: Phase::Subscribing,
            due: first.at,
            interval: DEFAULT_INTERVAL,
            instance_id: None,
            failures: 0,
            has_tried: false,
            may_compress: true,
            has_warned_of_size: false,
            pushed: first.clone(),
            first,
            in_flight: None,
            backoff: RetrySchedule::new(FIRST_BACKOFF, DEFAULT_INTERVAL, rng.fork()),
            rng,
        }
    }

    /// It is `None` once there will be nothing more to send.
    pub fn due(&self) -> Option<Instant> {
        (!matches!(self.phase, Phase::Ended)).then_some(self.due)
    }

    pub fn instance_id(&self) -> Option<InstanceId> {
        self.instance_id
    }

    /// Whether the first attempt to get an instance id has yet to end.
    pub fn is_starting(&self) -> bool {
        !self.has_tried && self.due().is_some()
    }

    pub fn subscription_request(&self) -> Option<GetTelemetrySubscriptionsRequest> {
        let request = GetTelemetrySubscriptionsRequest { instance_id: self.instance_id };
        matches!(self.phase, Phase::Subscribing).then_some(request)
    }

    pub fn subscribed(&mut self, response: GetTelemetrySubscriptionsResponse, now: Instant) {
        if !matches!(self.phase, Phase::Subscribing) {
            return;
        }
        (self.failures, self.has_tried) = (0, true);
        if let Some(code) = response.error {
            // Whatever the code says, asking again at once could go on for ever.
            return self.refused(code, now + self.interval);
        }
        self.instance_id = self.instance_id.or(response.instance_id);
        if self.instance_id.is_none() {
            return self.give_up("the broker gave no client instance id");
        }
        self.interval = match response.push_interval {
            Duration::ZERO => DEFAULT_INTERVAL,
            interval => interval.max(MIN_INTERVAL),
        };
        self.due = now + self.interval;
        if let Some(subscription) = Subscription::of(response, self.may_compress) {
            // Clients that start together must not push together.
            self.due = now + self.interval.mul_f64(0.5 + self.rng.f64());
            self.phase = Phase::Pushing(subscription);
        }
    }

    /// A push goes out even if it is empty, since its answer tells of a changed subscription.
    pub fn push(&mut self, reading: Reading) -> Option<PushTelemetryRequest> {
        let Phase::Pushing(subscription) = &self.phase else { return None };
        let mut points = reading.points(&self.first, &self.pushed, subscription.temporality);
        points.retain(|point| subscription.covers(&point.name));
        let (labels, max_bytes) = (&reading.labels, subscription.max_bytes);
        let (metrics, fitting) = otlp::encode(labels, &points, reading.wall_clock, max_bytes);
        if fitting < points.len() && !std::mem::replace(&mut self.has_warned_of_size, true) {
            let all = points.len();
            tracing::warn!("only {fitting} of {all} metrics fit the broker's telemetry.max.bytes");
        }
        let (compression_type, metrics) = subscription.compress(metrics);
        self.in_flight = Some(reading);
        Some(PushTelemetryRequest {
            instance_id: self.instance_id,
            subscription_id: subscription.id,
            terminating: false,
            compression_type,
            metrics: metrics.into(),
        })
    }

    pub fn pushed(&mut self, error: Option<ErrorCode>, now: Instant) {
        use ErrorCode::{UnknownSubscriptionId, UnsupportedCompressionType};
        let Some(reading) = self.in_flight.take() else { return };
        self.failures = 0;
        // The broker starts the interval when it reads a request, so ours starts with the answer.
        let next = now + self.interval;
        match error {
            None => (self.pushed, self.due) = (reading, next),
            Some(code @ (UnknownSubscriptionId | UnsupportedCompressionType)) => {
                self.may_compress &= code != UnsupportedCompressionType;
                self.refused(code, now);
            }
            Some(code) => self.refused(code, next),
        }
    }

    /// A push in doubt counts as exported, so a delta may be lost but is never counted twice.
    pub fn failed(&mut self, may_have_arrived: bool, now: Instant) {
        let mut wait = self.backoff.delay(None, self.failures);
        if let Some(reading) = self.in_flight.take().filter(|_| may_have_arrived) {
            (self.pushed, wait) = (reading, wait.max(self.interval));
        }
        (self.failures, self.has_tried) = (self.failures.saturating_add(1), true);
        self.due = now + wait;
    }

    /// Ends the session, and gives its last push. There is none while the brokers do not answer.
    pub fn terminate(&mut self, reading: Reading) -> Option<PushTelemetryRequest> {
        if let Some(in_doubt) = self.in_flight.take() {
            self.pushed = in_doubt;
        }
        let last = (self.failures == 0).then(|| self.push(reading)).flatten();
        (self.phase, self.in_flight) = (Phase::Ended, None);
        last.map(|push| PushTelemetryRequest { terminating: true, ..push })
    }

    fn refused(&mut self, code: ErrorCode, again_at: Instant) {
        use ErrorCode::*;
        match code {
            UnknownSubscriptionId
            | UnsupportedCompressionType
            | TelemetryTooLarge
            | ThrottlingQuotaExceeded => {
                tracing::debug!(%code, "will ask for the subscription again");
                (self.phase, self.due) = (Phase::Subscribing, again_at);
            }
            _ => self.give_up(&format!("the broker answered with {code}")),
        }
    }

    fn give_up(&mut self, reason: &str) {
        tracing::warn!("no more metrics will be pushed to the brokers: {reason}");
        self.phase = Phase::Ended;
    }
}
