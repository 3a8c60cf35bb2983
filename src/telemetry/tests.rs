//! The session's decisions, without a runtime.

use std::time::{Duration, Instant};

use gracchus_protocol::ErrorCode::{self, *};
use gracchus_protocol::messages::telemetry::{GetTelemetrySubscriptionsResponse, InstanceId};

use super::otlp::{self, Kind, Point, Temporality};
use super::reading::{Figure, Reading};
use super::session::Session;
use crate::observe::Histogram;

const INTERVAL: Duration = Duration::from_secs(10);
const FIVE_MINUTES: Duration = Duration::from_secs(300);

fn reading(at: Instant, figure: Figure) -> Reading {
    let figures = [((None, "figure"), figure)].into();
    Reading { at, wall_clock: 0, labels: Vec::new(), prefix: "a.", figures }
}

fn answer() -> GetTelemetrySubscriptionsResponse {
    GetTelemetrySubscriptionsResponse {
        instance_id: InstanceId::new(7),
        push_interval: INTERVAL,
        max_bytes: i32::MAX,
        delta_temporality: true,
        requested_metrics: vec!["*".to_owned()],
        ..Default::default()
    }
}

/// A session whose clock stands still, and whose one figure is a total.
struct Fixture {
    session: Session,
    now: Instant,
}

impl Fixture {
    fn seeded(seed: u64, answer: GetTelemetrySubscriptionsResponse) -> Self {
        let now = Instant::now();
        let first = reading(now, Figure::Total(0.0));
        let mut session = Session::new(first, fastrand::Rng::with_seed(seed));
        assert_eq!(session.subscription_request().unwrap().instance_id, None);
        assert!(session.is_starting() && session.due() == Some(now));
        session.subscribed(answer, now);
        assert!(!session.is_starting());
        Self { session, now }
    }

    fn new(answer: GetTelemetrySubscriptionsResponse) -> Self {
        Self::seeded(1, answer)
    }

    fn wait(&self) -> Option<Duration> {
        self.session.due().map(|due| due - self.now)
    }

    fn push(&mut self, total: f64) -> Vec<u8> {
        self.session.push(reading(self.now, Figure::Total(total))).unwrap().metrics.into()
    }

    fn push_and_hear(&mut self, total: f64, error: Option<ErrorCode>) {
        self.push(total);
        self.session.pushed(error, self.now);
    }

    fn terminate(&mut self, total: f64) -> Option<Vec<u8>> {
        let last = self.session.terminate(reading(self.now, Figure::Total(total)))?;
        assert!(last.terminating);
        Some(last.metrics.into())
    }
}

fn delta_of(value: f64) -> Vec<u8> {
    let kind = Kind::Sum { temporality: Temporality::Delta, since: 0 };
    let point = Point { name: "a.figure".to_owned(), label: None, kind, value };
    otlp::encode(&[], &[point], 0, usize::MAX).0
}

#[test]
fn first_pushes_are_spread_out_and_later_ones_keep_the_interval() {
    let waits =
        Vec::from_iter((0..200).map(|seed| Fixture::seeded(seed, answer()).wait().unwrap()));
    let [least, most] = [waits.iter().min(), waits.iter().max()].map(|it| it.unwrap().as_secs());
    assert_eq!((least, most), (5, 14));

    let mut fixture = Fixture::new(answer());
    fixture.push_and_hear(1.0, None);
    assert_eq!(fixture.wait(), Some(INTERVAL));
    assert_eq!(fixture.session.subscription_request(), None);
}

#[test]
fn with_no_metrics_wanted_it_asks_again_after_a_usable_interval() {
    let millis = Duration::from_millis;
    let longest = millis(i32::MAX as u64);
    for (given, used) in [(millis(0), FIVE_MINUTES), (millis(1), millis(100)), (longest, longest)] {
        let mut answer = answer();
        (answer.push_interval, answer.requested_metrics) = (given, Vec::new());
        let mut fixture = Fixture::new(answer);
        assert_eq!(fixture.wait(), Some(used));
        assert_eq!(fixture.session.subscription_request().unwrap().instance_id, InstanceId::new(7));
        assert_eq!(fixture.terminate(1.0), None);
    }
}

#[test]
fn each_refusal_of_a_push_has_its_wait() {
    for (code, wait) in [
        (UnknownSubscriptionId, Some(Duration::ZERO)),
        (UnsupportedCompressionType, Some(Duration::ZERO)),
        (TelemetryTooLarge, Some(INTERVAL)),
        (ThrottlingQuotaExceeded, Some(INTERVAL)),
        (InvalidRecord, None),
        (InvalidRequest, None),
        (Unknown(999), None),
    ] {
        let mut fixture = Fixture::new(answer());
        fixture.push_and_hear(1.0, Some(code));
        assert_eq!(fixture.wait(), wait, "{code}");
        assert_eq!(fixture.session.subscription_request().is_some(), wait.is_some());
    }
}

