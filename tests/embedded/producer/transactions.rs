//! Whether to retry, abort or give up, under both transaction protocols.

mod upgrades;

use gracchus::{ConsumedOffsets, Recovery, TopicPartition};
use gracchus_mock::Corruption;

use super::*;

const APIS: [Api; 6] = [
    Api::FindCoordinator,
    Api::AddPartitionsToTxn,
    Api::Produce,
    Api::AddOffsetsToTxn,
    Api::TxnOffsetCommit,
    Api::EndTxn,
];

/// Writes to both partitions, and commits the end of `ids` as the group's offset.
async fn transact(producer: &Producer, ids: Range<i64>) -> Result<(), Error> {
    producer.begin_transaction()?;
    for id in ids.clone() {
        try_send(producer, 0, id).await?;
        try_send(producer, 1, id).await?;
    }
    let consumed = ConsumedOffsets::new(GROUP, [(TopicPartition::new(TOPIC, 0), ids.end)]);
    producer.send_offsets(&consumed).await?;
    producer.commit_transaction().await
}

#[track_caller]
fn assert_committed(world: &World, ids: &[i64], offsets: &[i64]) {
    assert_eq!((&*log(world, 0), &*log(world, 1)), (ids, ids));
    assert_eq!(world.commits(0), offsets);
}

#[test]
fn passing_faults_go_unnoticed() {
    under_both_protocols(async |new_world| {
        let faults: [fn(Fault) -> Fault; 6] = [
            Fault::lose_reply,
            Fault::disconnect,
            Fault::hang,
            |fault| fault.error(codes::CONCURRENT_TRANSACTIONS),
            |fault| fault.error(codes::COORDINATOR_LOAD_IN_PROGRESS),
            |fault| fault.error(codes::NOT_COORDINATOR),
        ];
        for api in APIS.into_iter().chain([Api::InitProducerId]) {
            for fault in faults {
                let world = new_world();
                world.inject(fault(Fault::on(api).times(2)));
                let producer = transactional(&world).await;
                transact(&producer, 0..8).await.unwrap();
                world.move_coordinator(
                    TRANSACTIONAL_ID,
                    world.coordinator(TRANSACTIONAL_ID) % 3 + 1,
                );
                transact(&producer, 8..16).await.unwrap();
                assert_committed(&world, &all(0..16), &[8, 16]);
            }
        }
    });
}

#[test]
fn after_an_abortable_error_the_next_transaction_succeeds() {
    under_both_protocols(async |new_world| {
        for (api, code) in [
            (Api::Produce, codes::TRANSACTION_ABORTABLE),
            (Api::Produce, codes::OUT_OF_ORDER_SEQUENCE_NUMBER),
            (Api::Produce, codes::UNKNOWN_PRODUCER_ID),
            (Api::Produce, codes::TOPIC_AUTHORIZATION_FAILED),
            (Api::AddPartitionsToTxn, codes::TOPIC_AUTHORIZATION_FAILED),
            (Api::AddOffsetsToTxn, codes::GROUP_AUTHORIZATION_FAILED),
            (Api::TxnOffsetCommit, codes::ILLEGAL_GENERATION),
            (Api::EndTxn, codes::TRANSACTION_ABORTABLE),
        ] {
            let world = new_world();
            let producer = transactional(&world).await;
            transact(&producer, 0..2).await.unwrap();
            let fault = world.inject(Fault::on(api).times(1).error(code));
            world.inject(Fault::on(Api::InitProducerId).times(1).lose_reply());
            let outcome = transact(&producer, 2..9).await;
            if fault.hits() == 0 {
                assert!(matches!(api, Api::AddPartitionsToTxn | Api::AddOffsetsToTxn));
                continue;
            }
            let error = outcome.unwrap_err();
            assert_eq!((error.recovery(), error.code()), (Some(Recovery::Abort), Some(code)));
            let again = producer.commit_transaction().await.unwrap_err();
            assert_eq!(again.recovery(), Some(Recovery::Abort));
            producer.abort_transaction().await.unwrap();
            transact(&producer, 9..11).await.unwrap();
            assert_committed(&world, &[0, 1, 9, 10], &[2, 11]);
            producer.close().await.unwrap();
        }
    });
}

#[test]
fn after_a_fatal_error_every_call_says_to_give_up() {
    under_both_protocols(async |new_world| {
        for (api, code) in [
            (Api::Produce, codes::TRANSACTIONAL_ID_AUTHORIZATION_FAILED),
            (Api::Produce, codes::INVALID_PRODUCER_ID_MAPPING),
            (Api::TxnOffsetCommit, codes::TRANSACTIONAL_ID_AUTHORIZATION_FAILED),
            (Api::EndTxn, codes::PRODUCER_FENCED),
            (Api::EndTxn, codes::INVALID_PRODUCER_EPOCH),
            (Api::EndTxn, codes::INVALID_TXN_STATE),
        ] {
            let world = new_world();
            let producer = transactional(&world).await;
            world.inject(Fault::on(api).times(1).error(code));
            for error in [
                transact(&producer, 0..3).await.unwrap_err(),
                producer.abort_transaction().await.unwrap_err(),
                producer.commit_transaction().await.unwrap_err(),
                producer.begin_transaction().unwrap_err(),
                try_send(&producer, 0, 3).await.unwrap_err(),
            ] {
                assert_eq!((error.recovery(), error.code()), (Some(Recovery::GiveUp), Some(code)));
            }
        }
    });
}

