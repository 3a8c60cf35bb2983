//! Old brokers, and services that only resemble Kafka.

use std::collections::BTreeSet;

use gracchus_mock::{Corruption, Request};
use test_support::embedded::*;

fn versions_sent(world: &World, api: Api) -> Vec<i16> {
    world.sent(api).iter().map(Request::version).collect()
}

async fn read_commit_and_resume(versions: Versions) -> World {
    let world = World::speaking(versions, 3, 3, BACKLOG);
    let mut reader = world.group_reader().await;
    reader.take(4000).await;
    reader.commit().await.unwrap();
    reader.close().await.unwrap();

    let mut reader = world.group_reader().await;
    reader.catch_up(&world).await;
    world.move_leader(TOPIC, 0, 2);
    world.stop_broker(3);
    world.fill_all(BACKLOG);
    reader.catch_up(&world).await;
    let ends = reader.end_offsets(world.partitions()).await.unwrap();
    assert!(ends.values().eq(&[2 * BACKLOG; 3]));
    world
}

#[test]
fn kafka_2_1_is_read_and_committed_to() {
    simulate(async || {
        let world = read_commit_and_resume(Versions::Kafka21).await;
        assert_eq!(versions_sent(&world, Api::Fetch).iter().max(), Some(&10));
        assert_eq!(versions_sent(&world, Api::OffsetForLeaderEpoch), [0i16; 0]);
    });
}

#[test]
fn event_hubs_is_read_and_committed_to() {
    simulate(async || {
        let world = read_commit_and_resume(Versions::EventHubs).await;
        assert_eq!(versions_sent(&world, Api::Fetch).iter().max(), Some(&6));
        assert_eq!(versions_sent(&world, Api::Metadata).iter().max(), Some(&5));
    });
}

#[test]
fn a_refusal_of_api_versions_is_followed_by_the_version_that_it_names() {
    simulate(async || {
        let world = World::new(1, 1, 0);
        let client = wire::intercepted(&world, |request| {
            let unsupported_but_0_to_3 = vec![0, 35, 0, 0, 0, 1, 0, 18, 0, 0, 0, 3];
            (request.version() > 3 && request.api_key() == wire::API_VERSIONS)
                .then_some(unsupported_but_0_to_3)
        });
        client.connect().await.unwrap();
        assert_eq!(versions_sent(&world, Api::ApiVersions), [3]);
    });
}

#[test]
fn a_refusal_of_api_versions_costs_no_second_connection_unless_the_first_is_closed() {
    simulate(async || {
        for hang_ups in [0, 1] {
            let world = World::new(1, 1, 0);
            let on_versions = || Fault::on(Api::ApiVersions);
            world.inject(on_versions().when(|r| r.version() > 2).error(codes::UNSUPPORTED_VERSION));
            world.inject(on_versions().when(|r| r.version() <= 2).times(hang_ups).disconnect());
            world.client().connect().await.unwrap();
            let connections = BTreeSet::from_iter(world.requests().iter().map(|r| r.connection()));
            assert_eq!(connections.len(), 1 + hang_ups);
        }
    });
}

#[test]
fn a_service_that_hangs_up_on_new_api_versions_is_asked_in_an_old_one() {
    simulate(async || {
        let world = World::new(1, 1, BACKLOG);
        world.inject(Fault::on(Api::ApiVersions).when(|r| r.version() > 2).disconnect());
        world.reader().await.catch_up(&world).await;
    });
}

#[test]
fn a_refusal_of_api_versions_that_does_not_parse_is_followed_by_an_old_version() {
    simulate(async || {
        let world = World::new(1, 1, BACKLOG);
        let client = wire::intercepted(&world, |request| {
            let unsupported_then_a_huge_count = vec![0, 35, 2, 0, 18, 0, 0, 0, 2, 0];
            (request.api_key() == wire::API_VERSIONS && request.version() > 2)
                .then_some(unsupported_then_a_huge_count)
        });
        world.reader_of(client, |c| c).await.catch_up(&world).await;

        let cut_off = Corruption::Truncate(9);
        world.inject(Fault::on(Api::ApiVersions).when(|r| r.version() > 2).corrupt(cut_off));
        world.reader().await.catch_up(&world).await;
    });
}

#[test]
fn a_service_that_refuses_every_handshake_is_given_up_after_a_few() {
    simulate(async || {
        let always = || Fault::on(Api::ApiVersions);
        for (fault, kind) in [
            (always().error(codes::UNSUPPORTED_VERSION), ErrorKind::Unsupported),
            (always().error(codes::INVALID_REQUEST), ErrorKind::Broker),
            (always().disconnect(), ErrorKind::NotKafka),
            (always().hang(), ErrorKind::Timeout),
        ] {
            let world = World::new(1, 1, 0);
            let fault = world.inject(fault);
            assert_eq!(world.client().connect().await.unwrap_err().kind(), kind);
            assert!(fault.hits() <= 5);
        }
    });
}

#[test]
fn a_client_id_with_commas_and_equals_signs_is_sent_as_it_is() {
    simulate(async || {
        const ID: &str = "app=billing,zone=eu 1,ü";
        let world = World::new(1, 1, BACKLOG);
        world.group_reader_of(world.client().client_id(ID)).await.catch_up(&world).await;
        assert!(world.requests().iter().all(|request| request.client_id() == ID));
    });
}
