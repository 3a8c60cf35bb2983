//! Each record is written once and in order, whatever happens to the requests.

use gracchus::Acks;

use super::*;

#[test]
fn order_survives_a_fault_at_any_place_in_the_pipeline() {
    simulate(async || {
        let faults: [fn(Fault) -> Fault; 9] = [
            Fault::lose_reply,
            Fault::disconnect,
            Fault::hang,
            |fault| fault.delay_reply(seconds(3)),
            |fault| fault.corrupt(gracchus_mock::Corruption::Truncate(5)),
            |fault| fault.error(codes::NOT_LEADER_OR_FOLLOWER),
            |fault| fault.error(codes::NOT_ENOUGH_REPLICAS),
            |fault| fault.error(codes::OUT_OF_ORDER_SEQUENCE_NUMBER),
            |fault| fault.error(codes::UNKNOWN_PRODUCER_ID),
        ];
        for (kind, fault) in faults.into_iter().enumerate() {
            for (skip, times) in (0..7).flat_map(|skip| [(skip, 1), (skip, 3)]) {
                let world = World::new(1, 1, 0);
                let hit = world.inject(fault(Fault::on(Api::Produce).skip(skip).times(times)));
                let producer = producer(&world).await;
                let written = offsets(send(&producer, 0, 0..20).await).await;
                let case = format!("fault {kind}, {times} times after {skip}");
                assert_eq!(hit.hits(), times, "{case}");
                assert_eq!(log(&world, 0), all(0..20), "{case}");
                assert_eq!(written, all(0..20), "{case}");
            }
        }
    });
}

#[test]
fn five_batches_are_in_flight_and_their_retries_are_known_for_duplicates() {
    simulate(async || {
        let world = World::new(1, 1, 0);
        let (wire, client) = (world.connector(), world.client());
        let cut = std::sync::Arc::new(tokio::sync::Notify::new());
        let deafen = cut.clone();
        // Once told to, it passes requests on but drops the answers.
        let connector = move |host, port| {
            let (broker, deafen) = (wire(host, port), deafen.clone());
            async move {
                let (near, far) = tokio::io::duplex(1 << 16);
                let (mut requests, mut to_client) = tokio::io::split(far);
                let (mut answers, mut to_broker) = tokio::io::split(broker.await?);
                tokio::spawn(async move { tokio::io::copy(&mut requests, &mut to_broker).await });
                tokio::spawn(async move {
                    tokio::select! {
                        () = deafen.notified() => sleep(seconds(1)).await,
                        _ = tokio::io::copy(&mut answers, &mut to_client) => {}
                    }
                });
                Ok(near)
            }
        };
        let client = client.connector(connector).request_timeout(seconds(2)).connect().await;
        let producer = client.unwrap().producer().batch_bytes(1).build().unwrap();
        write(&producer, 0, 0..1).await;
        cut.notify_waiters();
        sleep(millis(1)).await;
        let deliveries = send(&producer, 0, 1..20).await;
        sleep(millis(500)).await;
        assert_eq!(log(&world, 0), all(0..6));
        assert_eq!(offsets(deliveries).await, all(1..20));
        assert_eq!(log(&world, 0), all(0..20));
    });
}

#[test]
fn order_survives_leaders_that_move_and_die() {
    simulate(async || {
        for versions in [Versions::Latest, Versions::Kafka21, Versions::EventHubs] {
            let world = World::speaking(versions, 3, 2, 0);
            world.inject(Fault::on(Api::Produce).delay_reply(millis(40)));
            let producer = producer(&world).await;
            let first = send(&producer, 0, 0..100).await;
            let second = send(&producer, 1, 0..100).await;
            for round in 0..9 {
                let broker = round % 3 + 1;
                sleep(millis(170)).await;
                world.move_leader(TOPIC, round % 2, broker);
                sleep(millis(170)).await;
                world.stop_broker(broker);
                world.start_broker(broker);
            }
            assert_eq!((offsets(first).await, offsets(second).await), (all(0..100), all(0..100)));
            assert_eq!((log(&world, 0), log(&world, 1)), (all(0..100), all(0..100)));
        }
    });
}

