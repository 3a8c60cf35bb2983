use std::task::Waker;

use super::*;
use crate::consumer::core::effects::Effects;
use crate::consumer::core::ownership::Issuer;
use crate::testing::{partition, retries, seconds, start, unreachable};

fn entry(offset: i64) -> Entry {
    Entry { offset: offset.into(), topic_id: None, owner: None }
}

fn terms(deadline: Instant) -> Terms {
    Terms { is_by_member: false, deadline }
}

fn enqueue(commits: &mut Commits, offsets: &[(i32, i64)], deadline: Instant) -> CommitId {
    let entries = offsets.iter().map(|&(number, at)| (partition(number), entry(at))).collect();
    commits.enqueue(Offsets { entries, ..Offsets::default() }, terms(deadline))
}

fn next_request(commits: &mut Commits, now: Instant) -> (CommitRequest, Vec<(i32, i64)>) {
    let CommitStep::Send(request) = commits.next_step(None, None, now) else { panic!("it waits") };
    let sent = request.entries.iter().map(|(p, entry)| (p.partition(), entry.offset.offset));
    let sent = sent.collect();
    (request, sent)
}

fn answer(
    commits: &mut Commits,
    to: &CommitRequest,
    now: Instant,
    with: impl Fn(i32) -> Result<()>,
) {
    let outcomes = to.entries.keys().map(|p| (p.clone(), with(p.partition()))).collect();
    commits.answered(to, outcomes, &mut retries(), now);
}

fn denied() -> Error {
    Error::new(ErrorKind::Authorization, "denied")
}

/// Makes a call that nobody awaits.
fn commit_unheard(reports: &mut Reports, number: i32, result: Result<()>) -> Option<Error> {
    let (mut commits, now) = (Commits::default(), start());
    enqueue(&mut commits, &[(number, 1)], now + seconds(60));
    let (request, _) = next_request(&mut commits, now);
    answer(&mut commits, &request, now, |_| result.clone());
    reports.report(commits.pop_ended(now).unwrap(), |_| true, &mut Effects::default())
}

#[test]
fn a_retry_carries_the_latest_call_even_if_that_is_a_rewind() {
    let (mut commits, now) = (Commits::default(), start());
    let first = enqueue(&mut commits, &[(0, 3000), (1, 7)], now + seconds(60));
    let (request, _) = next_request(&mut commits, now);
    let second = enqueue(&mut commits, &[(0, 2000)], now + seconds(60));
    answer(&mut commits, &request, now, |_| Err(unreachable()));
    assert!(commits.pop_ended(now).is_none());
    assert!(matches!(commits.next_step(None, None, now), CommitStep::Wait(Some(_))));

    let (request, sent) = next_request(&mut commits, now + seconds(1));
    assert_eq!(sent, [(0, 2000), (1, 7)]);
    answer(&mut commits, &request, now, |_| Ok(()));
    let ended = std::iter::from_fn(|| commits.pop_ended(now)).map(|c| (c.id, c.result.is_ok()));
    assert_eq!(Vec::from_iter(ended), [(first, true), (second, true)]);
}

#[test]
fn an_answer_does_not_confirm_a_call_that_was_made_after_the_request() {
    let (mut commits, now) = (Commits::default(), start());
    enqueue(&mut commits, &[(0, 1)], now + seconds(60));
    let (request, _) = next_request(&mut commits, now);
    let second = enqueue(&mut commits, &[(0, 2)], now + seconds(60));
    answer(&mut commits, &request, now, |_| Ok(()));
    assert!(commits.pop_ended(now).is_some() && !commits.have_ended(second));
    assert_eq!(next_request(&mut commits, now).1, [(0, 2)]);
}

