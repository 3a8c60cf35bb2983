//! Dropping, closing, idling, and lasting trouble.

use tokio::runtime::Handle;

use super::*;

const WATCHED_SECONDS: usize = 20;
const PARTITIONS: i32 = 40;
const OUTAGES: [fn(&World); 2] =
    [|world| world.stop_broker(1), |world| drop(world.inject(Fault::on_any().hang()))];

#[test]
fn dropping_a_producer_in_trouble_fails_its_sends_and_leaves_nothing_running() {
    simulate(async || {
        for (outage, in_transaction) in OUTAGES.into_iter().flat_map(|o| [(o, false), (o, true)]) {
            let world = World::on(Cluster::builder().transaction_version(1).in_memory(), 2, 0);
            sleep(millis(1)).await;
            let tasks_before = Handle::current().metrics().num_alive_tasks();
            let producer =
                if in_transaction { transactional(&world).await } else { producer(&world).await };
            assert_eq!(producer.begin_transaction().is_ok(), in_transaction);
            write(&producer, 0, 0..1).await;
            outage(&world);
            let mut pending = send(&producer, 0, 1..9).await;
            pending.extend(send(&producer, 1, 0..9).await);
            sleep(seconds(7)).await;
            drop(producer);
            for outcome in join_all(pending).await {
                assert_eq!(outcome.unwrap_err().kind(), ErrorKind::Closed);
            }
            sleep(millis(1)).await;
            assert!(Handle::current().metrics().num_alive_tasks() <= tasks_before);
            assert_eq!(world.open_connections(), 0);
        }
    });
}

#[test]
fn closing_ends_by_its_deadline_and_reports_what_is_left() {
    simulate(async || {
        for (outage, unknown) in OUTAGES.into_iter().zip([false, true]) {
            let world = World::new(1, 1, 0);
            let producer = builder(&world).await.close_timeout(seconds(5)).build().unwrap();
            write(&producer, 0, 0..1).await;
            outage(&world);
            sleep(millis(1)).await;
            send(&producer, 0, 1..3).await;
            let (clone, started) = (producer.clone(), Instant::now());
            let error = producer.close().await.unwrap_err();
            assert_eq!(started.elapsed(), seconds(5));
            assert_eq!((error.kind(), error.may_be_written()), (ErrorKind::Timeout, unknown));
            assert_eq!(try_send(&clone, 0, 3).await.unwrap_err().kind(), ErrorKind::Closed);
        }
    });
}

#[test]
fn flushing_ends_the_linger_and_an_idle_producer_is_silent() {
    simulate(async || {
        let world = World::new(3, 3, 0);
        let producer = client(&world).await.producer().linger(seconds(60)).build().unwrap();
        send(&producer, 0, 0..10).await;
        sleep(seconds(1)).await;
        assert!(log(&world, 0).is_empty());
        timeout(seconds(1), producer.flush()).await.unwrap().unwrap();
        assert_eq!((log(&world, 0), world.sent(Api::Produce).len()), (all(0..10), 1));
        world.clear_requests();
        sleep(seconds(200)).await;
        assert_eq!(world.requests().len(), 0);
    });
}

#[test]
fn lasting_trouble_is_retried_slowly() {
    simulate(async || {
        let refusals = [
            (Api::Produce, codes::NOT_LEADER_OR_FOLLOWER),
            (Api::Produce, codes::NOT_ENOUGH_REPLICAS),
            (Api::Produce, codes::OUT_OF_ORDER_SEQUENCE_NUMBER),
            (Api::Produce, codes::UNKNOWN_PRODUCER_ID),
            (Api::InitProducerId, codes::COORDINATOR_LOAD_IN_PROGRESS),
            (Api::AddPartitionsToTxn, codes::CONCURRENT_TRANSACTIONS),
            (Api::AddPartitionsToTxn, codes::NOT_COORDINATOR),
        ];
        let refusals = refusals.map(|(api, code)| (api, Fault::on(api).error(code)));
        let cuts = [Api::Produce, Api::InitProducerId, Api::AddPartitionsToTxn]
            .map(|api| (api, Fault::on(api).disconnect()));
        for (case, (api, fault)) in refusals.into_iter().chain(cuts).enumerate() {
            let cluster = Cluster::builder().transaction_version(1).in_memory();
            let world = World::on(cluster, PARTITIONS, 0);
            let producer = match api {
                Api::AddPartitionsToTxn => transactional(&world).await,
                _ => producer(&world).await,
            };
            assert_eq!(producer.begin_transaction().is_ok(), api == Api::AddPartitionsToTxn);
            world.inject(fault);
            for partition in 0..PARTITIONS {
                send(&producer, partition, 0..3).await;
                sleep(millis(13)).await;
            }
            sleep(seconds(5)).await;
            world.clear_requests();
            sleep(seconds(WATCHED_SECONDS as u64)).await;
            assert!(!world.sent(api).is_empty(), "case {case} is not retried");
            for api in world.requests().iter().map(|request| request.api()) {
                let count = world.sent(api).len();
                assert!(count <= 5 * WATCHED_SECONDS, "{count} of {api:?} in case {case}");
            }
        }
    });
}

#[test]
fn many_missing_partitions_cost_one_lookup_and_spare_the_real_ones() {
    simulate(async || {
        let world = World::new(1, 2, 0);
        let (producer, began) = (producer(&world).await, Instant::now());
        for partition in 5..20 {
            let record = gracchus::ProducerRecord::to(TOPIC).partition(partition);
            let error = producer.send(record).await.unwrap_err();
            assert_eq!(error.kind(), ErrorKind::UnknownPartition);
            assert_eq!(error.topic_partition().unwrap().partition(), partition);
        }
        assert!(began.elapsed() < seconds(5));
        write(&producer, 1, 0..1).await;
    });
}

#[test]
fn a_refused_send_rewinds_a_transactor_rather_than_skip_its_input() {
    simulate(async || {
        let world = World::new(1, 1, 10);
        let reading = world.client().connect().await.unwrap().consumer().group(GROUP);
        let reading = reading.auto_commit(false).start(Start::Earliest).assign([(TOPIC, 0)]);
        let mut job =
            gracchus::Transactor::new(reading.unwrap(), transactional(&world).await).unwrap();
        job.next_batch().await.unwrap().unwrap();
        let refused = job.send(gracchus::ProducerRecord::to("not a topic")).await;
        assert_eq!(refused.unwrap_err().kind(), ErrorKind::Usage);
        sleep(seconds(1)).await;
        let again = job.next_batch().await.unwrap().unwrap();
        assert_eq!(again.get(0).unwrap().offset(), 0);
        assert_eq!(world.committed(GROUP, TOPIC, 0), None);
    });
}

#[test]
fn by_default_a_batch_waits_only_while_its_broker_has_a_request_to_answer() {
    simulate(async || {
        let world = World::new(1, 1, 0);
        let producer = client(&world).await.producer().build().unwrap();
        write(&producer, 0, 0..1).await;
        let started = Instant::now();
        write(&producer, 0, 1..2).await;
        assert_eq!(started.elapsed(), millis(0));

        world.clear_requests();
        world.inject(Fault::on(Api::Produce).delay_reply(millis(4)));
        for id in 2..5 {
            send(&producer, 0, id..id + 1).await;
            sleep(millis(1)).await;
        }
        sleep(seconds(1)).await;
        assert_eq!((log(&world, 0), world.sent(Api::Produce).len()), (all(0..5), 2));
    });
}
