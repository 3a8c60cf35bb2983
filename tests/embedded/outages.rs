//! What the application hears when the cluster is away.

use test_support::embedded::*;

#[test]
fn an_outage_and_its_end_are_each_announced_once() {
    simulate(async || {
        let world = World::new(3, 3, BACKLOG);
        let mut reader = world.reader().await;
        for outages in 1..=2 {
            reader.catch_up(&world).await;
            reader.events.clear();
            (1..=3).for_each(|broker| world.stop_broker(broker));
            reader.run_for(millis(900)).await;
            assert!(reader.events.is_empty());
            reader.run_for(seconds(120)).await;
            let [Event::Outage(cause)] = &reader.events[..] else { panic!("{:?}", reader.events) };
            assert_eq!(cause.kind(), ErrorKind::Unreachable);

            (1..=3).for_each(|broker| world.start_broker(broker));
            world.fill_all(100);
            reader.run_for(seconds(4)).await;
            assert!(matches!(reader.events[1..], [Event::Recovered]), "{:?}", reader.events);
            assert_eq!(reader.metrics().outages(), outages);
        }
    });
}

#[test]
fn recovery_is_announced_on_a_topic_without_new_records() {
    simulate(async || {
        let world = World::new(1, 1, 0);
        let mut reader = world.reader().await;
        reader.run_for(seconds(1)).await;
        world.stop_broker(1);
        reader.run_for(seconds(10)).await;
        world.start_broker(1);
        reader.run_for(seconds(4)).await;
        assert!(matches!(reader.events[..], [Event::Outage(_), Event::Recovered]));
    });
}

#[test]
fn a_change_of_leader_is_no_outage() {
    simulate(async || {
        let world = World::new(3, 3, BACKLOG);
        let mut reader = world.reader().await;
        reader.catch_up(&world).await;
        world.move_leader(TOPIC, 0, 2);
        world.stop_broker(3);
        reader.run_for(seconds(10)).await;
        assert!(reader.events.is_empty(), "{:?}", reader.events);
    });
}

#[test]
fn an_outage_becomes_an_error_at_the_stall_timeout_and_the_consumer_lives_on() {
    simulate(async || {
        let world = World::new(1, 1, BACKLOG);
        let mut reader = world.reader_with(|c| c.stall_timeout(seconds(10))).await;
        reader.catch_up(&world).await;
        world.stop_broker(1);
        let stopped = Instant::now();
        assert_eq!(reader.next_error().await.kind(), ErrorKind::Stalled);
        assert!((seconds(10)..seconds(11)).contains(&stopped.elapsed()));
        assert_eq!(reader.errors_during(millis(5500)).await.len(), 5);

        world.start_broker(1);
        world.fill(0, BACKLOG);
        sleep(seconds(5)).await;
        reader.catch_up(&world).await;
    });
}

#[test]
fn each_kind_of_lasting_trouble_reaches_the_stall_timeout() {
    simulate(async || {
        for fault in [
            Fault::on(Api::Fetch).error(codes::KAFKA_STORAGE_ERROR),
            Fault::on(Api::Fetch).top_level_error(codes::FETCH_SESSION_ID_NOT_FOUND),
            Fault::on(Api::Fetch).hang(),
            Fault::on(Api::ListOffsets).error(codes::OFFSET_NOT_AVAILABLE),
            Fault::on(Api::Metadata).error(codes::LEADER_NOT_AVAILABLE),
            Fault::on(Api::Metadata).disconnect(),
            Fault::on(Api::Metadata).hang(),
        ] {
            let world = World::new(1, 1, BACKLOG);
            let mut reader = world.reader_with(|c| c.stall_timeout(seconds(10))).await;
            world.inject(fault);
            let error = timeout(seconds(45), reader.next_error()).await.unwrap();
            assert_eq!(error.kind(), ErrorKind::Stalled);
        }
    });
}

#[test]
fn neither_an_idle_topic_nor_a_pause_nor_a_slow_application_is_a_stall() {
    simulate(async || {
        let world = World::new(1, 1, BACKLOG);
        let mut reader =
            world.reader_with(|c| c.stall_timeout(seconds(2)).memory_budget(60_000)).await;
        reader.take(10).await;
        sleep(seconds(30)).await;
        reader.run_for(seconds(30)).await;
        reader.pause([(TOPIC, 0)]).unwrap();
        world.stop_broker(1);
        reader.run_for(seconds(30)).await;
        assert!(reader.events.is_empty(), "{:?}", reader.events);
    });
}
