//! How a run ends.

use std::future::pending;

use gracchus::share::AcquireMode;

use super::*;

#[test]
fn running_handlers_are_told_and_waited_for() {
    simulate(async || {
        let world = queue(4);
        let member = member(&world).await;
        let handle = member.handle();
        let handler = async |job: Attempt| {
            let revoked = job.revoked().await;
            sleep(seconds(20)).await;
            if job.offset() == 0 { Ok(()) } else { Err(revoked) }
        };
        let run = tokio::spawn(member.process(handler).concurrency(2).run());
        sleep(seconds(100)).await;
        handle.stop_acquiring();
        run.await.unwrap().unwrap();
        assert_eq!(states(&world), [(Accepted, 1), (Available, 1), (Available, 0), (Available, 0)]);
        assert_eq!(world.share_sessions(), 0);
    });
}

#[test]
fn records_that_were_on_their_way_are_still_handled() {
    simulate(async || {
        let world = queue(3);
        world.inject(Fault::on(Api::ShareFetch).delay_reply(millis(200)));
        let are_acquired = until(|| states(&world)[0].0 == Acquired);
        member(&world).await.process(succeed).run_until(are_acquired).await.unwrap();
        assert_eq!(states(&world), [(Accepted, 1); 3]);
    });
}

#[test]
fn nothing_is_begun_in_the_second_half_of_the_drain_timeout() {
    simulate(async || {
        let world = queue(6);
        let member = builder_of(world.client()).await.acquire_mode(AcquireMode::BatchOptimized);
        let run = member.subscribe([TOPIC]).unwrap().process(take_ten_seconds).concurrency(1);
        run.run_until(sleep(seconds(2))).await.unwrap();
        assert_eq!(states(&world), [&[(Accepted, 1); 2][..], &[(Available, 1); 4]].concat());
    });
}

#[test]
fn a_handler_that_outlasts_the_drain_timeout_is_cancelled() {
    simulate(async || {
        let world = queue(1);
        let run = member(&world).await.process(|_| pending::<Handled>()).drain_timeout(seconds(8));
        let (metrics, began) = (run.metrics(), Instant::now());
        let error = run.run_until(sleep(seconds(2))).await.unwrap_err();
        assert_eq!((error.kind(), began.elapsed().as_secs()), (ErrorKind::Timeout, 10));
        assert_mentions(&error, "1 of its handlers unfinished");
        assert_eq!((metrics.cancelled(), states(&world)), (1, vec![(Available, 1)]));
    });
}

#[test]
fn an_unconfirmed_acceptance_is_an_error_only_if_it_is_among_the_last() {
    simulate(async || {
        for (stop_after, failure) in [(5, Some(ErrorKind::LockLost)), (20, None)] {
            let world = queue(1);
            let member = member(&world).await;
            let handle = member.handle();
            let stop = async {
                sleep(seconds(2)).await;
                world.restart_broker(1);
                // If it came again, the consumer would itself forget the failure.
                world.delete_records(TOPIC, 0, 1);
                sleep(seconds(stop_after - 2)).await;
            };
            let run = member.process(|_| succeed_after(7));
            let outcome = run.concurrency(1).run_until(stop).await;
            assert_eq!(handle.metrics().failed_acknowledgements(), 1);
            assert_eq!(outcome.err().map(|error| error.kind()), failure);
        }
    });
}

#[test]
fn a_handler_that_lost_its_lock_long_ago_may_finish_during_a_clean_stop() {
    simulate(async || {
        let world = queue(1);
        let member = builder_of(world.client()).await.renew_locks_for(seconds(0));
        let handler = |_| succeed_after(110);
        let run = member.subscribe([TOPIC]).unwrap().process(handler).concurrency(1);
        let metrics = run.metrics();
        run.run_until(sleep(seconds(100))).await.unwrap();
        assert_eq!(
            (metrics.handled(), metrics.released(), states(&world)),
            (0, 1, vec![(Available, 1)])
        );
    });
}

#[test]
fn a_run_that_is_dropped_releases_what_is_unfinished() {
    simulate(async || {
        let world = queue(2);
        let handler = async |job: Attempt| -> Handled {
            if job.offset() == 0 { Ok(()) } else { pending().await }
        };
        timeout(seconds(5), member(&world).await.process(handler).run()).await.unwrap_err();
        sleep(seconds(2)).await;
        assert_eq!(states(&world), [(Accepted, 1), (Available, 1)]);
    });
}