#[test]
fn each_partition_ends_by_itself() {
    let (mut commits, now) = (Commits::default(), start());
    enqueue(&mut commits, &[(0, 1), (1, 1), (2, 1)], now + seconds(60));
    let (request, _) = next_request(&mut commits, now);
    let outcomes = [Ok(()), Err(denied()), Err(unreachable())];
    answer(&mut commits, &request, now, |number| outcomes[number as usize].clone());
    assert_eq!(next_request(&mut commits, now + seconds(1)).1, [(2, 1)]);

    let error = commits.pop_ended(now + seconds(60)).unwrap().result.unwrap_err();
    let failures =
        error.failures().iter().map(|e| (e.topic_partition().unwrap().partition, e.kind()));
    assert_eq!(Vec::from_iter(failures), [(1, ErrorKind::Authorization), (2, ErrorKind::Timeout)]);
}

#[test]
fn a_deleted_topic_is_waited_for_once_however_many_calls_go_alone() {
    for topic_id in [None, gracchus_protocol::TopicId::new(7)] {
        let (mut commits, now, mut issuer) = (Commits::default(), start(), Issuer::default());
        let owners = [(); 2].map(|()| Some(issuer.begin_ownership().ownership()));
        for at in 1..=3 {
            let offset = || crate::CommittedOffset::new(at).with_metadata("a list");
            let deleted = Entry { offset: offset(), topic_id, owner: owners[0] };
            let other = Entry { offset: offset(), topic_id: None, owner: owners[1] };
            let entries = [(partition(0), deleted), (partition(1), other)].into();
            commits.enqueue(Offsets { entries, ..Offsets::default() }, terms(now + seconds(60)));
        }
        let unknown = unknown_topic(ErrorCode::UnknownTopicOrPartition).retriable(true);
        for at in [now, now + seconds(2)] {
            let (request, _) = next_request(&mut commits, at);
            answer(
                &mut commits,
                &request,
                at,
                |it| if it == 0 { Err(unknown.clone()) } else { Ok(()) },
            );
        }
        assert_eq!(next_request(&mut commits, now + seconds(2)).1, [(1, 2)]);
    }
}

#[test]
fn a_seek_that_is_looked_up_late_does_not_overwrite_a_later_call() {
    let (mut commits, now) = (Commits::default(), start());
    let of = Issuer::default().begin_ownership().ownership();
    let waiting = Offsets { awaited: [(partition(0), of)].into(), ..Offsets::default() };
    commits.enqueue(waiting, terms(now + seconds(60)));
    assert!(commits.is_pending(&partition(0)) && commits.pop_ended(now).is_none());

    enqueue(&mut commits, &[(0, 5)], now + seconds(60));
    commits.seek_ended(&partition(0), of, Ok(Some(&entry(900))));
    let (request, sent) = next_request(&mut commits, now);
    answer(&mut commits, &request, now, |_| Ok(()));
    assert_eq!(sent, [(0, 5)]);
    assert_eq!(std::iter::from_fn(|| commits.pop_ended(now)).count(), 2);
}

#[test]
fn a_failure_is_mended_only_by_a_commit_of_its_own_partition() {
    let mut reports = Reports::default();
    assert!(commit_unheard(&mut reports, 0, Err(denied())).is_some());
    commit_unheard(&mut reports, 1, Ok(()));
    assert_eq!(reports.unheard().unwrap().topic_partition(), Some(&partition(0)));
    commit_unheard(&mut reports, 0, Ok(()));
    assert!(reports.unheard().is_none());
}

#[test]
fn hearing_of_one_failure_does_not_hide_a_later_one() {
    let mut reports = Reports::default();
    let [first, second] = [(); 2].map(|()| commit_unheard(&mut reports, 0, Err(denied())).unwrap());
    reports.mark_heard(&first);
    assert!(reports.unheard().is_some());
    reports.mark_heard(&second);
    assert!(reports.unheard().is_none());
}

#[test]
fn a_handle_that_is_dropped_unread_passes_its_failure_on() {
    for is_read in [false, true] {
        let (mut reports, id) = (Reports::default(), Commits::default().next_id());
        reports.open_failed_handle(id, denied());
        if is_read {
            reports.poll(id, Waker::noop(), &mut Effects::default()).unwrap().unwrap_err();
        }
        assert_eq!(reports.close_handle(id, false).is_some(), !is_read);
        assert_eq!(reports.unheard().is_some(), !is_read);
    }
}
