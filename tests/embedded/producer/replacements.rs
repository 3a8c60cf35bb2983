//! Brokers that restart, and topics and clusters that are replaced, with sends under way.

use gracchus::Recovery;

use super::*;

/// Three batches are in the log after the first, and the producer has not heard of it.
async fn unanswered(world: &World, producer: &Producer) -> Vec<Delivery> {
    write(producer, 0, 0..1).await;
    world.inject(Fault::on(Api::Produce).times(1).lose_all_replies());
    let deliveries = send(producer, 0, 1..4).await;
    sleep(millis(100)).await;
    assert_eq!(log(world, 0), all(0..4));
    deliveries
}

#[test]
fn the_last_batch_that_a_restarted_broker_remembers_proves_the_earlier_ones() {
    simulate(async || {
        let world = World::new(1, 1, 0);
        let producer = producer(&world).await;
        let deliveries = unanswered(&world, &producer).await;
        world.restart_broker(1);
        assert_eq!(offsets(deliveries).await, [1, 2, 3]);
        write(&producer, 0, 4..6).await;
        assert_eq!(log(&world, 0), all(0..6));
    });
}

#[test]
fn batches_that_nothing_proves_are_reported_as_in_doubt_and_not_written_again() {
    simulate(async || {
        let world = World::new(1, 1, 0);
        let producer = producer(&world).await;
        let deliveries = unanswered(&world, &producer).await;
        world.inject(Fault::on(Api::Produce).error(codes::OUT_OF_ORDER_SEQUENCE_NUMBER));
        for outcome in join_all(deliveries).await {
            assert!(outcome.unwrap_err().may_be_written());
        }
        world.clear_faults();
        write(&producer, 0, 4..6).await;
        assert_eq!(log(&world, 0), all(0..6));
    });
}

#[test]
fn a_later_batch_does_not_prove_one_that_the_leader_of_a_new_topic_has_refused() {
    simulate(async || {
        let world = World::speaking(Versions::EventHubs, 1, 1, 0);
        // Both batches are then in flight at once.
        world.set_round_trip_time(1, millis(20));
        let producer = producer(&world).await;
        write(&producer, 0, 0..1).await;
        // Others' records leave room for the refused one.
        world.recreate(10);
        world.inject(Fault::on(Api::Produce).times(1).error(codes::KAFKA_STORAGE_ERROR));
        let outcomes = join_all(send(&producer, 0, 20..22).await).await;
        assert_eq!(log(&world, 0)[10..], [21]);
        assert!(outcomes[0].as_ref().is_err_and(Error::may_be_written), "{outcomes:?}");
    });
}

#[test]
fn a_producer_id_that_the_cluster_no_longer_accepts_is_replaced() {
    simulate(async || {
        let world = World::new(1, 1, 0);
        let producer = producer(&world).await;
        write(&producer, 0, 0..2).await;
        world.clear_requests();
        let refusing = Fault::on(Api::Produce).error(codes::INVALID_PRODUCER_ID_MAPPING);
        let refusing = world.inject(refusing);
        let deliveries = send(&producer, 0, 2..6).await;
        while world.sent(Api::InitProducerId).is_empty() {
            sleep(millis(10)).await;
        }
        refusing.remove();
        assert_eq!(offsets(deliveries).await, all(2..6));
        assert_eq!(log(&world, 0), all(0..6));
    });
}

#[test]
fn batches_in_doubt_when_their_topic_is_created_again_are_not_written_to_the_new_one() {
    simulate(async || {
        let world = World::new(1, 1, 0);
        let producer = producer(&world).await;
        let deliveries = unanswered(&world, &producer).await;
        world.recreate(0);
        for error in join_all(deliveries).await.into_iter().map(Result::unwrap_err) {
            assert_eq!((error.kind(), error.may_be_written()), (ErrorKind::TopicRecreated, true));
        }
        write(&producer, 0, 4..6).await;
        assert_eq!(log(&world, 0), [4, 5]);
    });
}

