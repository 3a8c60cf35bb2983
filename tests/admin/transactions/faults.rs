//! Lost answers, old brokers, and the number of requests.

use gracchus::admin::{TransactionFilter, TransactionToAbort};
use test_support::embedded::*;

use super::*;

fn partition() -> TopicPartition {
    TopicPartition::new(TOPIC, 0)
}

async fn connect(world: &World) -> Client {
    world.client().request_timeout(seconds(2)).connect().await.unwrap()
}

#[test]
fn a_repeated_abort_spares_the_producers_next_transaction() {
    simulate(async || {
        // Under the older protocol the next transaction has the same epoch.
        let world = World::on(Cluster::builder().transaction_version(1).in_memory(), 1, 0);
        let client = connect(&world).await;
        let (admin, producer) =
            (client.admin(), with_open_transaction(&client, "id", &partition()).await);
        world.inject(Fault::on(Api::WriteTxnMarkers).times(1).delay_reply(seconds(5)));
        let moving_on = async {
            sleep(seconds(1)).await;
            producer.abort_transaction().await.unwrap();
            producer.begin_transaction().unwrap();
            write(&producer, &partition(), "next").await.unwrap()
        };
        let aborting = admin.abort_transactions([TransactionToAbort::starting_at(partition(), 0)]);
        let (results, next) = tokio::join!(aborting, moving_on);
        only(results).unwrap();
        assert_eq!(open_offsets(&admin, &partition()).await, [next]);
        assert_eq!(world.sent(Api::WriteTxnMarkers).len(), 1);
    });
}

#[test]
fn an_unanswered_abort_is_repeated_only_if_it_is_seen_to_be_needed() {
    simulate(async || {
        let faults: [fn(Fault) -> Fault; 2] = [Fault::lose_reply, Fault::disconnect];
        for (fault, requests) in faults.into_iter().zip([1, 2]) {
            let world = World::new(3, 1, 0);
            let client = connect(&world).await;
            let (admin, _open) =
                (client.admin(), with_open_transaction(&client, "id", &partition()).await);
            world.inject(fault(Fault::on(Api::WriteTxnMarkers).times(1)));
            let [open, absent] = [0, 9].map(|at| TransactionToAbort::starting_at(partition(), at));
            let results = admin.abort_transactions([open.clone(), absent.clone()]).await;
            assert!(results[&open].is_ok(), "{results:?}");
            assert!(!results[&absent].as_ref().unwrap_err().may_be_written());
            assert_eq!(open_offsets(&admin, &partition()).await, [0; 0]);
            assert_eq!(world.sent(Api::WriteTxnMarkers).len(), requests);
        }
    });
}

#[test]
fn an_unanswered_abort_by_producer_is_left_in_doubt() {
    simulate(async || {
        let world = World::new(1, 1, 0);
        let client = connect(&world).await;
        let (admin, _open) =
            (client.admin(), with_open_transaction(&client, "id", &partition()).await);
        let open = described(&admin, "id").await;
        let of_epoch =
            |epoch| TransactionToAbort::of_producer(partition(), open.producer_id(), epoch, 0);
        world.inject(Fault::on(Api::WriteTxnMarkers).times(1).lose_reply());
        let error =
            only(admin.abort_transactions([of_epoch(open.producer_epoch())]).await).unwrap_err();
        assert!(error.may_be_written() && !error.is_retriable(), "{error}");
        let error = only(admin.abort_transactions([of_epoch(1 << 16)]).await).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Usage);
        assert_eq!(world.sent(Api::WriteTxnMarkers).len(), 1);
    });
}

#[test]
fn an_unanswered_fence_spares_a_producer_that_starts_meanwhile_and_the_other_ids_go_on() {
    simulate(async || {
        let world = World::new(1, 1, 0);
        let client = connect(&world).await;
        let admin = client.admin();
        world.inject(Fault::on(Api::InitProducerId).times(1).delay_reply(seconds(5)));
        let starting = async {
            sleep(seconds(1)).await;
            with_open_transaction(&client, "a", &partition()).await
        };
        let (results, successor) = tokio::join!(admin.fence_producers(["a", "b", "c"]), starting);
        let error = results["a"].as_ref().unwrap_err();
        assert!(error.may_be_written() && !error.is_retriable(), "{error}");
        assert!(results["b"].is_ok() && results["c"].is_ok(), "{results:?}");
        successor.commit_transaction().await.unwrap();

        world.inject(Fault::on(Api::InitProducerId).times(1).lose_reply());
        assert!(only(admin.terminate_transactions(["b"]).await).unwrap_err().may_be_written());
        assert_eq!(described(&admin, "b").await.producer_epoch(), 1);
    });
}

#[test]
fn requests_follow_the_brokers_and_passing_faults_go_unnoticed() {
    simulate(async || {
        let world = World::new(3, 90, 0);
        let ids = Vec::from_iter((0..300).map(|number| format!("id-{number}")));
        connect(&world).await.admin().fence_producers(&ids).await.all().unwrap();
        let admin = connect(&world).await.admin();
        let ask = async || {
            let described = admin.describe_transactions(&ids).await.all().unwrap();
            let listed = admin.list_transactions(TransactionFilter::new()).await.unwrap();
            let coordinators = described.values().map(TransactionInfo::coordinator);
            assert!(listed.iter().map(|it| it.coordinator()).eq(coordinators));
            assert_eq!(admin.describe_producers(world.partitions()).await.all().unwrap().len(), 90);
        };
        world.clear_requests();
        ask().await;
        let apis = [Api::DescribeTransactions, Api::ListTransactions, Api::DescribeProducers];
        assert_eq!(apis.map(|api| world.sent(api).len()), [3; 3]);
        assert_eq!(world.sent(Api::FindCoordinator).len(), 1 + 3);

        let codes = [
            codes::NOT_COORDINATOR,
            codes::COORDINATOR_LOAD_IN_PROGRESS,
            codes::NOT_LEADER_OR_FOLLOWER,
        ];
        let faults = apis.iter().zip(codes).map(|(api, code)| Fault::on(*api).times(2).error(code));
        let faults = Vec::from_iter(faults.map(|fault| world.inject(fault)));
        ask().await;
        assert!(faults.iter().all(|fault| fault.hits() == 2));
    });
}

#[test]
fn an_old_broker_can_fence_and_names_the_release_for_the_rest() {
    simulate(async || {
        let world = World::speaking(Versions::Kafka21, 1, 1, 0);
        let client = connect(&world).await;
        let (admin, open) =
            (client.admin(), with_open_transaction(&client, "id", &partition()).await);
        let list = async |filter| admin.list_transactions(filter).await.unwrap_err();
        let abort = TransactionToAbort::starting_at(partition(), 0);
        for (error, release) in [
            (only(admin.describe_producers([partition()]).await).unwrap_err(), "2.8"),
            (only(admin.abort_transactions([abort]).await).unwrap_err(), "2.8"),
            (only(admin.describe_transactions(["id"]).await).unwrap_err(), "3.0"),
            (list(TransactionFilter::new()).await, "3.0"),
            (list(TransactionFilter::new().older_than(seconds(1))).await, "3.8"),
            (list(TransactionFilter::new().id_pattern(".*")).await, "4.1"),
        ] {
            assert_eq!(error.kind(), ErrorKind::Unsupported, "{error}");
            assert!(error.to_string().contains(release) && !error.may_be_written(), "{error}");
        }
        only(admin.terminate_transactions(["id"]).await).unwrap();
        assert_eq!(open.commit_transaction().await.unwrap_err().kind(), ErrorKind::Fenced);
    });
}
