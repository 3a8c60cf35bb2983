//! Joining, health, stopping and closing.

use super::*;

#[test]
fn closing_sends_what_is_settled_and_releases_the_rest() {
    simulate(async || {
        let queue = Queue::new(1, 1, 4);
        let mut jobs = queue.member().await;
        let mut records = jobs.next_batch().await.unwrap().unwrap().into_iter();
        records.next().unwrap().accept();
        records.next().unwrap().reject();
        let (late, handle) = (records.next().unwrap(), jobs.handle());
        jobs.close().await.unwrap();
        assert_eq!(queue.fates(), [(Accepted, 1), (Rejected, 1), (Available, 1), (Available, 1)]);
        assert_eq!(late.settle(Verdict::Accept).await.unwrap_err().kind(), ErrorKind::LockLost);
        assert_eq!(handle.health().problems()[0].kind(), ProblemKind::Closed);
        assert_eq!(queue.share_sessions(), 0);
    });
}

#[test]
fn dropping_the_consumer_closes_it() {
    simulate(async || {
        let queue = Queue::new(1, 1, 1);
        next(&mut queue.member().await).await.accept();
        sleep(seconds(1)).await;
        assert_eq!((queue.fates(), queue.open_connections()), (vec![(Accepted, 1)], 0));
    });
}

#[test]
fn closing_ends_in_time_and_tells_what_is_unconfirmed() {
    simulate(async || {
        let queue = Queue::new(1, 1, 1);
        let mut jobs = queue.member_with(|it| it.close_timeout(seconds(3))).await;
        let job = next(&mut jobs).await;
        queue.inject(Fault::on_any().hang());
        let (confirmation, began) = (job.settle(Verdict::Accept), Instant::now());
        assert!(jobs.close().await.unwrap_err().may_be_written());
        assert!(confirmation.await.unwrap_err().may_be_written());
        assert_eq!(began.elapsed(), seconds(3));
    });
}

#[test]
fn a_long_fetch_wait_does_not_make_closing_slow() {
    simulate(async || {
        let queue = Queue::new(1, 1, 0);
        let mut jobs = queue.member_with(|it| it.fetch_max_wait(seconds(25))).await;
        assert!(timeout(seconds(7), jobs.recv()).await.is_err());
        let began = Instant::now();
        jobs.close().await.unwrap();
        assert!(began.elapsed() <= seconds(2));
    });
}

#[test]
fn an_old_failure_is_news_for_a_flush_but_not_for_closing() {
    simulate(async || {
        let queue = Queue::new(1, 1, 1);
        let mut jobs = queue.member().await;
        let job = next(&mut jobs).await;
        queue.restart_broker(1);
        job.settle(Verdict::Accept).await.unwrap_err();
        next(&mut jobs).await.accept();
        let handle = jobs.handle();
        jobs.close().await.unwrap();
        assert_eq!(handle.flush().await.unwrap_err().kind(), ErrorKind::LockLost);
    });
}

#[test]
fn stopping_hands_out_what_was_acquired_and_wastes_no_delivery() {
    simulate(async || {
        let queue = Queue::new(3, 3, 2000);
        let mut jobs = queue.member().await;
        while let Some(job) = jobs.recv().await.unwrap() {
            job.accept();
            if jobs.metrics().records() == 1000 {
                jobs.handle().stop_acquiring();
            }
        }
        let handle = jobs.handle();
        jobs.close().await.unwrap();
        let metrics = handle.metrics();
        assert!((1001..1100).contains(&metrics.records()), "{metrics:?}");
        assert_eq!((metrics.released(), queue.count(Accepted) as u64), (0, metrics.records()));
    });
}

#[test]
fn a_member_that_is_not_asked_leaves_and_comes_back() {
    simulate(async || {
        let queue = Queue::new(1, 1, 2);
        let mut jobs = queue.member_with(|it| it.stuck_after(seconds(20))).await;
        let job = next(&mut jobs).await;
        sleep(seconds(25)).await;
        assert_eq!(problems(&jobs), [ProblemKind::Stuck, ProblemKind::NotPolled]);
        assert_eq!(jobs.handle().assignment(), []);
        job.settle(Verdict::Accept).await.unwrap();
        next(&mut jobs).await.accept();
        assert!(timeout(seconds(100), jobs.recv()).await.is_err());
        assert_eq!(problems(&jobs), [], "waiting for records is no neglect");
    });
}

