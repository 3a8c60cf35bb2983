//! Deadlines, cancelled requests, and brokers that change their addresses.

use gracchus::Client;
use test_support::embedded::*;

#[test]
fn a_request_without_an_answer_is_sent_again_on_a_new_connection_at_its_deadline() {
    simulate(async || {
        for api in [Api::Fetch, Api::ListOffsets, Api::OffsetFetch, Api::FindCoordinator] {
            let world = World::new(1, 1, BACKLOG);
            world.inject(Fault::on(api).times(1).hang());
            let client = world.client().request_timeout(seconds(5));
            world.group_reader_of(client).await.catch_up(&world).await;
            let sent = world.sent(api);
            let waited = sent[1].received_at() - sent[0].received_at();
            assert!((seconds(5)..=seconds(11)).contains(&waited), "{api:?}: {waited:?}");
            assert_ne!(sent[0].connection(), sent[1].connection());
        }
    });
}

#[test]
fn a_long_poll_may_outlast_the_request_timeout() {
    simulate(async || {
        let world = World::new(1, 1, 0);
        let client = world.client().request_timeout(seconds(1));
        let mut reader = world.reader_of(client, |c| c.fetch_max_wait(seconds(10))).await;
        reader.run_for(seconds(35)).await;
        assert_eq!(world.sent(Api::Fetch).len(), 4);
        assert!(reader.events.is_empty());
    });
}

#[test]
fn every_call_ends_at_the_api_timeout_when_the_cluster_is_silent() {
    simulate(async || {
        let world = World::new(3, 1, BACKLOG);
        let reader = world.group_reader_of(world.client().api_timeout(seconds(45))).await;
        world.inject(Fault::on_any().hang());
        let started = Instant::now();
        let (position, ends, committed, commit) = tokio::join!(
            reader.position((TOPIC, 0)),
            reader.end_offsets([(TOPIC, 0)]),
            reader.committed([(TOPIC, 0)]),
            reader.commit_offsets([((TOPIC, 0), 1)]),
        );
        for error in [position.err(), ends.err(), committed.err(), commit.err()] {
            assert_eq!(error.unwrap().kind(), ErrorKind::Timeout);
        }
        assert_eq!(started.elapsed(), seconds(45));
    });
}

#[test]
fn a_silent_broker_holds_up_only_its_own_partitions() {
    simulate(async || {
        let world = World::new(3, 3, BACKLOG);
        world.inject(Fault::on_any().broker(1).hang());
        let started = Instant::now();
        let mut reader = world.reader().await;
        reader.read_to(1, BACKLOG).await;
        reader.read_to(2, BACKLOG).await;
        assert!(started.elapsed() < seconds(3), "{:?}", started.elapsed());
    });
}

#[test]
fn a_request_cancelled_in_the_middle_of_its_write_does_not_harm_the_next() {
    simulate(async || {
        let world = World::new(1, 1, 0);
        let client = wire::trickling(&world, millis(10)).connect().await.unwrap();
        let long_name = "x".repeat(200);
        for patience in [5, 15, 105] {
            timeout(millis(patience), client.partitions_for(&long_name)).await.unwrap_err();
            assert_eq!(client.partitions_for(TOPIC).await.unwrap().len(), 1);
        }
        assert_eq!(world.sent(Api::ApiVersions).len(), 1);
    });
}

#[test]
fn a_broker_that_returns_at_another_address_is_found() {
    simulate(async || {
        let world = World::new(3, 3, BACKLOG);
        let mut reader = world.group_reader().await;
        reader.catch_up(&world).await;
        for broker in 1..=3 {
            world.relocate_broker(broker);
            world.fill_all(500);
            reader.catch_up(&world).await;
            reader.commit().await.unwrap();
        }
    });
}

#[test]
fn a_cluster_that_moved_altogether_is_found_through_its_bootstrap_name() {
    simulate(async || {
        let world = std::sync::Arc::new(World::new(3, 3, BACKLOG));
        let (names, connect) = (world.clone(), world.connector());
        let resolving = move |host: String, port| {
            let current = names.bootstrap();
            let (first_host, first_port) =
                current.split(',').next().and_then(|first| first.rsplit_once(':')).unwrap();
            match &*host {
                "kafka.test" => connect(first_host.to_owned(), first_port.parse().unwrap()),
                _ => connect(host, port),
            }
        };
        let client = Client::builder("kafka.test").connector(resolving).replayable(1);
        let mut reader = world.group_reader_of(client).await;
        reader.catch_up(&world).await;
        (1..=3).for_each(|broker| world.relocate_broker(broker));
        world.fill_all(BACKLOG);
        reader.catch_up(&world).await;
        reader.commit().await.unwrap();
    });
}

#[test]
fn a_demand_to_bootstrap_again_is_obeyed_without_an_error() {
    simulate(async || {
        let world = World::new(3, 3, BACKLOG);
        let mut reader = world.reader().await;
        reader.catch_up(&world).await;
        let demand = Fault::on(Api::Metadata).times(8).top_level_error(codes::REBOOTSTRAP_REQUIRED);
        let demand = world.inject(demand);
        world.stop_broker(2);
        world.fill_all(BACKLOG);
        reader.catch_up(&world).await;
        assert_eq!(demand.hits(), 8);
    });
}

#[test]
fn connecting_waits_for_a_cluster_that_is_starting() {
    simulate(async || {
        let world = World::new(1, 1, 0);
        let client = world.client();
        world.stop_broker(1);
        assert_eq!(client.clone().connect().await.unwrap_err().kind(), ErrorKind::Unreachable);
        let starting = async {
            sleep(seconds(20)).await;
            world.start_broker(1);
        };
        tokio::join!(client.wait_for_cluster(seconds(30)).connect(), starting).0.unwrap();
    });
}
