//! The memory budget, and records that are too large.

use super::*;

const BUDGET: usize = 32 * 1024;

#[test]
fn with_the_broker_down_senders_wait_within_the_budget() {
    simulate(async || {
        let world = World::new(1, 3, 0);
        let producer = client(&world).await.producer().memory_budget(BUDGET).build().unwrap();
        write(&producer, 0, 0..1).await;
        world.stop_broker(1);
        let mut next = 1;
        while timeout(seconds(5), try_send(&producer, next as i32 % 3, next)).await.is_ok() {
            assert!(producer.buffered_bytes() <= BUDGET, "{producer:?}");
            next += 1;
        }
        assert!((100..BUDGET as i64 / 100).contains(&next), "{next} records were queued");

        // The send that was cancelled left nothing behind.
        world.start_broker(1);
        for id in next..1000 {
            try_send(&producer, id as i32 % 3, id).await.unwrap();
            assert!(producer.buffered_bytes() <= BUDGET, "{producer:?}");
        }
        producer.flush().await.unwrap();
        assert_eq!(producer.buffered_bytes(), 0);
        for partition in 0..3 {
            let expected: Vec<_> = (i64::from(partition)..1000).step_by(3).collect();
            assert_eq!(log(&world, partition), expected);
        }
    });
}

#[test]
fn a_record_that_the_broker_finds_too_large_fails_alone() {
    simulate(async || {
        for (large, batch_bytes) in
            [0, 1, 25, 49].into_iter().flat_map(|n| [(n, 5000), (n, 1 << 20)])
        {
            let world = World::new(1, 1, 0);
            world.set_topic_config(TOPIC, "max.message.bytes", "2000");
            let producer = builder(&world).await.batch_bytes(batch_bytes).build().unwrap();
            let mut deliveries = send(&producer, 0, 0..large).await;
            let oversized = producer.send(ProducerRecord::to(TOPIC).value(&[0; 3000])).await;
            deliveries.extend(send(&producer, 0, large..50).await);

            let error = oversized.unwrap().await.unwrap_err();
            assert_eq!((error.kind(), error.may_be_written()), (ErrorKind::LimitExceeded, false));
            assert_eq!(offsets(deliveries).await, all(0..50));
            assert_eq!(log(&world, 0), all(0..50));
            producer.flush().await.unwrap();
            assert_eq!(producer.buffered_bytes(), 0);
        }
    });
}

#[test]
fn a_batch_that_is_too_large_is_split_even_after_a_lost_reply() {
    simulate(async || {
        let world = World::new(1, 1, 0);
        world.set_topic_config(TOPIC, "max.message.bytes", "2000");
        world.inject(Fault::on(Api::Produce).times(1).lose_reply());
        let producer = client(&world).await.producer().build().unwrap();
        assert_eq!(offsets(send(&producer, 0, 0..50).await).await, all(0..50));
        assert_eq!(log(&world, 0), all(0..50));
    });
}

#[test]
fn the_halves_of_a_batch_that_was_written_whole_are_not_written_again() {
    simulate(async || {
        let world = World::new(1, 1, 0);
        world.inject(Fault::on(Api::Produce).times(1).lose_reply());
        world.inject(Fault::on(Api::Produce).times(1).error(codes::MESSAGE_TOO_LARGE));
        let producer = client(&world).await.producer().build().unwrap();
        for outcome in join_all(send(&producer, 0, 0..50).await).await {
            assert!(outcome.unwrap_err().may_be_written());
        }
        write(&producer, 0, 50..52).await;
        assert_eq!(log(&world, 0), all(0..52));
    });
}

#[test]
fn a_transaction_survives_the_splitting_of_its_batches() {
    under_both_protocols(async |new_world| {
        let world = new_world();
        world.set_topic_config(TOPIC, "max.message.bytes", "2000");
        let builder = builder(&world).await.batch_bytes(5000);
        let producer = builder.build_transactional(TRANSACTIONAL_ID).await.unwrap();
        producer.begin_transaction().unwrap();
        send(&producer, 0, 0..200).await;
        producer.commit_transaction().await.unwrap();
        assert_eq!(log(&world, 0), all(0..200));
    });
}

#[test]
fn room_that_is_taken_on_a_guess_leaves_the_budget_to_records() {
    simulate(async || {
        let world = World::new(1, 40, 0);
        let builder = client(&world).await.producer().batch_bytes(20_000).memory_budget(400_000);
        let producer = builder.build().unwrap();
        for partition in 0..40 {
            write(&producer, partition, 0..150).await;
        }
        world.stop_broker(1);
        for partition in 0..40 {
            timeout(millis(1), send(&producer, partition, 150..151)).await.unwrap();
        }
        assert!(producer.buffered_bytes() < 200_000, "{}", producer.buffered_bytes());
    });
}
