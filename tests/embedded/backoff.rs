//! Lasting trouble costs the cluster few requests, and a throttle is honoured.

use test_support::embedded::*;

const WATCHED_SECONDS: usize = 30;
/// Enough to multiply the requests if each partition were retried on a timer of its own.
const PARTITIONS: i32 = 40;

/// Fails if any API is called more than a few times a second, once the backoff has grown.
async fn assert_calm(world: &World, reader: &mut Reader, trouble: &str) {
    reader.errors_during(seconds(5)).await;
    world.clear_requests();
    reader.errors_during(seconds(WATCHED_SECONDS as u64)).await;
    let requests = world.requests();
    for api in requests.iter().map(|request| request.api()) {
        let count = requests.iter().filter(|request| request.api() == api).count();
        assert!(count <= 5 * WATCHED_SECONDS, "{count} of {api:?} under {trouble}");
    }
}

#[test]
fn lasting_errors_are_retried_slowly() {
    simulate(async || {
        for (api, code) in [
            (Api::Fetch, codes::NOT_LEADER_OR_FOLLOWER),
            (Api::Fetch, codes::UNKNOWN_LEADER_EPOCH),
            (Api::Fetch, codes::OFFSET_OUT_OF_RANGE),
            (Api::Fetch, codes::TOPIC_AUTHORIZATION_FAILED),
            (Api::ListOffsets, codes::OFFSET_NOT_AVAILABLE),
            (Api::ListOffsets, codes::TOPIC_AUTHORIZATION_FAILED),
            (Api::Metadata, codes::LEADER_NOT_AVAILABLE),
            (Api::Metadata, codes::UNKNOWN_TOPIC_OR_PARTITION),
            (Api::Metadata, codes::TOPIC_AUTHORIZATION_FAILED),
            (Api::OffsetFetch, codes::NOT_COORDINATOR),
            (Api::OffsetFetch, codes::UNSTABLE_OFFSET_COMMIT),
            (Api::FindCoordinator, codes::COORDINATOR_NOT_AVAILABLE),
        ] {
            let world = World::new(1, PARTITIONS, 1);
            let mut reader = world.group_reader().await;
            world.inject(Fault::on(api).error(code));
            assert_calm(&world, &mut reader, &format!("code {code} of {api:?}")).await;
        }
    });
}

#[test]
fn lasting_disconnections_are_retried_slowly() {
    simulate(async || {
        for api in [Api::Fetch, Api::ListOffsets, Api::Metadata, Api::OffsetFetch] {
            let world = World::new(1, PARTITIONS, 1);
            let mut reader = world.group_reader().await;
            world.inject(Fault::on(api).disconnect());
            assert_calm(&world, &mut reader, &format!("disconnections of {api:?}")).await;
        }
    });
}

#[test]
fn lasting_session_errors_are_retried_slowly() {
    simulate(async || {
        for code in [codes::FETCH_SESSION_ID_NOT_FOUND, codes::FETCH_SESSION_TOPIC_ID_ERROR] {
            let world = World::new(1, PARTITIONS, 1);
            let mut reader = world.reader().await;
            world.inject(Fault::on(Api::Fetch).top_level_error(code));
            assert_calm(&world, &mut reader, &format!("code {code}")).await;
        }
    });
}

#[test]
fn partitions_without_a_leader_are_looked_up_slowly() {
    simulate(async || {
        let world = World::new(1, PARTITIONS, 1);
        let mut reader = world.reader().await;
        reader.catch_up(&world).await;
        world.partitions().for_each(|(topic, partition)| world.remove_leader(topic, partition));
        assert_calm(&world, &mut reader, "a lack of leaders").await;
    });
}

#[test]
fn partitions_that_fail_one_after_another_come_to_share_their_retries() {
    simulate(async || {
        let world = World::new(1, PARTITIONS, 1);
        let mut reader = world.reader().await;
        reader.catch_up(&world).await;
        for (topic, partition) in world.partitions() {
            world.remove_leader(topic, partition);
            reader.run_for(millis(130)).await;
        }
        assert_calm(&world, &mut reader, "a spreading lack of leaders").await;
    });
}

#[test]
fn a_failing_commit_is_retried_slowly_until_its_deadline() {
    simulate(async || {
        let world = World::new(1, 1, 1);
        let reader = world.group_reader().await;
        let fault = world.inject(Fault::on(Api::OffsetCommit).error(codes::NOT_COORDINATOR));
        let started = Instant::now();
        let error = reader.commit_offsets([((TOPIC, 0), 1)]).await.unwrap_err();
        assert_eq!((error.kind(), started.elapsed()), (ErrorKind::Timeout, seconds(60)));
        assert_eq!(error.code(), Some(codes::NOT_COORDINATOR));
        assert!((50..80).contains(&fault.hits()), "{}", fault.hits());
    });
}

#[test]
fn nothing_is_sent_on_a_throttled_connection() {
    simulate(async || {
        for api in [Api::Fetch, Api::Metadata, Api::OffsetFetch, Api::ApiVersions] {
            let world = World::new(1, 1, BACKLOG);
            world.inject(Fault::on(api).times(1).throttle(seconds(3)));
            let mut reader = world.group_reader().await;
            reader.catch_up(&world).await;
            reader.commit().await.unwrap();
            reader.run_for(seconds(5)).await;

            let requests = world.requests();
            let from = requests.iter().position(|request| request.api() == api).unwrap();
            let (throttled, later) = (&requests[from], &requests[from + 1..]);
            let next = later.iter().find(|r| r.connection() == throttled.connection()).unwrap();
            assert!(next.received_at() - throttled.received_at() >= seconds(3), "{api:?}");
        }
    });
}

#[test]
fn a_commit_that_times_out_behind_a_throttle_is_never_sent() {
    simulate(async || {
        let world = World::new(1, 1, BACKLOG);
        let client = world.client().api_timeout(seconds(4)).connect().await.unwrap();
        let consumer = client.consumer().group(GROUP).build().unwrap();
        world.inject(Fault::on(Api::OffsetCommit).times(1).throttle(seconds(6)));
        let commit = |offset| consumer.commit_offsets([((TOPIC, 0), offset)]);

        commit(1).await.unwrap();
        assert_eq!(commit(2).await.unwrap_err().kind(), ErrorKind::Timeout);
        commit(3).await.unwrap();
        assert_eq!(world.commit_history(GROUP, TOPIC, 0), [1, 3]);
    });
}

#[test]
fn a_throttle_longer_than_the_request_timeout_is_no_failure() {
    simulate(async || {
        let world = World::new(1, 1, BACKLOG);
        world.inject(Fault::on(Api::Fetch).times(3).throttle(seconds(10)));
        let mut reader = world.reader_of(world.client().request_timeout(seconds(2)), |c| c).await;
        reader.run_for(seconds(40)).await;
        assert_eq!(reader.next(0), BACKLOG);
        assert!(reader.events.is_empty(), "{:?}", reader.events);
        assert_eq!(world.sent(Api::ApiVersions).len(), 2);
    });
}
