//! A send ends as written, not written or unknown, and someone always hears of a failure.

use super::*;

fn inject(world: &World, fault: fn(Fault) -> Fault) {
    world.inject(fault(Fault::on(Api::Produce)));
}

#[test]
fn the_deadline_says_whether_the_record_may_be_written_and_later_sends_succeed() {
    simulate(async || {
        type Trouble = fn(&World);
        let troubles: [(Trouble, bool); 8] = [
            (|world| world.stop_broker(1), false),
            (|world| world.remove_leader(TOPIC, 0), false),
            (|world| inject(world, |on| on.error(codes::NOT_ENOUGH_REPLICAS)), false),
            (|world| inject(world, |on| on.error(codes::NOT_LEADER_OR_FOLLOWER)), true),
            (|world| inject(world, |on| on.error(codes::REQUEST_TIMED_OUT)), true),
            (|world| inject(world, Fault::hang), true),
            (|world| inject(world, Fault::lose_reply), true),
            (|world| inject(world, |on| on.delay_reply(seconds(60))), true),
        ];
        for (case, (trouble, unknown)) in troubles.into_iter().enumerate() {
            let world = World::new(1, 1, 0);
            let client = world.client().request_timeout(seconds(2)).metadata_max_age(seconds(1));
            let producer = client.connect().await.unwrap().producer();
            let producer = producer.delivery_timeout(seconds(30)).build().unwrap();
            write(&producer, 0, 0..1).await;
            trouble(&world);
            sleep(seconds(3)).await;
            let started = Instant::now();
            let error = failure(&producer, 0, 1).await;
            assert_eq!(started.elapsed(), seconds(30), "case {case}");
            assert_eq!(error.kind(), ErrorKind::Timeout, "case {case}: {error}");
            assert_eq!(error.may_be_written(), unknown, "case {case}: {error}");
            assert_eq!(producer.buffered_bytes(), 0);

            world.clear_faults();
            world.start_broker(1);
            world.move_leader(TOPIC, 0, 1);
            write(&producer, 0, 2..5).await;
            let log = log(&world, 0);
            assert!(log == [0, 2, 3, 4] || (unknown && log == all(0..5)), "case {case}: {log:?}");
        }
    });
}

#[test]
fn a_refusal_after_an_unanswered_attempt_leaves_the_outcome_unknown() {
    simulate(async || {
        let world = World::new(1, 1, 0);
        inject(&world, |on| on.times(1).lose_reply());
        inject(&world, |on| on.error(codes::TOPIC_AUTHORIZATION_FAILED));
        let producer = producer(&world).await;
        let error = failure(&producer, 0, 0).await;
        assert_eq!((error.kind(), error.may_be_written()), (ErrorKind::Authorization, true));
        assert!(!failure(&producer, 0, 1).await.may_be_written());
    });
}

#[test]
fn a_producer_id_that_cannot_be_had_fails_sends_only_meanwhile() {
    simulate(async || {
        for (code, kind) in [
            (codes::CLUSTER_AUTHORIZATION_FAILED, ErrorKind::Authorization),
            (codes::COORDINATOR_LOAD_IN_PROGRESS, ErrorKind::Timeout),
        ] {
            let world = World::new(1, 1, 0);
            world.inject(Fault::on(Api::InitProducerId).error(code));
            let producer = producer(&world).await;
            let error = failure(&producer, 0, 0).await;
            assert_eq!((error.kind(), error.code()), (kind, Some(code)));
            assert!(!error.may_be_written());
            world.clear_faults();
            write(&producer, 0, 1..3).await;
            assert_eq!(log(&world, 0), [1, 2]);
        }
    });
}

#[test]
fn flush_reports_once_the_failures_that_nobody_awaited() {
    simulate(async || {
        let world = World::new(1, 2, 0);
        inject(&world, |on| on.partition(TOPIC, 1).error(codes::TOPIC_AUTHORIZATION_FAILED));
        let producer = producer(&world).await;
        failure(&producer, 1, 0).await;
        producer.flush().await.unwrap();

        send(&producer, 0, 0..3).await;
        send(&producer, 1, 1..3).await;
        let error = producer.flush().await.unwrap_err();
        assert_eq!((error.kind(), error.failures().len()), (ErrorKind::Authorization, 2));
        assert_eq!(log(&world, 0), all(0..3));
        producer.flush().await.unwrap();

        send(&producer, 1, 3..4).await;
        assert_eq!(producer.close().await.unwrap_err().kind(), ErrorKind::Authorization);
    });
}

#[test]
fn flush_says_that_a_record_may_be_written_if_any_may_be() {
    simulate(async || {
        let world = World::new(2, 2, 0);
        inject(&world, |on| on.broker(1).error(codes::TOPIC_AUTHORIZATION_FAILED));
        inject(&world, |on| on.broker(2).lose_reply());
        let producer = producer(&world).await;
        send(&producer, 0, 0..1).await;
        send(&producer, 1, 0..1).await;
        assert!(producer.flush().await.unwrap_err().may_be_written());
    });
}

#[test]
fn a_deleted_topic_fails_its_sends_and_takes_new_ones_when_it_is_back() {
    simulate(async || {
        let world = World::new(1, 1, 0);
        let producer = builder(&world).await.auto_create_topics(false).build().unwrap();
        write(&producer, 0, 0..3).await;
        world.delete_topic(TOPIC);
        let error = timeout(seconds(10), failure(&producer, 0, 3)).await.unwrap();
        assert_eq!((error.kind(), error.may_be_written()), (ErrorKind::UnknownTopic, false));
        world.create_topic(TOPIC, 1);
        write(&producer, 0, 4..9).await;
        assert_eq!(log(&world, 0), all(4..9));
    });
}

#[test]
fn batches_numbered_behind_one_that_expired_go_on_without_another_backoff() {
    simulate(async || {
        let world = World::new(1, 1, 0);
        let producer = builder(&world).await.delivery_timeout(seconds(10)).build().unwrap();
        write(&producer, 0, 0..1).await;
        world.inject(
            Fault::on(Api::Produce)
                .delay_reply(millis(1900))
                .times(1)
                .error(codes::NOT_ENOUGH_REPLICAS),
        );
        world.inject(Fault::on(Api::Produce).error(codes::NOT_ENOUGH_REPLICAS));
        let expiring = send(&producer, 0, 1..2).await.remove(0);
        sleep(millis(1800)).await;
        let behind = send(&producer, 0, 2..3).await;
        expiring.await.unwrap_err();
        world.clear_faults();
        assert_eq!(offsets(behind).await, [1]);
        let [.., refused, renumbered] = &world.sent(Api::Produce)[..] else { panic!() };
        assert_eq!(refused.received_at(), renumbered.received_at());
    });
}

#[test]
fn a_batch_that_is_called_corrupt_is_sent_again_but_not_until_its_deadline() {
    simulate(async || {
        let world = World::new(1, 1, 0);
        let producer = producer(&world).await;
        inject(&world, |on| on.times(2).error(codes::CORRUPT_MESSAGE));
        write(&producer, 0, 0..1).await;

        inject(&world, |on| on.times(3).error(codes::CORRUPT_MESSAGE));
        let error = failure(&producer, 0, 1).await;
        assert_eq!((error.code(), error.may_be_written()), (Some(codes::CORRUPT_MESSAGE), false));
        write(&producer, 0, 2..3).await;
        assert_eq!(log(&world, 0), [0, 2]);
    });
}
