//! Handlers that succeed, sooner or later.

use gracchus::{OwnedRecord, Stop};
use test_support::share::LOCKS_OF_A_SECOND;

use super::*;

scenarios!(two_members_handle_each_job_once, retries_outlast_a_lock_without_spending_a_delivery,);

async fn two_members_handle_each_job_once(kafka: Backend) {
    let (topic, group) = (kafka.jobs(1, 200).await, kafka.share_group(&[]).await);
    let (members, tries) = ([(); 2].map(|()| group.member(&topic)), Tries::default());
    let handles = members.each_ref().map(ShareConsumer::handle);
    let [one, other] = members.map(|member| {
        let is_done = until(|| tries.sorted().len() >= 200);
        member.process(tries.of(succeed)).order(Order::Any).concurrency(8).run_until(is_done)
    });
    tokio::try_join!(one, other).unwrap();
    assert_eq!(tries.sorted(), Vec::from_iter((0..200).map(|offset| (offset, 1, 1))));
    assert_eq!(handles.iter().map(|it| it.metrics().accepted()).sum::<u64>(), 200);
}

async fn retries_outlast_a_lock_without_spending_a_delivery(kafka: Backend) {
    // The lock is longer than the least, so that a loaded machine renews it in time.
    let group = kafka.share_group(&[(LOCKS_OF_A_SECOND.0, "3000")]).await;
    let (member, tries) = (group.member(&kafka.jobs(1, 1).await), Tries::default());
    let handle = member.handle();
    let third_time_lucky = async |job: Attempt| if job.number() < 3 { Err("no") } else { Ok(()) };
    let run = member.process(tries.of(third_time_lucky));
    let run = run.retry(Retry::exponential(2).backoff(millis(1900), millis(1900)));
    let metrics = run.metrics();
    run.run_until(until(|| metrics.handled() == 1)).await.unwrap();
    assert_eq!(tries.sorted(), [(0, 1, 1), (0, 1, 2), (0, 1, 3)]);
    assert_eq!((metrics.retries(), handle.metrics().accepted()), (2, 1));
}

#[test]
fn only_as_many_records_are_acquired_as_handlers_are_free() {
    simulate(async || {
        let world = queue(10);
        let run = member(&world).await.process(take_ten_seconds).concurrency(3);
        let metrics = run.metrics();
        let watch = async {
            for done in [0, 3, 6] {
                sleep(seconds(if done == 0 { 5 } else { 10 })).await;
                let expected = [(Accepted, 1, done), (Acquired, 1, 3), (Available, 0, 7 - done)];
                let expected = expected.map(|(state, count, jobs)| vec![(state, count); jobs]);
                assert_eq!(states(&world), expected.concat());
                assert_eq!((metrics.running(), metrics.waiting()), (3, 0));
            }
        };
        run.run_until(watch).await.unwrap();
        assert_eq!(states(&world)[8..], [(Accepted, 1), (Available, 0)]);
        assert_eq!((metrics.handled(), metrics.running()), (9, 0));
    });
}

#[test]
fn records_that_wait_for_a_retry_are_bounded_and_leave_room_for_others() {
    simulate(async || {
        for (failing, handled, waiting) in [(4, 96, 4), (100, 0, 8)] {
            let world = queue(100);
            let handler = move |job: Attempt| async move {
                (job.offset() >= failing).then_some(()).ok_or("no")
            };
            let run = member(&world).await.process(handler).concurrency(4);
            let run = run.retry(Retry::forever());
            let metrics = run.metrics();
            let watch = async {
                sleep(seconds(100)).await;
                assert_eq!((metrics.handled(), metrics.waiting()), (handled, waiting));
            };
            run.run_until(watch).await.unwrap();
            let released = states(&world).into_iter().filter(|it| *it == (Available, 1));
            assert_eq!((released.count() as u64, metrics.released()), (waiting, waiting));
        }
    });
}