/// The broker would take the second batch's sequence from a producer that it does not know.
#[test]
fn a_failed_first_batch_is_never_overtaken() {
    simulate(async || {
        for (acks, idempotent) in [(Acks::All, true), (Acks::All, false), (Acks::Leader, false)] {
            let world = World::new(1, 1, 0);
            world.inject(Fault::on(Api::Produce).times(1).error(codes::NOT_ENOUGH_REPLICAS));
            let producer = builder(&world).await.acks(acks).idempotent(idempotent).build().unwrap();
            assert_eq!(offsets(send(&producer, 0, 0..10).await).await, all(0..10));
            assert_eq!(log(&world, 0), all(0..10));
        }
    });
}

#[test]
fn a_sequence_error_on_one_partition_does_not_repeat_the_unresolved_batch_of_another() {
    simulate(async || {
        for code in [codes::OUT_OF_ORDER_SEQUENCE_NUMBER, codes::UNKNOWN_PRODUCER_ID] {
            let world = World::new(2, 2, 0);
            let producer = producer(&world).await;
            write(&producer, 0, 0..3).await;
            write(&producer, 1, 0..3).await;
            world.inject(Fault::on(Api::Produce).broker(2).times(1).delay_reply(seconds(5)));
            world.inject(Fault::on(Api::Produce).broker(1).times(1).error(code));
            let unresolved = send(&producer, 1, 3..9).await;
            write(&producer, 0, 3..9).await;
            assert_eq!(offsets(unresolved).await, all(3..9));
            assert_eq!((log(&world, 0), log(&world, 1)), (all(0..9), all(0..9)));
        }
    });
}

#[test]
fn the_batches_behind_one_that_fails_for_good_are_written() {
    simulate(async || {
        for bad in 0..7 {
            let world = World::new(1, 1, 0);
            world.inject(Fault::on(Api::Produce).skip(bad).times(1).error(codes::INVALID_RECORD));
            let producer = producer(&world).await;
            let mut deliveries = send(&producer, 0, 0..12).await;
            let error = deliveries.remove(bad).await.unwrap_err();
            assert_eq!(error.code(), Some(codes::INVALID_RECORD));
            assert!(!error.may_be_written());
            assert_eq!(offsets(deliveries).await, all(0..11));
            assert_eq!(log(&world, 0), [all(0..bad as i64), all(bad as i64 + 1..12)].concat());
        }
    });
}

#[test]
fn without_acks_nothing_is_waited_for_and_a_new_leader_is_found() {
    simulate(async || {
        let world = World::new(2, 1, 0);
        let producer = builder(&world).await.acks(Acks::None).build().unwrap();
        for delivery in send(&producer, 0, 0..10).await {
            assert_eq!(delivery.await.unwrap().offset(), None);
        }
        sleep(millis(10)).await;
        assert_eq!(log(&world, 0), all(0..10));
        assert!(world.sent(Api::InitProducerId).is_empty());

        // All that the old leader can do to tell of it is to close the connection.
        world.move_leader(TOPIC, 0, 2);
        for id in 10..20 {
            send(&producer, 0, id..id + 1).await;
            sleep(millis(500)).await;
        }
        assert!(log(&world, 0).ends_with(&all(13..20)), "{:?}", log(&world, 0));
    });
}

#[test]
fn with_the_leaders_ack_a_lost_reply_repeats_a_record_but_keeps_the_order() {
    simulate(async || {
        let world = World::new(1, 1, 0);
        world.inject(Fault::on(Api::Produce).skip(2).times(1).lose_reply());
        let producer = builder(&world).await.acks(Acks::Leader).build().unwrap();
        assert_eq!(offsets(send(&producer, 0, 0..5).await).await, [0, 1, 3, 4, 5]);
        assert_eq!(log(&world, 0), [0, 1, 2, 2, 3, 4]);
    });
}
