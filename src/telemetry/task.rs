//! The I/O of telemetry. It has a connection of its own, and reports no failure to anybody.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use gracchus_protocol::Request;
use tokio::sync::Notify;
use tokio::time::{Instant, timeout, timeout_at};
use tracing::Instrument;

use super::reading::Reading;
use super::session::Session;
use crate::Error;
use crate::cluster::Cluster;
use crate::net::{Address, Link, Pipe, Unanswered};
use crate::observe::Purpose;
use crate::runtime::{Task, lock, now, sleep_until};

/// The longest that `close` waits for the last push.
const LAST_PUSH_TIMEOUT: Duration = Duration::from_millis(500);

/// The telemetry of one consumer or producer. By default it is off. Dropping it sends nothing.
#[derive(Default)]
pub(crate) struct Telemetry(Option<(Arc<Pusher>, Task)>);

struct Pusher {
    cluster: Arc<Cluster>,
    /// It takes the owner's lock, so it is never called under the session's.
    read: Box<dyn Fn() -> Reading + Send + Sync>,
    session: Mutex<Session>,
    /// A broker runs its exporter before it answers, which would hold up a shared link.
    link: Link,
    /// The broker that was tried last. Each broker keeps its own record of a client.
    broker: Mutex<Option<Address>>,
    attempt_ended: Notify,
}

impl Telemetry {
    pub(crate) fn start(
        cluster: &Arc<Cluster>,
        read: impl Fn() -> Reading + Send + Sync + 'static,
    ) -> Self {
        // With a copy, a seed gives the rest of the client the same numbers whether this is on or off.
        let rng = cluster.backoff.random(|rng| rng.clone());
        let pusher = Arc::new(Pusher {
            cluster: cluster.clone(),
            session: Mutex::new(Session::new(read(), rng)),
            read: Box::new(read),
            link: cluster.router.private_link(Purpose::Telemetry),
            broker: Mutex::default(),
            attempt_ended: Notify::new(),
        });
        let running = pusher.clone().run().instrument(tracing::info_span!("telemetry"));
        Self(Some((pusher, Task::spawn(&cluster.runtime, running))))
    }

    /// The id as Kafka spells it. It waits for the first attempt to get one, if a broker may have one.
    pub(crate) async fn instance_id(&self) -> Option<String> {
        let (pusher, _) = self.0.as_ref()?;
        let (config, attempt_ended) = (&pusher.cluster.config, pusher.attempt_ended.notified());
        if lock(&pusher.session).is_starting() && config.dialer.exporters.any() {
            let _ = timeout(config.api_timeout, attempt_ended).await;
        }
        let id = lock(&pusher.session).instance_id()?;
        Some(BASE64_URL_SAFE_NO_PAD.encode(id.get().to_be_bytes()))
    }

    /// Makes the last push, from the figures as they are when this is first polled.
    pub(crate) async fn close(&self, deadline: Instant) {
        let Some((pusher, _)) = &self.0 else { return };
        let reading = (pusher.read)();
        let last_push = lock(&pusher.session).terminate(reading);
        let broker = lock(&pusher.broker).clone();
        if let Some((request, broker)) = last_push.zip(broker) {
            let deadline = deadline.min(Instant::now() + LAST_PUSH_TIMEOUT);
            let pusher = pusher.clone();
            let runtime = pusher.cluster.runtime.clone();
            let push = async move {
                let outcome = timeout_at(deadline, pusher.link.call(&broker, &request)).await;
                tracing::debug!(?outcome, "made the last push of metrics");
            };
            // In a task, so that the future of a `close` is `Sync`.
            let _ = timeout_at(deadline, Task::spawn(&runtime, push).join()).await;
        }
        pusher.link.disconnect();
    }
}

impl Pusher {
    async fn run(self: Arc<Self>) {
        let due = || lock(&self.session).due();
        let mut failed = Vec::new();
        while let Some(time) = due() {
            if time > now() {
                sleep_until(Some(time)).await;
            }
            let broker = self.choose_broker(&mut failed).await;
            // A producer's clones keep this task alive after its close.
            if due().is_none() {
                break;
            }
            match self.attempt(&broker).await {
                Ok(()) => failed.clear(),
                Err(Unanswered { cause, may_have_arrived }) => {
                    tracing::debug!(%cause, "no answer");
                    lock(&self.session).failed(may_have_arrived, now());
                    failed.push(broker);
                }
            }
            self.attempt_ended.notify_waiters();
        }
        self.link.disconnect();
    }

    /// Stays with a broker until it fails, and then tries each of the others before that one again.
    /// While none has an exporter, this sleeps without a timer.
    async fn choose_broker(&self, failed: &mut Vec<Address>) -> Address {
        let exporters = &self.cluster.config.dialer.exporters;
        loop {
            let found = exporters.next_found();
            let mut eligible =
                if exporters.any() { self.cluster.router.candidates() } else { Vec::new() };
            eligible.retain(|broker| !exporters.rules_out(broker));
            if eligible.iter().all(|broker| failed.contains(broker)) {
                failed.clear();
            }
            eligible.retain(|broker| !failed.contains(broker));
            if let Some(first) = eligible.first() {
                let mut last = lock(&self.broker);
                last.take_if(|last| !eligible.contains(last));
                return last.get_or_insert_with(|| first.clone()).clone();
            }
            found.await;
        }
    }

    /// It connects first, since a push that never reached a socket is not in doubt.
    async fn attempt(&self, broker: &Address) -> Result<(), Unanswered> {
        let pipe = self.link.open(broker).await.map_err(never_sent)?;
        let subscription_request = lock(&self.session).subscription_request();
        if let Some(request) = subscription_request {
            let response = call(pipe, &request).await?;
            lock(&self.session).subscribed(response, now());
            return Ok(());
        }
        let reading = (self.read)();
        let Some(request) = lock(&self.session).push(reading) else { return Ok(()) };
        let response = call(pipe, &request).await?;
        lock(&self.session).pushed(response.error, now());
        Ok(())
    }
}

async fn call<R: Request>(pipe: Pipe, request: &R) -> Result<R::Response, Unanswered> {
    let answer = pipe.queue(request, true).map_err(never_sent)?.await?;
    Ok(answer.expect("an answer was asked for").response)
}

fn never_sent(cause: Error) -> Unanswered {
    Unanswered { cause, may_have_arrived: false }
}