#[test]
fn a_handler_whose_lock_is_lost_is_told_and_its_failure_is_not_its_records() {
    simulate(async || {
        let (world, tries) = (queue(1), Tries::default());
        world.create_topic("dead", 1);
        let client = world.client().connect().await.unwrap();
        let member = client.share_consumer(GROUP).renew_locks_for(seconds(0)).subscribe([TOPIC]);
        let handler = async |job: Attempt| {
            if job.delivery_count() == Some(1) {
                job.revoked().await;
                sleep(seconds(60)).await;
                assert!(job.is_revoked());
                return Err(Failure::permanent("too late"));
            }
            Ok(())
        };
        let run = member.unwrap().process(tries.of(handler)).retry(Retry::forever());
        let run = run.dead_letters(client.producer().build().unwrap(), "dead");
        let metrics = run.metrics();
        let watch = async {
            sleep(seconds(60)).await;
            assert_eq!((metrics.handled(), metrics.running()), (1, 1));
            sleep(seconds(60)).await;
            assert_eq!(metrics.running(), 0);
        };
        run.run_until(watch).await.unwrap();
        assert_eq!(tries.sorted(), [(0, 1, 1), (0, 2, 1)]);
        assert_eq!([metrics.retries(), metrics.cancelled(), metrics.released()], [0, 0, 1]);
        assert_eq!((states(&world), world.end_offset("dead", 0)), (vec![(Accepted, 2)], 0));
    });
}

#[test]
fn retries_that_would_outlast_the_lock_end_in_a_dead_letter() {
    for (renew_for, tries) in [(0, 4), (300, 43)] {
        simulate(async move || {
            let world = queue(2);
            world.create_topic("dead", 1);
            let client = world.client().connect().await.unwrap();
            let member = client.share_consumer(GROUP).renew_locks_for(seconds(renew_for));
            let run = member.subscribe([TOPIC]).unwrap().process(fail_at_offset_one);
            let run = run.retry(Retry::forever().backoff(seconds(7), seconds(7)));
            let run = run.dead_letters(client.producer().build().unwrap(), "dead");
            let metrics = run.metrics();
            run.run_until(sleep(seconds(renew_for + 31))).await.unwrap();
            assert_eq!(states(&world), [(Accepted, 1), (Rejected, 1)]);
            assert_eq!(world.end_offset("dead", 0), 1);
            assert!(metrics.retries() >= tries * 3 / 4, "{metrics:?}");
        });
    }
}

#[test]
fn an_order_or_a_bad_setting_fails_the_run_before_any_record_is_acquired() {
    simulate(async || {
        let world = queue(1);
        for (order, concurrency, cause) in [
            (Order::ByKey, 1, "no order, so it cannot keep Order::ByKey"),
            (Order::ByPartition, 1, "no order, so it cannot keep Order::ByPartition"),
            (Order::Any, 0, "concurrency"),
        ] {
            let run = member(&world).await.process(succeed).order(order).concurrency(concurrency);
            let error = run.run().await.unwrap_err();
            assert_eq!(error.kind(), ErrorKind::Config);
            assert_mentions(&error, cause);
        }
        assert_eq!(states(&world), [(Available, 0)]);
    });
}

#[test]
fn other_consumers_records_have_no_delivery_count() {
    simulate(async || {
        let client = queue(1);
        let consumer = client.client().connect().await.unwrap().consumer().start(Start::Earliest);
        let consumer = consumer.stop(Stop::Latest).assign_topics([TOPIC]).unwrap();
        let run = consumer.process(async |job| job.delivery_count().map_or(Ok(()), |_| Err("one")));
        let metrics = run.metrics();
        run.run().await.unwrap();
        assert_eq!(metrics.handled(), 1);
        let made_up = Attempt::from(OwnedRecord::builder(TOPIC, 0, 0).build().unwrap());
        assert_eq!(made_up.delivery_count(), None);
    });
}
