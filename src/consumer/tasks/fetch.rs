//! The fetch loop for one broker. It sends the next request as soon as a response is queued.

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::join_all;
use gracchus_protocol::ApiKey;
use gracchus_protocol::messages::fetch::{FetchRequest, FetchResponse, FirstBatch, Session};
use tokio::time::timeout;
use tracing::Instrument;

use crate::cluster::policy;
use crate::consumer::core::{FetchOrder, FetchPlanner, Plan};
use crate::consumer::shared::Shared;
use crate::net::{Address, Answer, Failure, Link};
use crate::observe::Purpose;
use crate::runtime::{now, sleep_until};
use crate::{Error, Result};

/// Ending a session is a courtesy: a broker evicts it in time anyway.
const CLOSE_SESSION_TIMEOUT: Duration = Duration::from_millis(500);
/// Keeps a broker that does not hold empty fetches from making us spin.
const MIN_EMPTY_FETCH_TIME: Duration = Duration::from_millis(5);

struct Fetcher<'a> {
    shared: &'a Shared,
    link: Link,
    planner: FetchPlanner,
}

/// Runs until no partition is fetched from `broker`.
pub async fn run(shared: Arc<Shared>, broker: i32) {
    let planner = shared.lock().new_fetch_planner(broker);
    let link = shared.cluster.router.private_link(Purpose::Fetch);
    let fetcher = Fetcher { shared: &shared, link, planner };
    if let Some(id) = fetcher.run().instrument(tracing::debug_span!("fetcher", broker)).await {
        close_session(&shared, broker, id).await;
    }
}

impl Fetcher<'_> {
    /// Gives the id of the fetch session, if it leaves one open.
    async fn run(mut self) -> Option<i32> {
        let wakeups = &self.shared.wakeups;
        let (mut is_first_plan, mut early_failure) = (true, None);
        loop {
            let (changed, freed) = (wakeups.fetchers.notified(), wakeups.memory_freed().notified());
            let just_failed = early_failure.take();
            let plan = self.shared.lock().plan_fetch(&mut self.planner, now());
            match plan {
                Plan::Fetch(order) => self.fetch(order, just_failed).await,
                Plan::Wait { .. } if is_first_plan => {
                    early_failure = self.connect_early().await.err()
                }
                Plan::Wait { until } => tokio::select! {
                    biased;
                    () = changed => {}
                    () = sleep_until(until) => {}
                },
                Plan::WaitForRoom { until } => tokio::select! {
                    biased;
                    () = changed => {}
                    () = freed => {}
                    () = sleep_until(until) => {}
                },
                Plan::WaitUntilBelow { bytes, until } => tokio::select! {
                    biased;
                    () = changed => {}
                    () = self.memory_falls_below(bytes) => {}
                    () = sleep_until(until) => {}
                },
                Plan::Again => {}
                Plan::Retire { session_id } => return session_id,
            }
            is_first_plan = false;
        }
    }

    /// Uses the time that positions take to look up.
    async fn connect_early(&self) -> Result<()> {
        let (address, began) = (self.address()?, now());
        self.link.open(&address).await.map(drop).map_err(|error| error.after_waiting_since(began))
    }

    async fn memory_falls_below(&self, bytes: usize) {
        loop {
            let freed = self.shared.wakeups.memory_freed().notified();
            if self.planner.account().used() < bytes {
                return;
            }
            freed.await;
        }
    }

    fn address(&self) -> Result<Address> {
        self.shared.interest.latest().address(self.planner.broker()).cloned()
    }

    /// A connection that has `just_failed` is not waited for a second time.
    async fn fetch(&mut self, order: FetchOrder, just_failed: Option<Error>) {
        let (sent, shared) = (now(), self.shared);
        let request = self.planner.request(order, &shared.config, sent);
        let address = match just_failed.map_or_else(|| self.address(), Err) {
            Ok(address) => address,
            Err(error) => return self.fail(error.into()),
        };
        match self.link.exchange(&address, &request).await {
            Ok(Answer {
                response: FetchResponse { error: Some(code), .. },
                latency,
                throttle_time,
                ..
            }) => {
                shared.lock().count_fetch_response(latency, throttle_time);
                tracing::debug!(%code, "the fetch session was refused");
                if !self.planner.recover_session(code, request.session) {
                    let error = policy::refusal(ApiKey::Fetch, code).retriable(true);
                    self.fail(error.with_broker(&address).into());
                }
            }
            Ok(answer) => {
                if !self.accept(answer) {
                    sleep_until(Some(sent + MIN_EMPTY_FETCH_TIME)).await;
                }
            }
            Err(failure) => self.fail(failure),
        }
    }

    /// Tells whether the response brought any records.
    fn accept(&mut self, answer: Answer<FetchResponse>) -> bool {
        let Answer { mut response, frame_bytes, latency, throttle_time } = answer;
        let (shared, now) = (self.shared, now());
        let endpoints = std::mem::take(&mut response.endpoints);
        let mut arrivals = self.planner.receive(response, frame_bytes, &shared.config, now);
        arrivals.is_throttled = arrivals.partitions.is_empty() && !throttle_time.is_zero();
        let (has_records, metadata) = (arrivals.record_bytes > 0, shared.interest.latest());
        if arrivals.partitions.iter().any(|arrival| arrival.error.is_some()) {
            self.count_retry();
        }
        let new_leaders = {
            let mut state = shared.lock();
            state.count_fetch_response(latency, throttle_time);
            state.accept_fetch(arrivals, &metadata, now)
        };
        if !new_leaders.is_empty() {
            shared.interest.apply_hints(&new_leaders, &endpoints);
        }
        has_records
    }

    fn fail(&mut self, Failure { error, head }: Failure) {
        let first_batch = head.and_then(|(head, version)| FirstBatch::find(&head, version));
        let failures = self.planner.blame(&error, first_batch, &self.shared.config);
        self.shared.lock().fail_fetch(failures, now());
        self.count_retry();
    }

    fn count_retry(&self) {
        self.shared.lock().count_retry();
        self.shared.cluster.observer().count_retry(self.address().ok());
    }
}

/// Frees the brokers' session slots, of which each has only a thousand by default.
pub async fn close_fetch_sessions(shared: &Shared) {
    let sessions = shared.lock().take_fetch_sessions();
    join_all(sessions.into_iter().map(|(broker, id)| close_session(shared, broker, id))).await;
}

/// Goes over the control link, since a long poll may be blocking the fetcher's.
async fn close_session(shared: &Shared, broker: i32, id: i32) {
    let Ok(address) = shared.interest.latest().address(broker).cloned() else { return };
    let request = FetchRequest { session: Session::Close { id }, ..FetchRequest::default() };
    let link = shared.cluster.router.shared_link(&address);
    let _ = timeout(CLOSE_SESSION_TIMEOUT, link.call(&address, &request)).await;
}
