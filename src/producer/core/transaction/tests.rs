use super::*;
use crate::testing::{seconds, start, unreachable};

const COMMIT: EndStep = EndStep::Tell { commit: true };
const ABORT: EndStep = EndStep::Tell { commit: false };

/// It has a timeout of 10 s, and the coordinator knows of it.
fn with_a_write(has_kip_890: bool, now: Instant) -> Transaction {
    let mut transaction = Transaction::new(has_kip_890, seconds(10));
    transaction.begin().unwrap();
    transaction.announce(now);
    transaction.confirm();
    transaction
}

fn first_step(transaction: &mut Transaction, commits: bool) -> Result<EndStep> {
    let call = transaction.begin_ending(commits)?;
    transaction.next_step(call, false)
}

fn refused(code: ErrorCode) -> Result<()> {
    Err(policy::refusal(ApiKey::EndTxn, code))
}

#[test]
fn a_commit_takes_no_more_sends_and_ends_for_all_who_called_it() {
    let (mut transaction, now) = (with_a_write(true, start()), start());
    let [first, second] = [(); 2].map(|()| transaction.begin_ending(true).unwrap());
    assert!(transaction.check_open().is_err() && transaction.begin().is_err());
    assert_eq!(transaction.next_step(first, false).unwrap(), COMMIT);
    transaction.told(Ok(()), now).unwrap();
    assert_eq!(transaction.next_step(first, false).unwrap(), EndStep::Done);
    transaction.begin().unwrap();
    assert_eq!(transaction.next_step(second, false).unwrap(), EndStep::Done);
    transaction.check_open().unwrap();
}

#[test]
fn the_coordinator_is_told_only_of_what_it_may_know() {
    let mut transaction = Transaction::new(true, seconds(10));
    transaction.begin().unwrap();
    assert_eq!(first_step(&mut transaction, true).unwrap(), EndStep::Done);
    transaction.begin().unwrap();
    transaction.announce(start());
    assert_eq!(first_step(&mut transaction, true).unwrap(), ABORT);
}

#[test]
fn after_a_failed_send_only_an_abort_goes_on_and_a_gap_takes_a_new_epoch() {
    let mut transaction = with_a_write(false, start());
    assert_eq!(transaction.fail(unreachable()).recovery(), Some(Recovery::Abort));
    assert_eq!(transaction.begin_ending(true).unwrap_err().recovery(), Some(Recovery::Abort));
    let call = transaction.begin_ending(false).unwrap();
    assert_eq!(transaction.next_step(call, true).unwrap(), ABORT);
    transaction.told(Ok(()), start()).unwrap();
    assert_eq!(transaction.next_step(call, true).unwrap(), EndStep::NewEpoch);
    assert_eq!(transaction.next_step(call, false).unwrap(), EndStep::Done);
}

#[test]
fn an_unanswered_commit_is_in_doubt_and_can_only_be_repeated() {
    let mut transaction = with_a_write(true, start());
    first_step(&mut transaction, true).unwrap();
    let error = transaction.told(Err(unreachable()), start()).unwrap_err();
    let error = transaction.fail_call(error);
    assert_eq!((error.recovery(), error.may_be_written()), (Some(Recovery::Retry), true));
    assert_eq!(first_step(&mut transaction, false).unwrap_err().kind(), ErrorKind::Usage);
    assert_eq!(first_step(&mut transaction, true).unwrap(), COMMIT);
}

#[test]
fn only_an_overdue_transaction_under_kip_890_survives_being_aborted_by_the_coordinator() {
    use ErrorCode::{InvalidTxnState, ProducerFenced};
    let fenced = (ErrorKind::Fenced, Some(Recovery::GiveUp));
    for (has_kip_890, code, age, expected) in [
        (true, InvalidTxnState, 10, (ErrorKind::Timeout, Some(Recovery::Abort))),
        (true, InvalidTxnState, 9, fenced),
        (true, ProducerFenced, 10, fenced),
        (false, ProducerFenced, 10, fenced),
    ] {
        let began = start();
        let mut transaction = with_a_write(has_kip_890, began);
        first_step(&mut transaction, true).unwrap();
        let error = transaction.told(refused(code), began + seconds(age)).unwrap_err();
        let error = transaction.fail_call(error);
        assert_eq!((error.kind(), error.recovery()), expected, "{error}");
        assert_eq!(error.to_string().contains("timeout of 10s"), age == 10, "{error}");
        assert!(!error.may_be_written());
        assert_eq!(first_step(&mut transaction, false).is_ok(), expected != fenced);
    }
}

#[test]
fn a_refused_abort_is_the_end() {
    let mut transaction = with_a_write(true, start());
    first_step(&mut transaction, false).unwrap();
    let error = transaction.told(refused(ErrorCode::InvalidRequest), start()).unwrap_err();
    assert_eq!(transaction.fail_call(error).recovery(), Some(Recovery::GiveUp));
    assert_eq!(transaction.begin().unwrap_err().recovery(), Some(Recovery::GiveUp));
}

#[test]
fn no_failure_beside_a_commit_makes_it_look_aborted() {
    for is_fatal in [false, true] {
        let mut transaction = with_a_write(true, start());
        let call = transaction.begin_ending(true).unwrap();
        assert_eq!(transaction.next_step(call, false).unwrap(), COMMIT);
        transaction.fail(if is_fatal { unreachable().fatal() } else { unreachable() });
        transaction.told(Ok(()), start()).unwrap();
        let outcome = transaction.next_step(call, false).map_err(|error| error.may_be_written());
        assert_eq!(outcome, if is_fatal { Err(true) } else { Ok(EndStep::Done) });
    }
}

#[test]
fn stray_offsets_take_a_new_epoch_whose_refusal_does_not_deny_the_commit() {
    let mut transaction = with_a_write(false, start());
    transaction.note_offsets_sent();
    let call = transaction.begin_ending(true).unwrap();
    assert_eq!(transaction.next_step(call, false).unwrap(), COMMIT);
    transaction.told(Ok(()), start()).unwrap();
    assert_eq!(transaction.next_step(call, false).unwrap(), EndStep::NewEpoch);

    let refusal = policy::refusal(ApiKey::InitProducerId, ErrorCode::InvalidRequest);
    let error = transaction.fail_call(refusal);
    assert_eq!((error.recovery(), error.may_be_written()), (Some(Recovery::GiveUp), true));
}

#[test]
fn the_protocol_changes_only_with_the_epoch_that_follows_an_ending() {
    for commits in [false, true] {
        let mut transaction = with_a_write(false, start());
        let call = transaction.begin_ending(commits).unwrap();
        transaction.next_step(call, false).unwrap();
        transaction.note_cluster_protocol(true);
        transaction.told(Err(unreachable()), start()).unwrap_err();
        assert_eq!(transaction.next_step(call, false).unwrap(), EndStep::Tell { commit: commits });
        transaction.told(Ok(()), start()).unwrap();
        assert_eq!(transaction.next_step(call, false).unwrap(), EndStep::NewEpoch);
        assert!(!transaction.has_kip_890() && transaction.begin().is_err());
        assert_eq!(transaction.fail_call(unreachable()).may_be_written(), commits);

        transaction.note_new_epoch();
        assert_eq!(transaction.next_step(call, false).unwrap(), EndStep::Done);
        assert!(transaction.has_kip_890());
    }
}
