//! Records without a key avoid slow brokers and keep to their rack.

use std::time::Duration;

use gracchus::{Partitioner, Settings};
use gracchus_mock::codes::NOT_ENOUGH_REPLICAS;

use super::*;

const VALUE: [u8; 1000] = [0; 1000];
const SLOW: Duration = Duration::from_millis(500);

/// Three brokers, of which the first answers after `round_trip`, and the others after 1 ms.
fn world(partitions: i32, round_trip: Duration) -> World {
    let world = World::new(3, partitions, 0);
    (1..=3).for_each(|broker| world.set_round_trip_time(broker, millis(1)));
    world.set_round_trip_time(1, round_trip);
    world
}

/// It has written to each partition of the first three, so that its connections are open.
async fn producer_with(world: &World, settings: &str) -> Producer {
    let settings = Settings::from_properties(settings).unwrap();
    let settings = settings.set("bootstrap.servers", world.bootstrap()).unwrap();
    let client = settings.client().connector(world.connector()).replayable(7);
    warmed_up(client.connect().await.unwrap().producer()).await
}

async fn warmed_up(builder: ProducerBuilder) -> Producer {
    let producer = builder.build().unwrap();
    for partition in 0..3 {
        write(&producer, partition, 0..1).await;
    }
    producer
}

/// Sends 2 MB a second.
async fn send_steadily(producer: &Producer, time: Duration) -> Vec<Delivery> {
    let (mut deliveries, end) = (Vec::new(), Instant::now() + time);
    while Instant::now() < end {
        for _ in 0..4 {
            deliveries.push(producer.send(ProducerRecord::to(TOPIC).value(&VALUE)).await.unwrap());
        }
        sleep(millis(2)).await;
    }
    deliveries
}

/// Sends as fast as the memory budget allows.
async fn send_flat_out(producer: &Producer, count: usize) -> Vec<Delivery> {
    let mut deliveries = Vec::new();
    for _ in 0..count {
        deliveries.push(producer.send(ProducerRecord::to(TOPIC).value(&VALUE)).await.unwrap());
    }
    deliveries
}

async fn places(deliveries: Vec<Delivery>) -> Vec<i32> {
    let mut places = Vec::new();
    for delivery in deliveries {
        places.push(delivery.await.unwrap().topic_partition().partition());
    }
    places
}

/// The percentage of the records whose partition has each remainder. Modulo 3 that is by broker.
async fn shares<const N: usize>(deliveries: Vec<Delivery>) -> [usize; N] {
    let places = places(deliveries).await;
    let count = |rest| places.iter().filter(|place| **place as usize % N == rest).count();
    let shares = std::array::from_fn(|rest| (100 * count(rest)).div_ceil(places.len()));
    println!("shares: {shares:?}");
    shares
}

async fn steady_shares(world: &World, settings: &str) -> [usize; 3] {
    println!("with {settings:?}");
    shares(send_steadily(&producer_with(world, settings).await, seconds(2)).await).await
}

#[test]
fn a_slow_broker_gets_few_records_whatever_the_number_of_partitions() {
    simulate_each([3, 30, 3000].into_iter(), async |partitions| {
        let [slow, second, third] = steady_shares(&world(partitions, SLOW), "").await;
        assert!((1..=12).contains(&slow) && second.abs_diff(third) <= 3);
    });
}

#[test]
fn a_slow_broker_gets_less_even_if_large_batches_would_let_it_keep_up() {
    simulate_each([60, 100].into_iter(), async |round_trip| {
        let [slow, ..] = steady_shares(&world(6, millis(round_trip)), "").await;
        assert!(slow <= 27);
    });
}

#[test]
fn a_slow_broker_does_not_hold_up_a_producer_whose_memory_is_full() {
    simulate_each([3, 3000].into_iter(), async |partitions| {
        let mut outcomes = Vec::new();
        for is_adaptive in [true, false] {
            let world = world(partitions, SLOW);
            (2..=3).for_each(|broker| world.set_round_trip_time(broker, millis(5)));
            let builder = world.client().connect().await.unwrap().producer().batch_bytes(16 << 10);
            let builder = builder.memory_budget(1 << 20).adaptive_partitioning(is_adaptive);
            let (producer, began) = (warmed_up(builder).await, Instant::now());
            let [slow, ..] = shares::<3>(send_flat_out(&producer, 10_000).await).await;
            outcomes.push((slow, began.elapsed()));
        }
        println!("{partitions} partitions: {outcomes:?}");
        let [(adaptive_share, adaptive_time), (share, time)] = outcomes[..] else { unreachable!() };
        assert!(2 * adaptive_share < share && adaptive_time < time);
    });
}

#[test]
fn a_healthy_cluster_is_filled_evenly_though_one_broker_leads_more_or_is_further_away() {
    let settings = ["", "linger.ms=300\nbatch.size=20000", "batch.size=4000\nacks=1"];
    simulate_each(settings.into_iter(), async |settings| {
        let world = world(4, millis(3));
        let producer = producer_with(&world, settings).await;
        let steady = shares::<4>(send_steadily(&producer, seconds(2)).await).await;
        let burst = shares::<4>(send_flat_out(&producer, 10_000).await).await;
        assert!([steady, burst].as_flattened().iter().all(|share| (22..=29).contains(share)));
    });
}

