//! The fetch loop for one broker. It sends the next request as soon as a response is queued.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures_util::future::join_all;
use gracchus_protocol::messages::fetch::{FetchRequest, FetchResponse, FetchedPartition, Session};
use gracchus_protocol::{ApiKey, ErrorCode, Topic};
use tokio::time::timeout;
use tracing::Instrument;

use super::apply::{Applying, Arrival, Effects, QUEUE_ENTRY_BYTES};
use super::budget::Account;
use super::plan::{Order, Plan};
use super::session::{FetchSession, Wanted};
use super::sizing::Sizing;
use super::window::Window;
use crate::cluster::policy;
use crate::consumer::state::Shared;
use crate::net::{Address, Answer, Link};
use crate::runtime::{now, sleep_until};
use crate::{Error, Result, TopicPartition};

/// Ending a session is a courtesy: a broker evicts it in time anyway.
const CLOSE_SESSION_TIMEOUT: Duration = Duration::from_millis(500);
/// Keeps a broker that does not hold empty fetches from making us spin.
const MIN_EMPTY_FETCH_TIME: Duration = Duration::from_millis(5);

struct Fetcher {
    shared: Arc<Shared>,
    broker: i32,
    account: Arc<Account>,
    link: Link,
    session: FetchSession,
    sizing: Sizing,
    window: Window,
}

/// Runs until no partition is fetched from `broker`.
pub(in crate::consumer) async fn run(shared: Arc<Shared>, broker: i32) {
    let (account, link) = (shared.lock().brokers.account(broker), shared.cluster.private_link());
    let (session, sizing, window) = Default::default();
    let fetcher = Fetcher { shared, broker, account, link, session, sizing, window };
    fetcher.run().instrument(tracing::debug_span!("fetcher", broker)).await;
}

impl Fetcher {
    async fn run(mut self) {
        let shared = self.shared.clone();
        let on_freeing = shared.lock().brokers.freed.clone();
        let (mut is_first_plan, mut early_failure) = (true, None);
        let left_open = loop {
            let (changed, freed) = (shared.changed.notified(), on_freeing.notified());
            let just_failed = early_failure.take();
            let plan = {
                let mut state = shared.lock();
                match state.plan_fetch(
                    self.broker,
                    &self.account,
                    self.size(),
                    &shared.config,
                    now(),
                ) {
                    Plan::Retire => break state.brokers.retire(self.broker),
                    plan => plan,
                }
            };
            match plan {
                Plan::Fetch(order) => self.fetch(order, just_failed).await,
                Plan::Wait(_) if is_first_plan => early_failure = self.connect_early().await.err(),
                Plan::Wait(until) => {
                    tokio::select! { biased; () = changed => {}, () = sleep_until(until) => {} }
                }
                Plan::Full(until) => tokio::select! {
                    biased;
                    () = changed => {}
                    () = freed => {}
                    () = sleep_until(until) => {}
                },
                Plan::FarAhead { until_below, or_until } => tokio::select! {
                    biased;
                    () = changed => {}
                    () = self.account.falls_below(until_below) => {}
                    () = sleep_until(or_until) => {}
                },
                Plan::Evicted | Plan::Retire => {}
            }
            is_first_plan = false;
        };
        if let Some((address, id)) = left_open {
            close_session(&shared, &address, id).await;
        }
    }

    /// Uses the time that positions take to look up.
    async fn connect_early(&self) -> Result<()> {
        let (address, began) = (self.address()?, now());
        self.link.open(&address).await.map(drop).map_err(|error| error.after_waiting_since(began))
    }

    fn address(&self) -> Result<Address> {
        self.shared.interest.latest().address(self.broker).cloned()
    }

    fn size(&self) -> usize {
        let response_limit = self.shared.cluster.config.dialer.max_response_bytes;
        self.sizing.wanted().min(self.shared.config.fetch_max_bytes).min(response_limit / 2)
    }

    /// A connection that has `just_failed` is not waited for a second time.
    async fn fetch(&mut self, order: Order, just_failed: Option<Error>) {
        let Order { mut wanted, mut max_wait, max_bytes, partition_max_bytes, keep_apart } = order;
        if self.window.narrow(&mut wanted, now()) {
            max_wait = Duration::ZERO;
        }
        let shared = self.shared.clone();
        let config = &shared.config;
        let request = FetchRequest {
            max_wait,
            max_bytes,
            min_bytes: config.fetch_min_bytes.min(max_bytes),
            read_committed: config.read_committed(),
            rack: &config.rack,
            ..self.session.request(wanted, partition_max_bytes)
        };
        let address = match just_failed.map_or_else(|| self.address(), Err) {
            Ok(address) => address,
            Err(error) => return self.failed(&error),
        };
        let sent = now();
        match self.link.exchange(&address, &request).await {
            Ok(Answer { response: FetchResponse { error: Some(code), .. }, .. }) => {
                self.refused(code, request.session, &address);
            }
            Ok(answer) => {
                if !self.accept(answer, address, max_bytes, keep_apart, sent) {
                    sleep_until(Some(sent + MIN_EMPTY_FETCH_TIME)).await;
                }
            }
            Err(error) => self.failed(&error),
        }
    }