#[test]
fn a_member_that_the_group_forgets_joins_again_and_keeps_its_locks() {
    for code in [codes::UNKNOWN_MEMBER_ID, codes::FENCED_MEMBER_EPOCH, codes::GROUP_ID_NOT_FOUND] {
        simulate(async move || {
            let queue = Queue::new(1, 1, 2);
            let mut jobs = queue.member().await;
            let job = next(&mut jobs).await;
            let fault = queue.inject(Fault::on(Api::ShareGroupHeartbeat).times(1).error(code));
            sleep(seconds(20)).await;
            job.settle(Verdict::Accept).await.unwrap();
            assert_eq!((next(&mut jobs).await.offset(), fault.hits()), (1, 1));
            assert_eq!(problems(&jobs), []);
        });
    }
}

#[test]
fn an_outage_shows_in_health_and_is_no_error() {
    simulate(async || {
        let queue = Queue::new(1, 1, 2);
        let mut jobs = queue.member().await;
        assert_eq!(problems(&jobs), [ProblemKind::Starting]);
        next(&mut jobs).await.settle(Verdict::Accept).await.unwrap();
        queue.stop_broker(1);
        assert!(timeout(seconds(60), jobs.recv()).await.is_err());
        assert_eq!(problems(&jobs), [ProblemKind::Outage]);
        queue.start_broker(1);
        next(&mut jobs).await.accept();
        sleep(seconds(5)).await;
        assert_eq!(problems(&jobs), []);
    });
}

#[test]
fn a_replaced_cluster_is_fatal() {
    simulate(async || {
        let queue = Queue::new(1, 1, 1);
        let mut jobs = queue.member().await;
        next(&mut jobs).await.accept();
        queue.replace();
        let error = jobs.recv().await.unwrap_err();
        assert_eq!((error.kind(), error.is_fatal()), (ErrorKind::ClusterReplaced, true));
    });
}

#[test]
fn settings_that_cannot_work_are_refused() {
    simulate(async || {
        let queue = Queue::new(1, 1, 0);
        let client = queue.client().connect().await.unwrap();
        let builder = || client.share_consumer(GROUP);
        for (refused, words) in [
            (client.share_consumer(" ").subscribe([TOPIC]), "group id is empty"),
            (builder().subscribe([""; 0]), "at least one topic"),
            (builder().subscribe(["a b"]), "not a topic name"),
            (builder().max_records(0).subscribe([TOPIC]), "max_records"),
            (builder().memory_budget(0).subscribe([TOPIC]), "memory_budget"),
        ] {
            assert!(refused.unwrap_err().to_string().contains(words), "{words}");
        }
        let longest = std::time::Duration::MAX;
        let builder =
            builder().renew_locks_for(longest).stuck_after(longest).close_timeout(longest);
        let builder = builder.fetch_max_wait(longest).max_records(usize::MAX);
        let mut jobs = builder.memory_budget(usize::MAX).subscribe([TOPIC]).unwrap();
        assert_eq!(jobs.next_batch_of(0).await.unwrap_err().kind(), ErrorKind::Usage);
        queue.fill(0, 1);
        next(&mut jobs).await.accept();
        jobs.close().await.unwrap();
    });
}

#[test]
fn a_runtime_that_ends_fails_those_who_wait() {
    let runtime = || tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    let (first, second) = (runtime(), runtime());
    let (_queue, mut jobs, confirmation) = first.block_on(async {
        let queue = Queue::new(1, 1, 1);
        let mut jobs = queue.member().await;
        let confirmation = next(&mut jobs).await.settle(Verdict::Accept);
        (queue, jobs, confirmation)
    });
    drop(first);
    second.block_on(async {
        assert_eq!(confirmation.await.unwrap_err().kind(), ErrorKind::LockLost);
        assert_eq!(jobs.recv().await.unwrap_err().kind(), ErrorKind::Closed);
        jobs.close().await.unwrap_err();
    });
}

#[test]
fn a_loop_that_never_settles_is_warned_once() {
    test_support::kafka::run::with_deadline(async {
        let queue = Queue::new(1, 1, 1);
        queue.set_group_config("forgetful", "share.auto.offset.reset", "earliest");
        let client = queue.client().connect().await.unwrap();
        let mut jobs = client.share_consumer("forgetful").subscribe([TOPIC]).unwrap();
        for delivery in 1..=3 {
            assert_eq!(next(&mut jobs).await.delivery_count(), delivery);
        }
        let lines = test_support::kafka::logged_lines_with("dropped unsettled");
        assert_eq!(lines.iter().filter(|line| line.contains("forgetful")).count(), 1);
    });
}
