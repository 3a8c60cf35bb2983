//! Records that fail for good, and batches that cannot be read.

use std::error::Error;
use std::future::pending;

use gracchus::process::headers;
use gracchus_mock::ShareState::OutOfDeliveries;
use test_support::kafka::read;
use test_support::share::{delivery, next_job};

use super::*;

scenarios!(
    a_dead_letter_is_written_and_its_record_rejected,
    by_default_the_run_stops_and_the_record_comes_again,
);

async fn a_dead_letter_is_written_and_its_record_rejected(kafka: Backend) {
    let (topic, dead) = (kafka.jobs(1, 3).await, kafka.empty_topic(1).await);
    let group = kafka.share_group(&[]).await;
    let member = group.member(&topic);
    let handle = member.handle();
    let run = member.process(fail_at_offset_one).retry(Retry::exponential(1));
    let run = run.dead_letters(group.client.producer().build().unwrap(), &dead.name);
    let metrics = run.metrics();
    run.run_until(until(|| metrics.handled() + metrics.dead_letters() == 3)).await.unwrap();
    assert_eq!((handle.metrics().accepted(), handle.metrics().rejected()), (2, 1));

    let reader = kafka.consumer().await.start(Start::Earliest).assign(dead.partitions());
    let letter = read(&mut reader.unwrap(), 1).await.remove(0);
    let header = |name: &str| {
        let header = letter.headers().find(|it| it.raw_key() == name.as_bytes()).unwrap();
        String::from_utf8(header.value().unwrap().into()).unwrap()
    };
    let told = [headers::OFFSET, headers::GROUP, headers::ATTEMPTS, headers::MESSAGE].map(header);
    assert_eq!(told, ["1", &group.name, "2", "out of ink"]);
    assert_eq!(letter.value(), Some(&b"1"[..]));
}

async fn by_default_the_run_stops_and_the_record_comes_again(kafka: Backend) {
    let (topic, group) = (kafka.jobs(1, 2).await, kafka.share_group(&[]).await);
    let error = group.member(&topic).process(fail_at_offset_one).run().await.unwrap_err();
    assert_eq!((error.kind(), error.offset()), (ErrorKind::Handler, Some(1)));
    assert_eq!(error.source().unwrap().to_string(), "out of ink");
    assert_mentions(&error, "on_final_failure");
    assert_eq!(delivery(&next_job(&mut group.member(&topic)).await), (1, 2));
}

#[test]
fn a_run_may_reject_or_release_such_records_and_go_on() {
    simulate(async || {
        for (action, state, rejected, released) in [
            (FinalFailure::Reject, (Rejected, 1), 1, 0),
            (FinalFailure::Release, (OutOfDeliveries, 5), 0, 5),
        ] {
            let world = queue(3);
            let run = member(&world).await.process(fail_at_offset_one).on_final_failure(action);
            let metrics = run.metrics();
            run.run_until(sleep(seconds(10))).await.unwrap();
            assert_eq!(states(&world), [(Accepted, 1), state, (Accepted, 1)]);
            assert_eq!((metrics.rejected(), metrics.released()), (rejected, released));
        }
    });
}

#[test]
fn a_record_whose_letter_cannot_be_written_is_not_rejected() {
    simulate(async || {
        let world = queue(2);
        world.create_topic("dead", 1);
        world.inject(Fault::on(Api::Produce).error(codes::TOPIC_AUTHORIZATION_FAILED));
        let producer = world.client().connect().await.unwrap().producer().build().unwrap();
        let run = member(&world).await.process(fail_at_offset_one).dead_letters(producer, "dead");
        let error = run.on_final_failure(FinalFailure::Reject).run().await.unwrap_err();
        assert_mentions(&error, "its dead letter to \"dead\" failed too");
        assert_eq!(states(&world), [(Accepted, 1), (Available, 1)]);
    });
}

#[test]
fn a_panic_and_a_timeout_are_failures() {
    simulate(async || {
        let (world, tries) = (queue(1), Tries::default());
        let handler = async |job: Attempt| -> Handled {
            if job.number() == 1 { pending().await } else { panic!("boom") }
        };
        let run = member(&world).await.process(tries.of(handler)).timeout(seconds(1));
        let error = run.retry(Retry::exponential(1)).run().await.unwrap_err();
        assert_mentions(&error, "on try 2: the handler panicked: boom");
        assert_eq!((tries.sorted().len(), states(&world)), (2, vec![(Available, 1)]));
    });
}

#[test]
fn an_unreadable_batch_stops_the_run_unless_on_error_rejects_it() {
    simulate(async || {
        let world = queue(1);
        world.corrupt_batch(TOPIC, 0, 0);
        let error = member(&world).await.process(succeed).run().await.unwrap_err();
        assert_mentions(&error, "reject_unreadable");
        assert_eq!(states(&world), [(Available, 1)]);

        world.fill(0, 1);
        let member = member(&world).await;
        let handle = member.handle();
        let reject =
            move |error| if handle.reject_unreadable(&error) { Ok(()) } else { Err(error) };
        member.process(succeed).on_error(reject).run_until(sleep(seconds(10))).await.unwrap();
        assert_eq!(states(&world), [(Rejected, 2), (Accepted, 1)]);
    });
}

#[test]
fn a_fatal_error_stops_the_run_whatever_on_error_says() {
    simulate(async || {
        let world = queue(1);
        world.set_share_version(0);
        let run = member(&world).await.process(succeed).on_error(|_| Ok(()));
        assert_eq!(run.run().await.unwrap_err().kind(), ErrorKind::Unsupported);
    });
}

#[test]
fn a_record_whose_lock_has_no_time_for_its_retries_is_not_rejected() {
    simulate(async || {
        let world = queue(1);
        let member = builder_of(world.client()).await.renew_locks_for(seconds(0));
        let handler = async |job: Attempt| {
            sleep(seconds(16)).await;
            if job.delivery_count() == Some(1) { Err("a passing failure") } else { Ok(()) }
        };
        let run = member.subscribe([TOPIC]).unwrap().process(handler).retry(Retry::exponential(3));
        run.on_final_failure(FinalFailure::Reject).run_until(sleep(seconds(60))).await.unwrap();
        assert_eq!(states(&world), [(Accepted, 2)]);
    });
}
