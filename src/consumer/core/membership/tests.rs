use super::*;
use crate::consumer::config::Config;
use crate::consumer::core::ownership::Issuer;
use crate::testing::{metadata, partition, seconds, start, topic_id};

fn active(config: &GroupConfig, now: Instant) -> Membership {
    let mut membership = Membership::default();
    membership.subscribe(Subscription::Topics(["t".into()].into()));
    membership.begin().unwrap();
    membership.sample_polls(0, config, now);
    membership
}

#[test]
fn a_member_that_is_leaving_stays_so_although_the_application_subscribes_again() {
    let (config, now) = (GroupConfig::default(), start());
    let mut membership = active(&config, now);
    membership.unsubscribe(CommitId::default());
    membership.subscribe(Subscription::Topics(["u".into()].into()));
    membership.set_joining(true);
    assert_eq!(membership.check(None, now), Err(Interruption::Leave));
    membership.end();
    assert!(membership.begin().is_some() && membership.takes_part());
}

#[test]
fn the_lease_matters_only_while_partitions_are_owned() {
    let (config, now) = (GroupConfig::default(), start());
    let mut membership = active(&config, now);
    membership.set_lease(now + seconds(1));
    assert!(membership.check(None, now + seconds(1)).is_ok());
    membership.take_on(partition(0), Issuer::default().begin_ownership().ownership());
    assert_eq!(membership.check(None, now), Ok(now + seconds(1)));
    assert_eq!(membership.check(None, now + seconds(1)), Err(Interruption::LeaseExpired));
}

#[test]
fn a_member_that_is_not_polled_goes_stale_until_the_next_poll() {
    let (config, now, limit) = (GroupConfig::default(), start(), Some(seconds(10)));
    let mut membership = active(&config, now);
    membership.sample_polls(1, &config, now + seconds(9));
    assert!(membership.check(limit, now + seconds(18)).is_ok());
    assert_eq!(membership.check(limit, now + seconds(19)), Err(Interruption::NotPolled));
    membership.become_stale();
    assert_eq!([1, 2].map(|polls| membership.revive(polls)), [false, true]);
}

#[test]
fn a_partition_that_has_come_back_is_another_ownership() {
    let (mut membership, mut issuer) = (Membership::default(), Issuer::default());
    let [first, second] = [(); 2].map(|()| issuer.begin_ownership().ownership());
    membership.take_on(partition(0), first);
    membership.lose_all();
    membership.take_on(partition(0), second);
    assert_eq!([first, second].map(|of| membership.owns(&partition(0), of)), [false, true]);
}

#[test]
fn a_revocation_waits_for_the_poll_after_its_event_and_then_for_the_commit() {
    let (config, now) = (Config::default(), start());
    let mut revocation = Revocation::of_polled([partition(0)].into(), true, &config, now);
    assert!(!revocation.note_poll());
    revocation.note_event_seen();
    assert!(matches!(revocation.advance(false, false, false, now), RevocationStep::WaitUntil(_)));
    assert!(revocation.note_poll());
    assert_eq!(revocation.advance(false, false, false, now), RevocationStep::Commit);
    assert!(matches!(revocation.advance(false, true, false, now), RevocationStep::WaitUntil(_)));
    let released = RevocationStep::Release { was_in_time: true };
    assert_eq!(revocation.advance(false, false, false, now), released);
}

#[test]
fn records_that_stay_in_flight_end_a_revocation_at_the_drain_timeout() {
    let (config, now) = (Config::default(), start());
    let mut revocation = Revocation::of_streamed([partition(0)].into(), &config, now);
    let deadline = now + config.drain_timeout;
    let steps = [now, deadline, deadline].map(|now| revocation.advance(true, false, false, now));
    use RevocationStep::*;
    assert_eq!(steps, [WaitUntil(deadline), Commit, Release { was_in_time: false }]);
}

#[test]
fn a_target_is_reached_by_revoking_first_and_a_late_name_is_no_new_rebalance() {
    let mut target = TargetAssignment::default();
    target.set([(topic_id(1), 1), (topic_id(2), 0)].into());
    let (known, old) = (metadata(&[("t", 1, 2)]), Partitions::from([partition(0)]));
    assert_eq!(target.reconcile(Some(&known), &old), Reconciliation::Revoke(old));

    let mut partitions = Partitions::from([partition(1)]);
    let first = Reconciliation::Assign { partitions: partitions.clone(), is_new_rebalance: true };
    assert_eq!(target.reconcile(Some(&known), &Partitions::new()), first);
    assert_eq!(target.reconcile(None, &partitions), Reconciliation::Reached);
    assert!(target.lacks_names());

    let second = target.reconcile(Some(&metadata(&[("u", 2, 1)])), &partitions);
    partitions.insert(("u", 0).into());
    assert_eq!(second, Reconciliation::Assign { partitions, is_new_rebalance: false });
}

#[test]
fn a_partition_is_given_up_before_that_of_a_new_topic_with_its_name_is_taken_on() {
    let (mut target, owned) = (TargetAssignment::default(), Partitions::from([partition(0)]));
    target.set([(topic_id(1), 0)].into());
    target.reconcile(Some(&metadata(&[("t", 1, 1)])), &Partitions::new());
    target.set([(topic_id(2), 0)].into());
    let step = target.reconcile(Some(&metadata(&[("t", 2, 1)])), &owned);
    assert_eq!(step, Reconciliation::Revoke(owned));
    target.reconcile(None, &Partitions::new());
    assert_eq!(target.reached_topics()["t"], topic_id(2));
}
