//! Acting on the answer to a Produce request, batch by batch.

use gracchus_protocol::messages::produce::{ProduceResponse, Produced};
use gracchus_protocol::{ApiKey, ErrorCode};

use super::partition::Attempt;
use super::ready::Sent;
use super::state::Shared;
use super::topics::Place;
use crate::Result;
use crate::cluster::by_partition;
use crate::cluster::policy::{self, Action};
use crate::net::Unanswered;
use crate::runtime::now;

/// `answer` is `None` without acks.
pub(super) fn settle(
    shared: &Shared,
    sent: Sent,
    answer: Result<Option<ProduceResponse>, Unanswered>,
) {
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
        let Some(number) = state.topics.number_of(&name.topic) else { continue };
        let place = Place { topic: number, partition: name.partition as usize };
        let topic = &mut state.topics[number];
        let partition = &mut topic.partitions[place.partition];
        if let Some(size) =
            partition.settle(completion, attempt, &mut state.books, (now, &shared.cluster.backoff))
        {
            topic.batch_bytes = topic.batch_bytes.min((size / 2).max(MIN_LOWERED_BATCH_BYTES));
        }
        state.topics.unmark_if_idle(place);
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
    let error = policy::refusal(ApiKey::Produce, code).with_detail(error_message.as_deref());
    Attempt::Failed { error, in_doubt }
}