#[test]
fn a_broker_that_has_recovered_gets_its_share_again() {
    simulate(async || {
        let world = world(3, SLOW);
        let producer = producer_with(&world, "").await;
        send_steadily(&producer, seconds(1)).await;
        world.set_round_trip_time(1, millis(1));
        let shares = shares::<3>(send_steadily(&producer, seconds(1)).await).await;
        assert!(shares.iter().all(|share| (31..=36).contains(share)));
    });
}

#[test]
fn only_javas_partitioner_is_adaptive_unless_that_is_asked_for() {
    let cases = [
        ("partitioner.ignore.keys=true", true),
        ("partitioner.adaptive.partitioning.enable=false", false),
        ("partitioner=murmur2_random", false),
        ("defaults=librdkafka", false),
        ("defaults=librdkafka\npartitioner.adaptive.partitioning.enable=true", true),
    ];
    simulate_each(cases.into_iter(), async |(settings, is_adaptive)| {
        let [slow, ..] = steady_shares(&world(3, SLOW), settings).await;
        assert!(if is_adaptive { slow <= 12 } else { (28..=39).contains(&slow) });
    });
}

#[test]
fn keys_stay_with_a_slow_broker_in_another_rack() {
    simulate(async || {
        let world = world(3, SLOW);
        let settings = "client.rack=rack-2\npartitioner.rack.aware=true\n\
            partitioner.availability.timeout.ms=20";
        let (producer, mut deliveries) = (producer_with(&world, settings).await, Vec::new());
        let keys = Vec::from_iter((0..300u32).map(u32::to_be_bytes));
        for key in &keys {
            let record = ProducerRecord::to(TOPIC).key(key).value(&VALUE);
            deliveries.push(producer.send(record).await.unwrap());
            send_steadily(&producer, millis(1)).await;
        }
        let hashed = keys.iter().map(|key| Partitioner::murmur2().partition_of(key, 3).unwrap());
        assert_eq!(places(deliveries).await, Vec::from_iter(hashed));
    });
}

#[test]
fn a_partition_that_is_refused_is_avoided_and_its_brokers_others_are_not() {
    simulate(async || {
        let world = world(6, millis(1));
        let producer = producer_with(&world, "").await;
        world.inject(Fault::on(Api::Produce).partition(TOPIC, 0).error(NOT_ENOUGH_REPLICAS));
        let deliveries = send_steadily(&producer, seconds(2)).await;
        world.clear_faults();
        let [refused, others @ ..] = shares::<6>(deliveries).await;
        assert!(refused <= 2 && others.iter().all(|share| (18..=22).contains(share)));
    });
}

#[test]
fn records_keep_to_the_rack_while_it_has_a_leader() {
    simulate_each([true, false].into_iter(), async |is_adaptive| {
        let world = world(6, millis(1));
        let client = world.client().metadata_max_age(millis(100)).connect().await.unwrap();
        let builder = client.producer().adaptive_partitioning(is_adaptive).rack("rack-2");
        let producer = builder.rack_aware_partitioning(true).build().unwrap();
        let near = shares::<6>(send_steadily(&producer, millis(500)).await).await;
        assert!(matches!(near, [0, 45..=55, 0, 0, 45..=55, 0]));

        world.move_leader(TOPIC, 1, 1);
        world.move_leader(TOPIC, 4, 3);
        sleep(seconds(1)).await;
        let anywhere = shares::<6>(send_steadily(&producer, millis(500)).await).await;
        assert!(anywhere.iter().all(|share| (13..=21).contains(share)));
    });
}

#[test]
fn a_rack_is_left_only_for_a_broker_that_takes_nothing_for_the_availability_timeout() {
    let cases = [(0, SLOW, true), (100, SLOW, false), (100, millis(80), true)];
    simulate_each(cases.into_iter(), async |(timeout, round_trip, stays)| {
        // Batches are small, so that even the broker that takes some has a long queue.
        let settings = format!(
            "client.rack=rack-1\npartitioner.rack.aware=true\nbatch.size=16384\n\
             partitioner.availability.timeout.ms={timeout}"
        );
        let [near, ..] = steady_shares(&world(3, round_trip), &settings).await;
        assert!(if stays { near == 100 } else { (1..50).contains(&near) });
    });
}

#[test]
fn a_rack_alone_steers_nothing_and_rack_awareness_needs_one() {
    simulate(async || {
        let world = world(3, millis(1));
        assert!(steady_shares(&world, "client.rack=rack-1").await.iter().all(|share| *share > 30));
        let error = builder(&world).await.rack_aware_partitioning(true).build().unwrap_err();
        assert!(error.to_string().contains("needs a rack"), "{error}");
    });
}

#[test]
fn a_seed_replays_the_places() {
    simulate(async || {
        let run = async || {
            let world = world(30, SLOW);
            places(send_steadily(&producer_with(&world, "").await, seconds(1)).await).await
        };
        assert_eq!(run().await, run().await);
    });
}