#[test]
fn a_commit_whose_answer_is_missing_or_damaged_can_only_be_retried() {
    under_both_protocols(async |new_world| {
        let faults: [fn(Fault) -> Fault; 4] = [
            Fault::lose_reply,
            Fault::hang,
            |fault| fault.corrupt(Corruption::Truncate(1)),
            |fault| fault.corrupt(Corruption::HugeSize),
        ];
        for fault in faults {
            let world = new_world();
            let producer = transactional(&world).await;
            world.inject(fault(Fault::on(Api::EndTxn)));
            let error = transact(&producer, 0..3).await.unwrap_err();
            assert_eq!(error.recovery(), Some(Recovery::Retry), "{error}");
            assert_eq!(producer.abort_transaction().await.unwrap_err().kind(), ErrorKind::Usage);
            world.clear_faults();
            producer.commit_transaction().await.unwrap();
            transact(&producer, 3..5).await.unwrap();
            assert_committed(&world, &all(0..5), &[3, 5]);
        }
    });
}

#[test]
fn a_transaction_that_was_committed_is_never_reported_as_aborted() {
    under_both_protocols(async |new_world| {
        let world = new_world();
        let producer = transactional(&world).await;
        world.inject(Fault::on(Api::EndTxn).times(1).lose_reply());
        world.inject(Fault::on(Api::EndTxn).times(1).error(codes::INVALID_REQUEST));
        producer.begin_transaction().unwrap();
        send(&producer, 0, 0..3).await;
        producer.commit_transaction().await.unwrap_err();
        producer.abort_transaction().await.unwrap_err();
        assert_eq!(log(&world, 0), all(0..3));
    });
}

#[test]
fn a_commit_that_trips_the_coordinator_is_repeated_for_a_clear_answer() {
    under_both_protocols(async |new_world| {
        for is_taken_over in [false, true] {
            let world = new_world();
            let producer = transactional(&world).await;
            producer.begin_transaction().unwrap();
            write(&producer, 0, 0..3).await;
            if is_taken_over {
                transactional(&world).await;
            }
            world.inject(Fault::on(Api::EndTxn).times(1).error(codes::UNKNOWN_SERVER_ERROR));

            let outcome = producer.commit_transaction().await.map_err(|error| error.kind());

            assert_eq!(outcome, if is_taken_over { Err(ErrorKind::Fenced) } else { Ok(()) });
        }
    });
}

#[test]
fn a_zombie_is_fenced_and_its_records_are_aborted() {
    under_both_protocols(async |new_world| {
        for writes_again in [false, true] {
            let world = new_world();
            let zombie = transactional(&world).await;
            zombie.begin_transaction().unwrap();
            write(&zombie, 0, 0..3).await;
            let heir = transactional(&world).await;
            let error = if writes_again {
                failure(&zombie, 0, 3).await
            } else {
                zombie.commit_transaction().await.unwrap_err()
            };
            assert_eq!(
                (error.kind(), error.recovery()),
                (ErrorKind::Fenced, Some(Recovery::GiveUp))
            );
            assert_eq!(zombie.abort_transaction().await.unwrap_err().kind(), ErrorKind::Fenced);
            transact(&heir, 5..7).await.unwrap();
            assert_committed(&world, &[5, 6], &[7]);
        }
    });
}

#[test]
fn a_transaction_that_outlives_its_timeout_says_so_and_under_kip_890_an_abort_mends_it() {
    simulate(async || {
        for (level, writes_again) in [(1, false), (1, true), (2, false), (2, true)] {
            let world = World::on(Cluster::builder().transaction_version(level).in_memory(), 2, 0);
            let builder = builder(&world).await.transaction_timeout(seconds(10));
            let producer = builder.build_transactional(TRANSACTIONAL_ID).await.unwrap();
            producer.begin_transaction().unwrap();
            write(&producer, 0, 0..3).await;
            sleep(seconds(11)).await;
            if writes_again {
                send(&producer, 0, 3..4).await;
            }
            let error = producer.commit_transaction().await.unwrap_err();
            assert!(error.to_string().contains("timeout of 10s"), "{error}");
            assert_committed(&world, &[], &[]);
            if level == 1 {
                assert_eq!(error.recovery(), Some(Recovery::GiveUp));
                continue;
            }
            assert_eq!(error.recovery(), Some(Recovery::Abort));
            producer.abort_transaction().await.unwrap();
            transact(&producer, 5..7).await.unwrap();
            assert_committed(&world, &[5, 6], &[7]);
        }
    });
}

