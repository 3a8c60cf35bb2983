//! Incremental fetches, and sessions that the broker refuses or forgets.

use test_support::embedded::*;

#[test]
fn an_incremental_fetch_names_only_the_partitions_that_moved() {
    simulate(async || {
        let world = World::new(1, 10, 100);
        let mut reader = world.reader().await;
        reader.run_for(seconds(2)).await;
        world.clear_requests();
        world.fill(4, 10);
        reader.run_for(seconds(5)).await;
        let fetches = world.sent(Api::Fetch);
        assert!(fetches.iter().all(|fetch| fetch.is_incremental_fetch()));
        let named: Vec<_> = fetches.iter().flat_map(|fetch| fetch.offsets()).collect();
        assert_eq!(named, [&(TOPIC.to_owned(), 4, 110)]);
    });
}

#[test]
fn a_session_error_leads_to_a_full_fetch_and_is_never_raised() {
    simulate(async || {
        for (code, refreshes) in [
            (codes::FETCH_SESSION_ID_NOT_FOUND, false),
            (codes::INVALID_FETCH_SESSION_EPOCH, false),
            (codes::FETCH_SESSION_TOPIC_ID_ERROR, true),
            (codes::UNKNOWN_SERVER_ERROR, true),
        ] {
            let world = World::new(1, 2, BACKLOG);
            let mut reader = world.reader_with(|c| c.memory_budget(60_000)).await;
            reader.take(500).await;
            sleep(seconds(1)).await;
            world.clear_requests();
            world.inject(Fault::on(Api::Fetch).times(1).top_level_error(code));
            reader.catch_up(&world).await;
            let fetches = world.sent(Api::Fetch);
            let full: Vec<_> = fetches[..3].iter().map(|f| !f.is_incremental_fetch()).collect();
            assert_eq!(full, [false, true, false], "code {code}");
            assert_eq!(!world.sent(Api::Metadata).is_empty(), refreshes, "code {code}");
        }
    });
}

#[test]
fn lost_replies_lose_no_records_and_leave_no_sessions_behind() {
    simulate(async || {
        let world = World::new(1, 2, BACKLOG);
        let mut reader = world.reader_with(|c| c.memory_budget(60_000)).await;
        for _ in 0..5 {
            reader.take(1000).await;
            world.inject(Fault::on(Api::Fetch).times(1).lose_reply());
        }
        reader.catch_up(&world).await;
        assert_eq!(world.fetch_sessions(), 1);
    });
}

#[test]
fn a_broker_without_a_free_slot_is_read_without_a_session() {
    simulate(async || {
        let world = World::on(Cluster::builder().fetch_session_slots(0).in_memory(), 3, BACKLOG);
        world.reader_with(|c| c.memory_budget(60_000)).await.catch_up(&world).await;
        assert!(world.sent(Api::Fetch).iter().all(|fetch| !fetch.is_incremental_fetch()));
    });
}

#[test]
fn sessions_end_with_the_last_partition_of_a_broker_and_on_close() {
    simulate(async || {
        let world = World::new(3, 3, 100);
        let mut reader = world.reader().await;
        reader.run_for(seconds(1)).await;
        assert_eq!(world.fetch_sessions(), 3);
        reader.assign([(TOPIC, 0), (TOPIC, 1)]).unwrap();
        reader.run_for(seconds(1)).await;
        assert_eq!(world.fetch_sessions(), 2);
        reader.close().await.unwrap();
        assert_eq!(world.fetch_sessions(), 0);
    });
}

#[test]
fn the_lag_is_learnt_though_a_seek_made_the_only_answer_that_tells_it_stale() {
    simulate(async || {
        let world = World::new(1, 1, BACKLOG);
        let mut reader = world.reader_with(|c| c.start(Start::Latest)).await;
        reader.run_for(millis(250)).await;
        reader.seek(0, BACKLOG);
        reader.run_for(seconds(5)).await;
        assert_eq!(reader.lag((TOPIC, 0)).unwrap(), Some(0));
    });
}

#[test]
fn of_many_backlogs_a_few_are_asked_for_at_a_time_and_all_get_their_turn() {
    simulate(async || {
        for slots in [0, 10] {
            let cluster = Cluster::builder().fetch_session_slots(slots).in_memory();
            let world = World::on(cluster, 200, 300);
            let mut reader =
                world.reader_with(|c| c.fetch_max_bytes(6000).memory_budget(50_000)).await;
            // Two batches of each partition, if the turns are fair.
            reader.take(200 * 100).await;
            let furthest = (0..200).map(|partition| reader.next(partition)).max();
            assert!((0..200).all(|partition| reader.next(partition) > 0) && furthest < Some(300));
            let fetches = world.sent(Api::Fetch);
            let asked: usize = fetches.iter().map(|fetch| fetch.covered_partitions().len()).sum();
            assert!(asked < 20 * fetches.len(), "{asked} partitions in {} fetches", fetches.len());
            reader.catch_up(&world).await;
        }
    });
}

#[test]
fn the_lag_of_a_partition_that_waits_its_turn_stays_current() {
    simulate(async || {
        let world = World::new(1, 200, 100);
        let settings = |c: gracchus::ConsumerBuilder| c.fetch_max_bytes(6000).memory_budget(50_000);
        let mut reader = world.reader_with(settings).await;
        reader.take(100).await;
        world.fill(199, 50);
        for _ in 0..10 {
            sleep(millis(300)).await;
            reader.take(50).await;
        }
        assert_eq!(reader.lag((TOPIC, 199)).unwrap(), Some(150));
    });
}
