//! The commits that the member has been given, until their results are passed on.

use std::collections::{BTreeMap, VecDeque};
use std::future::poll_fn;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use gracchus::{Commit, CommittedOffset, Error, ErrorKind};

use crate::config::RDKafkaLogLevel;
use crate::consumer::operations::partition_of;
use crate::consumer::shared::Shared;
use crate::consumer::state::{CommitResult, Listener, Position, Request};
use crate::error::RDKafkaErrorCode as Code;
use crate::topic_partition_list::Entry;

/// They end in the order in which they were made.
#[derive(Default)]
pub struct Commits(VecDeque<(Commit, Vec<Entry>, Listener)>);

impl Commits {
    pub fn send(&mut self, shared: &Shared, member: &gracchus::Consumer, requests: Vec<Request>) {
        for request in requests {
            match request {
                Request::Commit(entries, listener) => {
                    let offsets = entries.iter().filter_map(|entry| {
                        let Position { offset, epoch } = Position::of(entry)?;
                        let offset = CommittedOffset::new(offset).with_leader_epoch(epoch);
                        Some((partition_of(entry), offset.with_metadata(&entry.metadata)))
                    });
                    self.0.push_back((member.commit_offsets(offsets), entries, listener));
                }
                Request::Refused(code, listener) => {
                    tell(shared, listener, Err(code), Vec::new(), code.description());
                }
                Request::Barrier(_) => {}
            }
        }
    }

    /// It is ready each time that a commit has ended.
    pub fn poll_next(&mut self, shared: &Shared, cx: &mut Context<'_>) -> Poll<()> {
        let Some((commit, ..)) = self.0.front_mut() else { return Poll::Pending };
        let failure = ready!(Pin::new(commit).poll(cx)).err();
        let Some((_, mut entries, listener)) = self.0.pop_front() else { return Poll::Pending };
        mark_failures(&mut entries, failure.as_ref());
        shared.change(|state| state.note_commit(&entries));
        let result = failure.as_ref().map(|failure| failure.failures().last().unwrap_or(failure));
        let reason = failure.as_ref().map(Error::to_string).unwrap_or_default();
        tell(shared, listener, result.map(code_of).map_or(Ok(()), Err), entries, &reason);
        Poll::Ready(())
    }

    pub async fn finish(mut self, shared: &Shared) {
        while !self.0.is_empty() {
            poll_fn(|cx| self.poll_next(shared, cx)).await;
        }
    }
}

fn mark_failures(entries: &mut [Entry], failure: Option<&Error>) {
    let each = failure.iter().flat_map(|failure| failure.failures());
    let each =
        BTreeMap::from_iter(each.filter_map(|it| Some((it.topic_partition()?, code_of(it)))));
    let of_all = failure.filter(|_| each.is_empty()).map(code_of);
    for entry in entries.iter_mut().filter(|entry| Position::of(entry).is_some()) {
        entry.error = of_all.or_else(|| each.get(&partition_of(entry)).copied());
    }
}

fn code_of(error: &Error) -> Code {
    match (error.kind(), error.code()) {
        // The member did not even ask, since the group no longer counts it as the owner.
        (ErrorKind::NotOwner, None) => Code::UnknownMemberId,
        (ErrorKind::Timeout | ErrorKind::Unreachable, None) => Code::WaitingForCoordinator,
        _ => match Code::of(error) {
            // librdkafka commits by name.
            Code::UnknownTopicId => Code::UnknownTopicOrPartition,
            code => code,
        },
    }
}

fn tell(shared: &Shared, listener: Listener, result: CommitResult, entries: Vec<Entry>, why: &str) {
    match listener {
        Listener::Caller(caller) => _ = caller.send(result),
        Listener::Log if matches!(result, Ok(()) | Err(Code::NoOffset)) => {}
        Listener::Log => {
            let message = format!("a commit that nobody waited for has failed: {why}");
            shared.core.log(RDKafkaLogLevel::Warning, "COMMITFAIL", message);
        }
        Listener::Context { is_periodic } => {
            shared.change(|state| state.report_commit(result, entries, is_periodic));
        }
    }
}
