//! The send loop for one broker, with several requests in flight.

use std::sync::Arc;
use std::time::Instant;

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use gracchus_protocol::messages::produce::{
    self, PartitionBatch, ProduceRequest, ProduceResponse, Produced,
};
use gracchus_protocol::{ApiKey, ErrorCode, Topic};

use super::Acks;
use super::delivery::Completion;
use super::partition::{Attempt, Partition};
use super::state::{Shared, State};
use crate::cluster::by_partition;
use crate::cluster::policy::{self, Action};
use crate::net::{Link, Pipe, Unanswered};
use crate::runtime::{now, sleep_until};
use crate::{Error, Result};

const MAX_REQUESTS_IN_FLIGHT: usize = 5;
/// A request takes no further batch once it is this large.
const REQUEST_TARGET_BYTES: usize = 1 << 20;
/// Compressing more than this leaves the async workers.
const OFFLOAD_FROM_BYTES: usize = 128 * 1024;

type Sent = Vec<(Arc<Completion>, PartitionBatch)>;

#[derive(Clone, Copy)]
struct Target {
    broker: i32,
    is_idle: bool,
}

pub(super) async fn run(shared: Arc<Shared>, broker: i32) {
    let link = shared.cluster.private_link();
    let mut in_flight = FuturesUnordered::new();
    // Where the next request begins among the partitions, so that all get their turn.
    let mut turn = 0;
    loop {
        let sendable = shared.sendable.notified();
        let has_room = in_flight.len() < MAX_REQUESTS_IN_FLIGHT;
        let target = Target { broker, is_idle: in_flight.is_empty() };
        let ready_at = has_room.then(|| shared.lock().ready_at(&shared, target)).flatten();
        if ready_at.is_some_and(|at| at <= now()) {
            // Connecting comes first, since a batch that never reached a socket is not in doubt.
            match connect(&shared, &link, broker).await {
                Ok(pipe) => {
                    let batches = shared.lock().take_ready(&shared, target, &mut turn);
                    if !batches.is_empty() {
                        pack(&shared, &batches).await;
                        in_flight.push(exchange(&shared, pipe, batches));
                    }
                }
                Err(error) => unreachable_broker(&shared, broker, &error),
            }
        }
        tokio::select! {
            biased;
            Some(()) = in_flight.next() => {}
            () = sendable, if has_room => {}
            () = sleep_until(ready_at.filter(|at| *at > now())), if ready_at.is_none_or(|at| at > now()) => {}
            () = tokio::task::yield_now(), if ready_at.is_some_and(|at| at <= now()) => {}
        }
    }
}

async fn connect(shared: &Shared, link: &Link, broker: i32) -> Result<Pipe> {
    // Without acks, a broker that no longer leads can say so only by closing the connection.
    if shared.config.acks == Acks::None && link.is_broken().await {
        shared.interest.refresh();
    }
    let known = shared.interest.latest().address(broker).cloned();
    let address = match known {
        Ok(address) => address,
        // The shared snapshot may not have heard of the topic's first lookup yet.
        Err(_) => shared.cluster.describe(Some(Vec::new())).await?.address(broker)?.clone(),
    };
    link.open(&address).await
}

fn unreachable_broker(shared: &Shared, broker: i32, error: &Error) {
    tracing::debug!(%error, "cannot connect");
    let now = now();
    shared.update(|state| {
        state.each_partition(|partition, books| {
            if partition.leader == Some(broker) {
                if error.is_lockout() {
                    partition.fail_oldest(None, error, books);
                }
                partition.back_off(error.clone(), now, &shared.cluster.backoff);
            }
        });
        state.fail_rest_of_transaction();
    });
    shared.interest.refresh();
}

impl State {
    fn when_ready(
        &self,
        shared: &Shared,
        Target { broker, is_idle }: Target,
    ) -> impl Fn(&Partition) -> Option<Instant> + use<> {
        let is_urgent = self.hurrying > 0 || (is_idle && !shared.config.always_lingers);
        let linger = if is_urgent { Default::default() } else { shared.config.linger };
        let has_identity = self.identity.is_some() || !shared.config.is_idempotent();
        let must_be_added = shared.transactional.as_ref().is_some_and(|t| !t.kip_890);
        move |partition| {
            let may_send = has_identity
                && partition.leader == Some(broker)
                && (partition.in_transaction || !must_be_added);
            may_send.then(|| partition.ready_at(|created| created + linger))?
        }
    }

    fn ready_at(&self, shared: &Shared, target: Target) -> Option<Instant> {
        self.partitions().filter_map(self.when_ready(shared, target)).min()
    }

    /// One batch of each partition that has one ready, up to the size of a request.
    fn take_ready(&mut self, shared: &Shared, target: Target, turn: &mut usize) -> Sent {
        let (when_ready, now) = (self.when_ready(shared, target), now());
        let all = self.topics.values_mut().flat_map(|topic| &mut topic.partitions).enumerate();
        let mut ready: Vec<_> =
            all.filter(|(_, p)| when_ready(p).is_some_and(|at| at <= now)).collect();
        let passed = ready.partition_point(|(place, _)| place < turn);
        ready.rotate_left(passed);

        let (mut sent, mut bytes) = (Sent::new(), 0);
        for (place, partition) in ready {
            let Some(taken) = partition.take(self.identity) else {
                // Its epochs have run out, so the producer needs another id.
                self.identity = None;
                shared.identity_wanted.notify_one();
                break;
            };
            partition.in_transaction = self.books.transactional;
            (bytes, *turn) = (bytes + taken.1.batch.plain_len(), place + 1);
            sent.push(taken);
            if bytes >= REQUEST_TARGET_BYTES {
                break;
            }
        }
        sent.sort_by(|a, b| a.0.partition.cmp(&b.0.partition));
        self.requests_in_flight += usize::from(!sent.is_empty());
        sent
    }
}

