//! Fetching from a replica in the consumer's rack.

use test_support::embedded::*;

const LEADER: i32 = 1;
const FOLLOWER: i32 = 2;

async fn reading_from_the_follower() -> (World, Reader) {
    let world = World::new(3, 1, BACKLOG);
    let client = world.client().metadata_max_age(seconds(60));
    let mut reader = world.reader_of(client, |c| c.rack("rack-2").memory_budget(60_000)).await;
    reader.take(1000).await;
    assert_eq!(preferred_replica(&reader), Some(FOLLOWER));
    (world, reader)
}

fn preferred_replica(reader: &Reader) -> Option<i32> {
    reader.state().partition((TOPIC, 0)).unwrap().preferred_replica()
}

fn fetches_from(world: &World, broker: i32) -> usize {
    world
        .sent(Api::Fetch)
        .iter()
        .filter(|f| f.broker() == broker && !f.offsets().is_empty())
        .count()
}

#[test]
fn the_leader_is_asked_again_only_when_the_preference_expires() {
    simulate(async || {
        let (world, mut reader) = reading_from_the_follower().await;
        reader.run_for(seconds(55)).await;
        assert_eq!((reader.next(0), fetches_from(&world, LEADER)), (BACKLOG, 1));
        reader.run_for(seconds(10)).await;
        assert_eq!(fetches_from(&world, LEADER), 2);
        world.fill(0, BACKLOG);
        reader.catch_up(&world).await;
    });
}

#[test]
fn a_return_to_the_leader_repeats_no_record() {
    simulate(async || {
        let (world, mut reader) = reading_from_the_follower().await;
        world.stop_broker(FOLLOWER);
        reader.catch_up(&world).await;
        assert_eq!(preferred_replica(&reader), None);
    });
}

#[test]
fn a_late_answer_from_the_follower_repeats_no_record() {
    simulate(async || {
        let (world, mut reader) = reading_from_the_follower().await;
        reader.run_for(seconds(55)).await;
        world.inject(Fault::on(Api::Fetch).broker(FOLLOWER).times(1).delay(seconds(15)));
        reader.run_for(seconds(1)).await;
        world.fill(0, BACKLOG);
        reader.run_for(seconds(6)).await;
        world.move_leader(TOPIC, 0, 3);
        reader.run_for(seconds(30)).await;
        assert_eq!(reader.next(0), 2 * BACKLOG);
    });
}

#[test]
fn a_refusal_by_the_follower_leads_back_to_the_leader_and_to_no_reset() {
    simulate(async || {
        for code in [
            codes::OFFSET_OUT_OF_RANGE,
            codes::NOT_LEADER_OR_FOLLOWER,
            codes::REPLICA_NOT_AVAILABLE,
        ] {
            let (world, mut reader) = reading_from_the_follower().await;
            reader.catch_up(&world).await;
            world.clear_requests();
            world.inject(Fault::on(Api::Fetch).broker(FOLLOWER).times(1).error(code));
            reader.run_for(seconds(2)).await;
            world.fill(0, BACKLOG);
            reader.catch_up(&world).await;
            assert_eq!(fetches_from(&world, LEADER), 1, "code {code}");
            assert!(world.sent(Api::ListOffsets).is_empty());
        }
    });
}

#[test]
fn a_follower_that_keeps_failing_is_an_outage_and_no_spin() {
    simulate(async || {
        let always = || Fault::on(Api::Fetch).broker(FOLLOWER);
        for fault in [always().disconnect(), always().error(codes::OFFSET_OUT_OF_RANGE)] {
            let (world, mut reader) = reading_from_the_follower().await;
            let fault = world.inject(fault);
            world.clear_requests();
            reader.run_for(seconds(30)).await;
            assert!(fetches_from(&world, FOLLOWER) < 45, "{}", fetches_from(&world, FOLLOWER));
            assert!(matches!(reader.events[..], [Event::Outage(_)]), "{:?}", reader.events);
            fault.remove();
            reader.catch_up(&world).await;
        }
    });
}

#[test]
fn a_position_that_is_really_out_of_range_is_reset_by_the_leader() {
    simulate(async || {
        let (_world, mut reader) = reading_from_the_follower().await;
        reader.seek(0, 2 * BACKLOG);
        assert_eq!(reader.next_reset().await, (ResetCause::OutOfRange, 2 * BACKLOG, 0));
        reader.read_to(0, BACKLOG).await;
    });
}