#[test]
fn a_queued_record_for_a_partition_that_the_new_topic_lacks_fails_alone() {
    simulate(async || {
        let world = World::new(1, 8, 0);
        let producer = producer(&world).await;
        write(&producer, 7, 0..1).await;
        world.delete_topic(TOPIC);
        world.create_topic(TOPIC, 2);
        let (homeless, others) = (send(&producer, 7, 1..2).await, send(&producer, 1, 2..4).await);
        let error = join_all(homeless).await.remove(0).unwrap_err();
        assert_eq!((error.kind(), error.may_be_written()), (ErrorKind::UnknownPartition, false));
        assert_eq!(offsets(others).await, [0, 1]);
    });
}

#[test]
fn a_transaction_fails_once_it_is_seen_to_have_written_to_a_topic_that_is_gone() {
    under_both_protocols(async |new_world| {
        let world = new_world();
        let producer = transactional(&world).await;
        producer.begin_transaction().unwrap();
        write(&producer, 0, 0..2).await;
        // Before KIP-890 a transaction writes by name, so it learns of a new topic by a refusal.
        world.delete_topic(TOPIC);
        send(&producer, 0, 2..3).await;
        sleep(millis(100)).await;
        world.create_topic(TOPIC, 2);
        let error = producer.commit_transaction().await.unwrap_err();
        assert_eq!(
            (error.kind(), error.recovery()),
            (ErrorKind::TopicRecreated, Some(Recovery::Abort))
        );
        producer.abort_transaction().await.unwrap();
        producer.begin_transaction().unwrap();
        send(&producer, 0, 0..3).await;
        producer.commit_transaction().await.unwrap();
        assert_eq!(log(&world, 0), all(0..3));
    });
}

#[test]
fn news_of_a_new_topic_does_not_undo_a_commit_that_is_under_way() {
    under_both_protocols(async |new_world| {
        let world = new_world();
        let client = world.client().metadata_max_age(millis(500)).connect().await.unwrap();
        let producer = client.producer().build_transactional(TRANSACTIONAL_ID).await.unwrap();
        world.create_topic("kept", 1);
        producer.begin_transaction().unwrap();
        write(&producer, 0, 0..1).await;
        producer.send(ProducerRecord::to("kept").value(&value(0, 7))).await.unwrap();
        world.inject(Fault::on(Api::EndTxn).times(1).delay_reply(seconds(5)));
        let recreating = async {
            sleep(millis(500)).await;
            world.recreate(0);
        };
        tokio::join!(producer.commit_transaction(), recreating).0.unwrap();
        assert_eq!(log_of(&world, "kept", 0), [7]);
    });
}

#[test]
fn every_role_reports_another_cluster_that_has_given_our_producer_id_away() {
    simulate(async || {
        for versions in [Versions::Latest, Versions::Kafka21] {
            let world = World::speaking(versions, 3, 1, 0);
            let ours = client(&world).await;
            let outdated = ours.producer().build().unwrap();
            let consumer = ours.consumer().start(Start::Earliest).assign(world.partitions());
            let mut reader = Reader::new(consumer.unwrap());
            write(&outdated, 0, 0..1).await;
            reader.take(1).await;

            world.replace();
            world.create_topic(TOPIC, 1);
            let heir = producer(&world).await;
            write(&heir, 0, 10..13).await;

            let sent = async { try_send(&outdated, 0, 1).await?.await };
            let admin = ours.admin();
            let listed = admin.list_groups().await;
            for error in [sent.await.unwrap_err(), reader.next_error().await, listed.unwrap_err()] {
                assert_eq!((error.kind(), error.is_fatal()), (ErrorKind::ClusterReplaced, true));
            }
            assert_eq!(log(&world, 0), all(10..13));
        }
    });
}

#[test]
fn with_the_check_off_a_client_goes_on_in_another_cluster() {
    simulate(async || {
        let world = World::new(1, 1, 0);
        let client = world.client().check_cluster_id(false).connect().await.unwrap();
        world.replace();
        world.create_topic(TOPIC, 1);
        write(&client.producer().build().unwrap(), 0, 0..2).await;
        assert_eq!(log(&world, 0), [0, 1]);
    });
}