async fn pack(shared: &Shared, sent: &Sent) {
    let Some(codec) = shared.config.codec else { return };
    let unpacked: Vec<_> = sent
        .iter()
        .map(|(_, sent)| sent.batch.clone())
        .filter(|batch| !batch.is_packed())
        .collect();
    let bytes: usize = unpacked.iter().map(|batch| batch.plain_len()).sum();
    let work = move || unpacked.iter().for_each(|batch| batch.pack(codec));
    if bytes < OFFLOAD_FROM_BYTES || shared.cluster.config.seed.is_some() {
        return work();
    }
    // If that fails, the batches go uncompressed.
    let _ = shared.cluster.runtime.spawn_blocking(work).await;
}

/// The request is queued on the connection before this returns, which keeps requests in order.
fn exchange(shared: &Shared, pipe: Pipe, sent: Sent) -> impl Future<Output = ()> {
    let request = ProduceRequest {
        transaction: shared
            .transactional
            .as_ref()
            .map(|t| produce::Transaction { id: t.id.clone(), adds_partitions: t.kip_890 }),
        acks: match shared.config.acks {
            Acks::All => produce::Acks::All,
            Acks::Leader => produce::Acks::Leader,
            Acks::None => produce::Acks::None,
        },
        timeout: shared.cluster.config.dialer.request_timeout,
        topics: Topic::group(
            sent.iter().map(|(done, batch)| (&done.partition.topic, batch.clone())),
        ),
    };
    let queued = pipe.queue(&request, request.acks != produce::Acks::None);
    async move {
        let answer = match queued {
            Ok(answer) => (answer.await)
                .map_err(|failure| Unanswered { cause: failure.cause.retriable(true), ..failure }),
            Err(cause) => Err(Unanswered { cause, may_have_arrived: false }),
        };
        settle(shared, sent, answer);
    }
}

/// `answer` is `None` without acks.
fn settle(shared: &Shared, sent: Sent, answer: Result<Option<ProduceResponse>, Unanswered>) {
    let (mut hints, mut endpoints, mut needs_metadata) = (Vec::new(), Vec::new(), answer.is_err());
    let answers = answer.map(|response| {
        let ProduceResponse { topics, endpoints: at } = response?;
        endpoints = at;
        Some(by_partition(topics, |produced| produced.partition))
    });
    let (mut guard, now) = (shared.lock(), now());
    let state = &mut *guard;
    state.requests_in_flight -= 1;
    for (completion, _) in &sent {
        let name = &completion.partition;
        let attempt = match &answers {
            Err(failure) => {
                Attempt::Failed { error: failure.cause.clone(), in_doubt: failure.may_have_arrived }
            }
            Ok(None) => Attempt::Written { base_offset: None, log_append_time: None },
            Ok(Some(answers)) => {
                let produced = answers.get(name);
                hints.extend(produced.and_then(|p| p.leader_hint).map(|hint| (name.clone(), hint)));
                let code = produced.and_then(|produced| produced.error);
                needs_metadata |= code
                    .is_some_and(|code| policy::action(ApiKey::Produce, code) == Action::Refresh);
                interpret(produced)
            }
        };
        let Some(topic) = state.topics.get_mut(&name.topic) else { continue };
        let partition = &mut topic.partitions[name.partition as usize];
        if let Some(size) =
            partition.settle(completion, attempt, &mut state.books, (now, &shared.cluster.backoff))
        {
            topic.batch_bytes = topic.batch_bytes.min((size / 2).max(MIN_LOWERED_BATCH_BYTES));
        }
    }
    state.fail_rest_of_transaction();
    drop(guard);

    if !hints.is_empty() {
        shared.interest.apply_hints(&hints, &endpoints);
    }
    if needs_metadata {
        shared.interest.refresh();
    }
    shared.sendable.notify_waiters();
    shared.settled.notify_waiters();
}

/// One oversized record must not shrink a topic's batches to nothing.
const MIN_LOWERED_BATCH_BYTES: usize = 4 * 1024;

fn interpret(produced: Option<&Produced>) -> Attempt {
    use ErrorCode::*;
    let Some(&Produced { error, base_offset, log_append_time, ref error_message, .. }) = produced
    else {
        return Attempt::Failed { error: policy::omission(ApiKey::Produce), in_doubt: true };
    };
    let code = match error {
        None => return Attempt::Written { base_offset, log_append_time },
        Some(DuplicateSequenceNumber) => {
            return Attempt::Written { base_offset: None, log_append_time };
        }
        Some(code) => code,
    };
    // A leader can append a batch and then lose its place, or its patience with its followers.
    let in_doubt = matches!(
        code,
        NotLeaderOrFollower
            | RequestTimedOut
            | NotEnoughReplicasAfterAppend
            | KafkaStorageError
            | NetworkException
            | UnknownServerError
            | Unknown(_)
    );
    let error = policy::refusal(ApiKey::Produce, code);
    let error = error_message.iter().fold(error, |error, message| error.with_detail(message));
    Attempt::Failed { error, in_doubt }
}