#[test]
fn a_refused_subscription_is_never_asked_for_again_at_once() {
    let wait = |code| {
        Fixture::new(GetTelemetrySubscriptionsResponse { error: Some(code), ..answer() }).wait()
    };
    assert_eq!([UnknownSubscriptionId, ThrottlingQuotaExceeded].map(wait), [Some(FIVE_MINUTES); 2]);
    assert_eq!(wait(UnsupportedVersion), None);
}

#[test]
fn only_the_first_answer_needs_an_instance_id() {
    let without_id = GetTelemetrySubscriptionsResponse { instance_id: None, ..answer() };
    assert_eq!(Fixture::new(without_id.clone()).wait(), None);

    let mut fixture = Fixture::new(answer());
    fixture.push_and_hear(1.0, Some(UnknownSubscriptionId));
    fixture.session.subscribed(without_id, fixture.now);
    let push = fixture.session.push(reading(fixture.now, Figure::Total(1.0))).unwrap();
    assert_eq!(push.instance_id, InstanceId::new(7));
}

#[test]
fn a_delta_is_sent_again_only_if_it_cannot_have_been_exported() {
    let mut fixture = Fixture::new(answer());
    fixture.push_and_hear(1.0, None);
    fixture.push_and_hear(3.0, Some(ThrottlingQuotaExceeded));
    fixture.session.subscribed(answer(), fixture.now);
    assert_eq!(fixture.push(4.0), delta_of(3.0));
    fixture.session.failed(false, fixture.now);
    assert_eq!(fixture.push(5.0), delta_of(4.0));
    fixture.session.failed(true, fixture.now);
    assert_eq!(fixture.wait(), Some(INTERVAL));
    assert_eq!(fixture.push(6.0), delta_of(1.0));
}

#[test]
fn waits_after_failures_grow_to_about_five_minutes_and_spare_the_last_push() {
    let mut fixture = Fixture::new(answer());
    for failures in 0..40 {
        fixture.session.failed(false, fixture.now);
        let share = fixture.wait().unwrap().as_secs_f64() / f64::min(2f64.powi(failures), 300.0);
        assert!((0.8..=1.2).contains(&share), "{share}");
    }
    assert_eq!(fixture.terminate(1.0), None);
}

#[test]
fn nothing_follows_the_last_push_and_it_repeats_nothing_that_is_in_flight() {
    let mut fixture = Fixture::new(answer());
    fixture.push(2.0);
    assert_eq!(fixture.terminate(5.0), Some(delta_of(3.0)));
    fixture.session.pushed(Some(UnknownSubscriptionId), fixture.now);
    fixture.session.subscribed(answer(), fixture.now);
    fixture.session.failed(true, fixture.now);
    assert_eq!((fixture.wait(), fixture.terminate(6.0)), (None, None));
}

#[test]
fn prefixes_select_names_and_a_limit_below_zero_lets_nothing_pass() {
    let is_pushed = |prefix: &str, max_bytes| {
        let requested_metrics = vec!["b".to_owned(), prefix.to_owned()];
        let answer = GetTelemetrySubscriptionsResponse { requested_metrics, max_bytes, ..answer() };
        !Fixture::new(answer).push(1.0).is_empty()
    };
    assert!(["*", "", "a.f", "a.figure"].iter().all(|prefix| is_pushed(prefix, 100)));
    assert!(!["a.*", "figure", "a.figure.", "é"].iter().any(|prefix| is_pushed(prefix, 100)));
    assert!(!is_pushed("*", -1));
}

#[test]
fn times_cover_only_what_came_since_the_last_push() {
    let (now, mut histogram) = (Instant::now(), Histogram::default());
    histogram.record(Duration::from_millis(4));
    let before = reading(now, Figure::times(&histogram));
    let values = |after: &Reading| {
        let points = after.points(&before, &before, Temporality::Cumulative);
        Vec::from_iter(points.iter().map(|point| point.value))
    };
    assert!(values(&before).is_empty());
    histogram.record(Duration::from_millis(30));
    assert_eq!(values(&reading(now, Figure::times(&histogram))), [30.0, 30.0]);
    assert_eq!(values(&reading(now, Figure::Times(Box::new(histogram), 4))), [10.0, 30.0]);
}