    /// Tells whether the response brought any records.
    fn accept(
        &mut self,
        answer: Answer<FetchResponse>,
        from: Address,
        asked: usize,
        keep_apart: bool,
        sent: Instant,
    ) -> bool {
        let Answer { response, frame_bytes } = answer;
        let (shared, now) = (&*self.shared, now());
        let (answers, has_strays) = match_up(&self.session, response.topics);
        let received = answers.iter().map(|(_, answer)| answer.records.len()).sum();
        let served = answers.iter().filter(|(_, answer)| !answer.records.is_empty());
        let served = served.map(|(wanted, _)| *wanted);
        let last_served = served.clone().next_back().map(|wanted| wanted.partition.clone());
        let copy = keep_apart && served.clone().count() > 1;
        self.window.advance(served, received >= asked / 2);
        let read_committed = shared.config.read_committed();
        let arrivals: Vec<_> = answers
            .into_iter()
            .map(|(wanted, answer)| Arrival::new(wanted, answer, read_committed, copy))
            .collect();
        let largest_batch = arrivals.iter().map(Arrival::largest_batch).max().unwrap_or(0);
        let had_backlog = self.session.wanted().iter().any(|wanted| wanted.has_backlog);
        self.sizing.observe(asked, received, largest_batch, had_backlog.then(|| now - sent));
        tracing::trace!(partitions = arrivals.len(), bytes = received, "fetched");

        let frame = Arc::new(self.account.charge(frame_bytes + arrivals.len() * QUEUE_ENTRY_BYTES));
        let mut applying =
            Applying { shared, broker: self.broker, frame, now, effects: Effects::default() };
        let mut state = shared.lock();
        arrivals.into_iter().for_each(|arrival| applying.apply(&mut state, arrival));
        self.session.wanted().iter().for_each(|wanted| applying.recovered(&mut state, wanted));
        if state.buffers.is_empty() && !applying.effects.needs_review {
            state.last_progress = now;
        }
        state.metrics.fetches += 1;
        state.metrics.fetched_bytes += received as u64;
        state.brokers.note_session(self.broker, response.session_id.map(|id| (from, id)));
        if received > 0 {
            state.brokers.note_idle(self.broker, None);
        }
        drop(state);

        let effects = applying.effects;
        if !effects.hints.is_empty() {
            shared.interest.apply_hints(&effects.hints, &response.endpoints);
        }
        if effects.needs_metadata {
            shared.interest.refresh();
        }
        if effects.needs_review {
            shared.wake_all();
        } else if effects.has_records {
            shared.deliverable.notify_waiters();
        }
        self.session.answered(response.session_id, last_served);
        if has_strays {
            self.session.restart();
        }
        received > 0
    }

    /// An error for the whole response concerns the session, never the application.
    fn refused(&mut self, code: ErrorCode, asked_in: Session, by: &Address) {
        use ErrorCode::*;
        tracing::debug!(%code, "the fetch session was refused");
        if code == FetchSessionIdNotFound {
            self.session.forget();
        }
        let routine = matches!(code, FetchSessionIdNotFound | InvalidFetchSessionEpoch);
        if routine && matches!(asked_in, Session::Continue { .. }) {
            self.session.restart();
        } else {
            self.failed(&policy::refusal(ApiKey::Fetch, code).retriable(true).with_broker(by));
        }
    }

    fn failed(&mut self, error: &Error) {
        let (shared, now) = (&self.shared, now());
        shared.update(|state| {
            for Wanted { partition, token, .. } in self.session.wanted() {
                if let Some(current) = state.subscriptions.current(partition, *token) {
                    current.return_to_leader();
                }
                state.fail(partition, *token, error.clone(), now, &shared.cluster.backoff);
            }
        });
        shared.interest.refresh();
        self.session.restart();
    }
}

/// Pairs each partition of a response with what was asked for it, and tells whether any was not
/// asked for at all.
fn match_up(
    session: &FetchSession,
    topics: Vec<Topic<FetchedPartition>>,
) -> (Vec<(&Wanted, FetchedPartition)>, bool) {
    let by_topic = session.wanted().chunk_by(|a, b| a.topic_id == b.topic_id);
    let names: BTreeMap<_, _> =
        by_topic.filter_map(|run| Some((run[0].topic_id?, &run[0].partition.topic))).collect();
    let (mut matched, mut has_strays) = (Vec::new(), false);
    for Topic { name, id, partitions } in topics {
        let topic = id.and_then(|id| names.get(&id)).map_or(name, |name| Arc::clone(name));
        let mut partition = TopicPartition { topic, partition: 0 };
        for answer in partitions {
            partition.partition = answer.partition;
            match session.find(&partition) {
                Some(wanted) => matched.push((wanted, answer)),
                None => has_strays = true,
            }
        }
    }
    (matched, has_strays)
}

/// Frees the brokers' session slots, of which each has only a thousand by default.
pub(in crate::consumer) async fn close_sessions(shared: &Shared) {
    let sessions = shared.lock().brokers.take_sessions();
    let mut closing = Vec::new();
    for (address, id) in &sessions {
        closing.push(close_session(shared, address, *id));
    }
    join_all(closing).await;
}

/// Goes over the control link, since a long poll may be blocking the fetcher's.
async fn close_session(shared: &Shared, address: &Address, id: i32) {
    let request = FetchRequest { session: Session::Close { id }, ..FetchRequest::default() };
    let link = shared.cluster.control_link(address);
    let _ = timeout(CLOSE_SESSION_TIMEOUT, link.call(address, &request)).await;
}
