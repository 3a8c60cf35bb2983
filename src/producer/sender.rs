//! The send loop for one broker, with several requests in flight.

use std::sync::Arc;

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use gracchus_protocol::Topic;
use gracchus_protocol::messages::produce::{self, ProduceRequest};

use super::Acks;
use super::ready::{Sent, Target};
use super::settle::settle;
use super::state::Shared;
use super::topics::Place;
use crate::net::{Link, Pipe, Unanswered};
use crate::runtime::{now, sleep_until};
use crate::{Error, Result};

const MAX_REQUESTS_IN_FLIGHT: usize = 5;
/// Compressing more than this leaves the async workers.
const OFFLOAD_FROM_BYTES: usize = 128 * 1024;

pub(super) async fn run(shared: Arc<Shared>, broker: i32) {
    let link = shared.cluster.private_link();
    let mut in_flight = FuturesUnordered::new();
    // The next request begins after this partition, so that all get their turn.
    let mut served_last = Place::default();
    loop {
        let sendable = shared.sendable.notified();
        let has_room = in_flight.len() < MAX_REQUESTS_IN_FLIGHT;
        let target = Target { broker, is_idle: in_flight.is_empty() };
        let ready_at = has_room.then(|| shared.lock().ready_at(&shared, target, now())).flatten();
        // One reading of the clock, or the moment could pass between the branches below.
        let is_due = ready_at.is_some_and(|at| at <= now());
        if is_due {
            // Connecting comes first, since a batch that never reached a socket is not in doubt.
            match connect(&shared, &link, broker).await {
                Ok(pipe) => {
                    let batches =
                        shared.lock().take_ready(&shared, target, &mut served_last, now());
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
            () = sleep_until(ready_at), if !is_due => {}
            () = tokio::task::yield_now(), if is_due => {}
        }
    }
}

async fn connect(shared: &Shared, link: &Link, broker: i32) -> Result<Pipe> {
    // Without acks, a broker that no longer leads can say so only by closing the connection.
    if shared.config.acks == Acks::None && link.is_broken() {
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

async fn pack(shared: &Shared, sent: &Sent) {
    let Some(codec) = shared.config.codec else { return };
    let unpacked: Vec<_> = sent
        .iter()
        .map(|(_, sent)| sent.batch.clone())
        .filter(|batch| !batch.is_packed())
        .collect();
    let bytes: usize = unpacked.iter().map(|batch| batch.plain_len()).sum();
    let work = move || unpacked.iter().for_each(|batch| batch.pack(codec));
    if bytes < OFFLOAD_FROM_BYTES || !shared.cluster.may_offload() {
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
