//! What becomes of acknowledgements and renewals, and what the application is told.

use super::*;

#[test]
fn an_acknowledgement_is_confirmed_at_once_while_a_call_idles() {
    simulate(async || {
        let queue = Queue::new(1, 1, 1);
        let mut jobs = queue.member().await;
        let job = next(&mut jobs).await;
        let _idle = tokio::spawn(async move { jobs.recv().await });
        sleep(millis(3333)).await;
        let began = Instant::now();
        job.settle(Verdict::Accept).await.unwrap();
        assert!(began.elapsed() <= millis(2), "{:?}", began.elapsed());
    });
}

#[test]
fn a_plain_loop_sends_its_acknowledgements_with_its_fetches() {
    simulate(async || {
        let queue = Queue::new(1, 1, 20);
        let mut jobs = queue.member().await;
        for _ in 0..20 {
            next(&mut jobs).await.accept();
        }
        assert_eq!(queue.sent(Api::ShareAcknowledge).len(), 0);
        sleep(millis(10)).await;
        assert_eq!((queue.count(Accepted), jobs.metrics().accepted()), (20, 20));
    });
}

#[test]
fn a_lost_answer_leaves_the_outcome_open_and_a_refusal_does_not() {
    for (fault, is_in_doubt) in [
        (Fault::on(Api::ShareAcknowledge).lose_reply(), true),
        (Fault::on(Api::ShareAcknowledge).top_level_error(codes::SHARE_SESSION_NOT_FOUND), false),
        (Fault::on(Api::ShareAcknowledge).error(codes::INVALID_RECORD_STATE), false),
    ] {
        simulate(async move || {
            let queue = Queue::new(1, 1, 1);
            let mut jobs = queue.member().await;
            queue.inject(fault.times(1));
            let error = next(&mut jobs).await.settle(Verdict::Accept).await.unwrap_err();
            assert_eq!((error.kind(), error.may_be_written()), (ErrorKind::LockLost, is_in_doubt));
            assert_eq!(queue.count(Accepted), usize::from(is_in_doubt));
            assert_eq!(jobs.flush().await.unwrap_err().failures()[0].offset(), Some(0));
            jobs.flush().await.unwrap();
        });
    }
}

#[test]
fn a_passing_refusal_is_retried() {
    simulate(async || {
        let queue = Queue::new(1, 1, 1);
        let mut jobs = queue.member().await;
        let fault = Fault::on(Api::ShareAcknowledge).times(3);
        let fault = queue.inject(fault.error(codes::COORDINATOR_NOT_AVAILABLE));
        next(&mut jobs).await.settle(Verdict::Reject).await.unwrap();
        assert_eq!((fault.hits(), queue.fates()), (3, vec![(Rejected, 1)]));
    });
}

#[test]
fn a_refusal_that_lasts_ends_with_the_lock() {
    simulate(async || {
        let queue = Queue::new(1, 1, 1);
        let mut jobs = queue.member().await;
        queue.inject(Fault::on(Api::ShareAcknowledge).error(codes::COORDINATOR_NOT_AVAILABLE));
        let error = next(&mut jobs).await.settle(Verdict::Accept).await.unwrap_err();
        assert_eq!(error.kind(), ErrorKind::LockLost);
    });
}

#[test]
fn one_lock_that_has_ended_unseen_does_not_undo_its_neighbours() {
    simulate(async || {
        let queue = Queue::new(1, 1, 3);
        let mut jobs = queue.member_with(|it| it.renew_locks_for(millis(0))).await;
        next(&mut jobs).await.settle(Verdict::Accept).await.unwrap();
        // The answer is so late that the broker's lock ends long before the consumer expects.
        queue.inject(Fault::on(Api::ShareFetch).times(1).delay_reply(seconds(20)));
        let (first, second) = (next(&mut jobs).await, next(&mut jobs).await);
        sleep(seconds(15)).await;
        let (first, second) = (first.settle(Verdict::Accept), second.settle(Verdict::Accept));
        assert_eq!(first.await.unwrap_err().kind(), ErrorKind::LockLost);
        second.await.unwrap();
        assert_eq!(queue.fates(), [(Accepted, 1), (Available, 1), (Accepted, 1)]);
    });
}

#[test]
fn a_stale_record_cannot_settle_its_own_redelivery() {
    simulate(async || {
        let queue = Queue::new(2, 1, 1);
        let mut jobs = queue.member().await;
        let stale = next(&mut jobs).await;
        // The locks vanish, and the consumer sees nothing of it.
        queue.move_leader(TOPIC, 0, 2);
        queue.move_leader(TOPIC, 0, 1);
        let fresh = next(&mut jobs).await;
        assert!(stale.lock().is_lost() && !fresh.lock().is_lost());
        assert_eq!(stale.settle(Verdict::Reject).await.unwrap_err().kind(), ErrorKind::LockLost);
        fresh.settle(Verdict::Accept).await.unwrap();
    });
}

#[test]
fn a_released_record_can_come_back_while_its_neighbours_are_held() {
    simulate(async || {
        let queue = Queue::new(1, 1, 3);
        let mut jobs = queue.member().await;
        let mut held = Vec::from_iter(jobs.next_batch().await.unwrap().unwrap());
        held.remove(1).release();
        held.push(next(&mut jobs).await);
        held.into_iter().for_each(ShareRecord::accept);
        jobs.close().await.unwrap();
        assert_eq!(queue.fates(), [(Accepted, 1), (Accepted, 2), (Accepted, 1)]);
    });
}

