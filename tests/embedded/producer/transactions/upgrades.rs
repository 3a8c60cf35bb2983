//! A cluster whose `transaction.version` changes under a live producer.

use super::*;

/// The default of `metadata_max_age`.
const CHECK_INTERVAL: std::time::Duration = seconds(300);

async fn producer_at(level: i16) -> (World, Producer) {
    let world =
        World::on(Cluster::builder().brokers(3).transaction_version(level).in_memory(), 2, 0);
    let builder = builder(&world).await.transaction_timeout(seconds(900));
    let producer = builder.build_transactional(TRANSACTIONAL_ID).await.unwrap();
    transact(&producer, 0..1).await.unwrap();
    (world, producer)
}

/// Checks the requests since the last check.
#[track_caller]
fn assert_spoke(world: &World, level: i16) {
    for (api, first_of_kip_890) in [(Api::Produce, 12), (Api::TxnOffsetCommit, 5), (Api::EndTxn, 5)]
    {
        let versions = Vec::from_iter(world.sent(api).iter().map(|it| it.version()));
        let fits = |version: &i16| (*version >= first_of_kip_890) == (level == 2);
        assert!(!versions.is_empty() && versions.iter().all(fits), "{api:?}: {versions:?}");
    }
    for api in [Api::AddPartitionsToTxn, Api::AddOffsetsToTxn] {
        assert_eq!(world.sent(api).is_empty(), level == 2, "{api:?}");
    }
    world.clear_requests();
}

#[test]
fn the_protocol_follows_the_cluster_between_transactions() {
    simulate(async || {
        for (old, new) in [(1, 2), (2, 1)] {
            let (world, producer) = producer_at(old).await;
            world.clear_requests();
            producer.begin_transaction().unwrap();
            write(&producer, 0, 1..2).await;
            world.set_transaction_version(new);
            sleep(CHECK_INTERVAL).await;
            write(&producer, 1, 1..2).await;
            let consumed = ConsumedOffsets::new(GROUP, [((TOPIC, 0), 2)]);
            producer.send_offsets(&consumed).await.unwrap();
            producer.commit_transaction().await.unwrap();
            // Under KIP-890, the commit itself brings the new epoch.
            assert_eq!(world.sent(Api::InitProducerId).len(), usize::from(old == 1));
            assert_spoke(&world, old);

            transact(&producer, 2..3).await.unwrap();
            assert_spoke(&world, new);
            assert_committed(&world, &[0, 1, 2], &[1, 2, 3]);
        }
    });
}

#[test]
fn watching_costs_one_request_in_each_interval() {
    simulate(async || {
        let (world, producer) = producer_at(1).await;
        let coordinator = world.sent(Api::EndTxn)[0].connection();
        world.clear_requests();
        for id in 1..100 {
            sleep(CHECK_INTERVAL / 40).await;
            transact(&producer, id..id + 1).await.unwrap();
        }
        let asked = world.sent(Api::ApiVersions).into_iter();
        assert_eq!(asked.filter(|it| it.connection() == coordinator).count(), 2);
        assert!(world.sent(Api::InitProducerId).is_empty());
    });
}

#[test]
fn a_late_write_of_the_older_protocol_does_not_join_the_next_transaction() {
    simulate(async || {
        let (world, producer) = producer_at(1).await;
        world.set_transaction_version(2);
        sleep(CHECK_INTERVAL).await;
        producer.begin_transaction().unwrap();
        // The first attempt arrives when the next transaction has its partition, and is long forgotten.
        world.inject(Fault::on(Api::Produce).times(1).stall(seconds(10)));
        write(&producer, 0, 1..2).await;
        write(&producer, 0, 2..9).await;
        world.inject(Fault::on(Api::EndTxn).times(1).stall(seconds(8)));
        producer.abort_transaction().await.unwrap();

        producer.begin_transaction().unwrap();
        write(&producer, 0, 9..10).await;
        sleep(seconds(20)).await;
        producer.commit_transaction().await.unwrap();
        assert_eq!(log(&world, 0), [0, 9]);
    });
}

#[test]
fn a_change_that_is_interrupted_is_finished_by_the_next_call() {
    let faults: [fn(Fault) -> Fault; 3] = [Fault::lose_reply, Fault::disconnect, Fault::hang];
    let cases =
        [Api::EndTxn, Api::InitProducerId].map(|api| faults.map(|fault| fault(Fault::on(api))));
    simulate_each(cases.into_iter().flatten(), async |fault| {
        let (world, producer) = producer_at(1).await;
        world.set_transaction_version(2);
        sleep(CHECK_INTERVAL).await;
        world.inject(fault);
        let error = transact(&producer, 1..2).await.unwrap_err();
        assert_eq!((error.recovery(), error.may_be_written()), (Some(Recovery::Retry), true));
        assert!(producer.begin_transaction().is_err());
        world.clear_faults();
        producer.commit_transaction().await.unwrap();

        world.clear_requests();
        transact(&producer, 2..3).await.unwrap();
        assert_spoke(&world, 2);
        assert_committed(&world, &[0, 1, 2], &[1, 2, 3]);
    });
}

#[test]
fn the_new_epoch_is_not_taken_from_a_successor() {
    simulate(async || {
        let (world, producer) = producer_at(1).await;
        world.set_transaction_version(2);
        sleep(CHECK_INTERVAL).await;
        world.inject(Fault::on(Api::EndTxn).times(1).delay_reply(seconds(1)));
        let taking_over = async {
            sleep(millis(500)).await;
            transactional(&world).await
        };
        let (outcome, successor) = tokio::join!(transact(&producer, 1..2), taking_over);
        let error = outcome.unwrap_err();
        assert_eq!((error.kind(), error.may_be_written()), (ErrorKind::Fenced, true), "{error}");
        transact(&successor, 2..3).await.unwrap();
        assert_committed(&world, &[0, 1, 2], &[1, 2, 3]);
    });
}
