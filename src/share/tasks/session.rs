//! The share session with one broker, on a connection of its own.
//!
//! The broker releases the session's records when that connection ends. So the connection is held
//! even while it is idle, and is never replaced without the state's knowledge.

use std::sync::Arc;

use gracchus_protocol::messages::share::{
    FIRST_VERSION_WITH_RENEWAL, ShareAcknowledgeRequest, ShareFetchRequest,
};
use gracchus_protocol::{ApiKey, ErrorCode};
use tracing::Instrument;

use super::explain;
use crate::cluster::policy;
use crate::net::{Link, Pipe, Unanswered};
use crate::observe::Purpose;
use crate::runtime::{now, sleep_until};
use crate::share::core::Plan;
use crate::share::shared::Shared;

struct Session<'a> {
    shared: &'a Shared,
    broker: i32,
    link: Link,
    pipe: Option<Pipe>,
}

/// Runs until nothing is fetched from `broker`, and nothing is locked there.
pub async fn run(shared: Arc<Shared>, broker: i32) {
    let link = shared.cluster.router.private_link(Purpose::Fetch);
    let session = Session { shared: &shared, broker, link, pipe: None };
    session.run().instrument(tracing::debug_span!("session", broker)).await;
}

impl Session<'_> {
    async fn run(mut self) {
        let wakeups = &self.shared.wakeups;
        loop {
            let (changed, freed) = (wakeups.sessions.notified(), wakeups.memory_freed.notified());
            let plan = self.shared.lock().plan(self.broker, now());
            let outcome = match plan {
                Plan::Connect => self.connect().await,
                Plan::Fetch(request) => self.fetch(&request).await,
                Plan::Acknowledge(request) => self.acknowledge(&request).await,
                Plan::Wait { until, for_memory } => {
                    tokio::select! {
                        biased;
                        () = changed => {}
                        () = freed, if for_memory => {}
                        () = sleep_until(until) => {}
                    }
                    continue;
                }
                Plan::Disconnect => {
                    self.disconnect();
                    continue;
                }
                Plan::Retire => return,
            };
            if let Err(Unanswered { cause, may_have_arrived }) = outcome {
                self.disconnect();
                self.shared.cluster.observer().count_retry(cause.broker());
                self.shared.lock().session_failed(
                    self.broker,
                    explain(cause),
                    may_have_arrived,
                    now(),
                );
            }
        }
    }

    fn disconnect(&mut self) {
        self.pipe = None;
        self.link.disconnect();
    }

    async fn connect(&mut self) -> Result<(), Unanswered> {
        let (shared, began) = (self.shared, now());
        let opening = async {
            let address = shared.interest.latest().address(self.broker)?.clone();
            self.link.open(&address).await
        };
        let pipe = tokio::select! {
            biased;
            // Nothing is locked without a connection, so there is nothing to wait for.
            () = shared.wait_until(|| shared.lock().is_stopping()) => return Ok(()),
            opened = opening => opened,
        };
        let pipe = pipe.map_err(|error| Unanswered {
            cause: error.after_waiting_since(began),
            may_have_arrived: false,
        })?;
        let version = pipe.version_for(&ShareAcknowledgeRequest::default());
        self.pipe = Some(pipe);
        shared.lock().connected(self.broker, version >= Some(FIRST_VERSION_WITH_RENEWAL), now());
        Ok(())
    }

    fn pipe(&self) -> &Pipe {
        self.pipe.as_ref().expect("a request is planned only for a session that is connected")
    }

    async fn fetch(&self, request: &ShareFetchRequest) -> Result<(), Unanswered> {
        let pipe = self.pipe();
        let answer = pipe.call(request).await?;
        let response = answer.response;
        check(pipe, ApiKey::ShareFetch, response.error, response.error_message.as_deref())?;
        self.shared.lock().fetched(
            self.broker,
            response,
            answer.frame_bytes,
            answer.latency,
            now(),
        );
        Ok(())
    }

    async fn acknowledge(&self, request: &ShareAcknowledgeRequest) -> Result<(), Unanswered> {
        let pipe = self.pipe();
        let answer = pipe.call(request).await?;
        let response = answer.response;
        check(pipe, ApiKey::ShareAcknowledge, response.error, response.error_message.as_deref())?;
        self.shared.lock().acknowledged(self.broker, response, answer.latency, now());
        Ok(())
    }
}

/// After the refusal of a whole request, it is unknown whether the broker has counted its epoch. So
/// the session ends as if its connection had, and the broker releases its records without delay.
fn check(
    pipe: &Pipe,
    api: ApiKey,
    code: Option<ErrorCode>,
    detail: Option<&str>,
) -> Result<(), Unanswered> {
    let Some(code) = code else { return Ok(()) };
    let cause = policy::refusal(api, code).with_detail(detail).with_broker(pipe.address());
    // A fetch can fail as a whole after its acknowledgements have been applied.
    let may_have_arrived = api == ApiKey::ShareFetch || policy::leaves_doubt(api, &cause);
    Err(Unanswered { cause, may_have_arrived })
}