/// Only the coordinator may raise a transactional producer's epoch, so nothing can follow the gap.
#[test]
fn a_send_that_runs_out_of_time_ends_the_others_of_its_transaction() {
    under_both_protocols(async |new_world| {
        let world = new_world();
        let producer = transactional(&world).await;
        producer.begin_transaction().unwrap();
        world.inject(Fault::on(Api::Produce).error(codes::NOT_ENOUGH_REPLICAS));
        let first = try_send(&producer, 0, 0).await.unwrap();
        sleep(seconds(10)).await;
        let second = try_send(&producer, 0, 1).await.unwrap();
        assert_eq!(first.await.unwrap_err().recovery(), Some(Recovery::Abort));
        world.clear_faults();
        world.clear_requests();
        assert_eq!(second.await.unwrap_err().recovery(), Some(Recovery::Abort));
        assert_eq!(world.sent(Api::Produce).len(), 0);
        producer.abort_transaction().await.unwrap();
        transact(&producer, 2..4).await.unwrap();
        assert_committed(&world, &[2, 3], &[4]);
    });
}

#[test]
fn an_abort_drops_what_is_queued_and_in_flight() {
    simulate(async || {
        for (versions, level) in
            [(Versions::Latest, 2), (Versions::Latest, 1), (Versions::Kafka21, 1)]
        {
            let cluster = Cluster::builder().versions(versions).transaction_version(level);
            let world = World::on(cluster.in_memory(), 2, 0);
            let producer = transactional(&world).await;
            producer.begin_transaction().unwrap();
            write(&producer, 0, 0..1).await;
            world.inject(Fault::on(Api::Produce).times(1).delay(seconds(1)));
            let pending = send(&producer, 0, 1..20).await;
            sleep(millis(100)).await;
            producer.abort_transaction().await.unwrap();
            for outcome in join_all(pending).await {
                assert_eq!(outcome.unwrap_err().kind(), ErrorKind::Aborted);
            }
            transact(&producer, 20..22).await.unwrap();
            assert_committed(&world, &[20, 21], &[22]);
        }
    });
}

#[test]
fn a_reader_waits_for_the_offsets_of_an_open_transaction() {
    under_both_protocols(async |new_world| {
        let world = new_world();
        world.fill(0, 10);
        let producer = transactional(&world).await;
        producer.begin_transaction().unwrap();
        let consumed = ConsumedOffsets::new(GROUP, [(TopicPartition::new(TOPIC, 0), 7)]);
        producer.send_offsets(&consumed).await.unwrap();
        let mut reader = world.group_reader().await;
        reader.expect(0, 7);
        reader.errors_during(seconds(3)).await;
        assert!(world.fetch_offsets(0).is_empty());
        producer.commit_transaction().await.unwrap();
        reader.take(3).await;
    });
}

#[test]
fn before_kafka_2_5_a_producer_gives_up_if_another_has_come_before_its_new_epoch() {
    simulate(async || {
        let world = World::speaking(Versions::Kafka21, 1, 1, 0);
        let old = transactional(&world).await;
        let fail_a_send = async || {
            old.begin_transaction().unwrap();
            world.inject(Fault::on(Api::Produce).times(1).error(codes::TOPIC_AUTHORIZATION_FAILED));
            failure(&old, 0, 0).await;
        };
        fail_a_send().await;
        old.abort_transaction().await.unwrap();

        fail_a_send().await;
        world.inject(Fault::on(Api::InitProducerId).times(1).delay(seconds(1)));
        let taking_over = async {
            sleep(millis(500)).await;
            transactional(&world).await
        };
        let error = tokio::join!(old.abort_transaction(), taking_over).0.unwrap_err();
        assert_eq!((error.kind(), error.recovery()), (ErrorKind::Fenced, Some(Recovery::GiveUp)));
    });
}

#[test]
fn an_abort_that_waits_for_a_request_ends_when_the_answer_says_that_it_is_fenced() {
    under_both_protocols(async |new_world| {
        let world = new_world();
        let old = transactional(&world).await;
        old.begin_transaction().unwrap();
        write(&old, 0, 0..1).await;
        world.inject(Fault::on(Api::Produce).times(1).delay(seconds(1)));
        send(&old, 0, 1..2).await;
        sleep(millis(100)).await;
        let aborting = timeout(seconds(10), old.abort_transaction());
        let (aborted, _successor) = tokio::join!(aborting, transactional(&world));
        assert_eq!(aborted.expect("it hangs").unwrap_err().recovery(), Some(Recovery::GiveUp));
    });
}