#[test]
fn locks_are_renewed_up_to_the_limit_and_no_longer() {
    simulate(async || {
        let queue = Queue::new(1, 1, 2);
        let mut jobs = queue.member().await;
        let (done_in_time, overdue) = (next(&mut jobs).await, next(&mut jobs).await);
        let began = Instant::now();
        sleep(seconds(299)).await;
        done_in_time.settle(Verdict::Accept).await.unwrap();
        let why = overdue.lock().lost().await.to_string();
        assert!(why.contains("renew_locks_for"), "{why}");
        assert!((seconds(300)..=seconds(330)).contains(&began.elapsed()));
        assert_eq!(queue.fates(), [(Accepted, 1), (Available, 1)]);
        assert_eq!(jobs.metrics().lost_locks(), 1);
    });
}

#[test]
fn a_broken_connection_loses_only_its_own_brokers_locks() {
    simulate(async || {
        let queue = Queue::new(2, 2, 1);
        let mut jobs = queue.member().await;
        let mut held = [next(&mut jobs).await, next(&mut jobs).await];
        held.sort_by_key(|job| job.partition());
        queue.restart_broker(1);
        assert_eq!(held[0].lock().lost().await.kind(), ErrorKind::LockLost);
        let [_, kept] = held;
        kept.settle(Verdict::Accept).await.unwrap();
        assert_eq!(next(&mut jobs).await.partition(), 0);
    });
}

#[test]
fn an_idle_connection_is_kept_while_it_holds_locks() {
    simulate(async || {
        let queue = Queue::new(1, 1, 1);
        let client = queue.client().max_idle(seconds(1)).connect().await.unwrap();
        let mut jobs = client.share_consumer(GROUP).subscribe([TOPIC]).unwrap();
        let job = next(&mut jobs).await;
        sleep(seconds(60)).await;
        job.settle(Verdict::Accept).await.unwrap();
    });
}

#[test]
fn records_of_a_topic_that_was_given_up_are_settled_without_acquiring_more() {
    simulate(async || {
        let queue = Queue::new(1, 1, 5);
        queue.create_topic("other", 1);
        queue.append("other", 0, ["a", "b"]);
        let mut jobs = queue.member().await;
        let old = next(&mut jobs).await;
        jobs.handle().subscribe(["other"]).unwrap();
        let new = next(&mut jobs).await;
        old.accept();
        new.accept();
        assert_eq!(next(&mut jobs).await.topic(), "other");
        assert!(timeout(seconds(5), jobs.recv()).await.unwrap().is_ok());
        assert_eq!(queue.fates()[..2], [(Accepted, 1), (Available, 0)]);
    });
}

#[test]
fn a_flush_waits_for_what_is_in_flight_even_if_the_lock_expires() {
    simulate(async || {
        let queue = Queue::new(1, 1, 2);
        queue.set_group_config(GROUP, "share.record.lock.duration.ms", "5000");
        let mut jobs = queue.member().await;
        let mut records = jobs.next_batch().await.unwrap().unwrap().into_iter();
        queue.inject(Fault::on(Api::ShareAcknowledge).times(1).delay(seconds(10)));
        records.next().unwrap().accept();
        sleep(seconds(1)).await;
        records.next().unwrap().release();
        assert_eq!(jobs.flush().await.unwrap_err().offset(), Some(0));
    });
}

#[test]
fn flushes_that_overlap_all_hear_of_a_failure() {
    simulate(async || {
        let queue = Queue::new(1, 1, 1);
        let mut jobs = queue.member().await;
        queue.inject(Fault::on(Api::ShareAcknowledge).error(codes::INVALID_RECORD_STATE));
        next(&mut jobs).await.accept();
        let (first, second) = tokio::join!(jobs.flush(), jobs.flush());
        assert!(first.is_err() && second.is_err());
    });
}

#[test]
fn a_fetch_that_finds_the_leader_gone_ends_the_locks() {
    simulate(async || {
        let queue = Queue::new(2, 1, 1);
        let mut jobs = queue.member().await;
        let held = next(&mut jobs).await;
        assert!(held.lock().time_left() >= seconds(299));
        queue.move_leader(TOPIC, 0, 2);
        let _again = next(&mut jobs).await;
        assert!(held.lock().lost().await.to_string().contains("leadership"));
        assert_eq!(held.lock().time_left(), seconds(0));
    });
}

#[test]
fn a_lock_that_cannot_be_renewed_expires_with_advice_that_can_help() {
    simulate(async || {
        let queue = Queue::new(1, 1, 1);
        queue.set_group_config(GROUP, "share.renew.acknowledge.enable", "false");
        let mut jobs = queue.member().await;
        let why = next(&mut jobs).await.lock().lost().await.to_string();
        assert!(why.contains("does not renew") && !why.contains("renew_locks_for"), "{why}");
    });
}

#[test]
fn the_refusal_of_a_whole_fetch_leaves_its_acknowledgements_in_doubt() {
    simulate(async || {
        let queue = Queue::new(1, 1, 2);
        let mut jobs = queue.member().await;
        let job = next(&mut jobs).await;
        let refusal = Fault::on(Api::ShareFetch).times(1);
        queue.inject(refusal.top_level_error(codes::INVALID_SHARE_SESSION_EPOCH));
        job.accept();
        let _again = next(&mut jobs).await;
        assert!(jobs.flush().await.unwrap_err().may_be_written());
    });
}
