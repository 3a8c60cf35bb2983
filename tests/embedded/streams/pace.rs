//! Partitions move at their own pace, within one budget.

use super::*;

const BUDGET: usize = 200_000;
const SLOW: i32 = 20;
const FAST_RECORDS: usize = 10_000;
const LARGE_BATCH: usize = 60_000;

/// The last partition is the fast one. Three batches of the others fill the budget.
fn crowded_world() -> World {
    let world = World::new(1, SLOW + 1, 0);
    for partition in (0..SLOW).cycle().take(5 * SLOW as usize) {
        world.append(TOPIC, partition, vec![vec![0; LARGE_BATCH / 20]; 20]);
    }
    world
}

/// Once the slow partitions have had time to clog things up, the fast one gets its records.
async fn assert_fast(
    world: &World,
    stream: &mut (impl Stream<Item = Result<PendingRecord>> + Unpin),
) {
    timeout(seconds(20), stream.next()).await.unwrap_err();
    world.fill(SLOW, FAST_RECORDS as i64);
    let refusal = Fault::on(Api::Fetch).partition(TOPIC, SLOW).skip(2).times(1);
    world.inject(refusal.error(codes::KAFKA_STORAGE_ERROR));
    let reading = stream.take(FAST_RECORDS).for_each(async |record| assert!(record.unwrap().ack()));
    timeout(seconds(5), reading).await.expect("the fast partition is held up");
}

#[test]
fn unread_partitions_do_not_hold_up_a_fast_one() {
    simulate(async || {
        let world = crowded_world();
        let mut consumer = assigned(&world, |c| c.memory_budget(BUDGET)).await;
        let mut streams = take(&mut consumer.partition_streams().unwrap(), SLOW as usize + 1).await;
        assert_fast(&world, &mut streams[SLOW as usize]).await;
        assert!(consumer.metrics().buffered_bytes() <= BUDGET);

        for stream in &mut streams[..SLOW as usize] {
            for offset in 0..100 {
                let record = stream.recv().await.unwrap().unwrap();
                assert_eq!(record.offset(), offset);
                assert!(record.ack());
            }
        }
        assert_eq!(consumer.metrics().buffered_bytes(), 0);
    });
}

#[test]
fn slow_and_stuck_handlers_do_not_hold_up_a_fast_partition() {
    for time_per_record in [seconds(3), seconds(3600)] {
        simulate(async move || {
            let world = crowded_world();
            let mut consumer = assigned(&world, |c| c.memory_budget(BUDGET)).await;
            let mut offers = consumer.partition_streams().unwrap();
            for stream in take(&mut offers, SLOW as usize).await {
                tokio::spawn(stream.for_each(move |record| async move {
                    sleep(time_per_record).await;
                    record.unwrap().ack();
                }));
            }
            assert_fast(&world, &mut take(&mut offers, 1).await[0]).await;
            let held = consumer.metrics().buffered_bytes();
            assert!(held <= BUDGET + SLOW as usize * LARGE_BATCH * 11 / 10, "{held} bytes");
        });
    }
}

#[test]
fn partitions_at_their_limit_do_not_hold_up_the_merged_stream() {
    simulate(async || {
        let world = crowded_world();
        let mut consumer =
            assigned(&world, |c| c.memory_budget(BUDGET).max_in_flight_per_partition(1)).await;
        let mut stream = consumer.stream().unwrap();
        let stuck = timeout(seconds(60), take(&mut stream, SLOW as usize)).await.unwrap();
        assert_fast(&world, &mut stream).await;

        ack_all(stuck);
        let rest = stream.take(99 * SLOW as usize);
        rest.for_each(async |record| assert!(record.unwrap().ack())).await;
        assert_eq!(consumer.metrics().buffered_bytes(), 0);
    });
}

#[test]
fn records_in_flight_stay_charged_and_stop_the_fetching() {
    simulate(async || {
        let world = World::new(1, 2, 3 * BACKLOG);
        let settings =
            |c: ConsumerBuilder| c.memory_budget(BUDGET).max_in_flight_per_partition(usize::MAX);
        let mut consumer = assigned(&world, settings).await;
        let (mut stream, mut held) = (consumer.stream().unwrap(), Vec::new());
        while let Ok(record) = timeout(seconds(30), stream.recv()).await {
            held.extend(record.unwrap());
        }
        let (charged, values) = (consumer.metrics().buffered_bytes(), held.len() * 100);
        assert!((values..=BUDGET).contains(&charged), "{charged} bytes for {values}");

        let rest = stream.take(6 * BACKLOG as usize - held.len());
        ack_all(held);
        rest.for_each(async |record| assert!(record.unwrap().ack())).await;
        assert_eq!(consumer.metrics().buffered_bytes(), 0);
    });
}

#[test]
fn a_slow_merged_stream_keeps_to_the_budget_and_has_nothing_fetched_twice() {
    simulate(async || {
        let world = World::new(1, 30, 200);
        let mut consumer = assigned(&world, |c| c.memory_budget(BUDGET)).await;
        let mut stream = consumer.stream().unwrap();
        for _ in 0..30 * 200 / 50 {
            ack_all(take(&mut stream, 50).await);
            sleep(seconds(1)).await;
            assert!(consumer.metrics().buffered_bytes() <= BUDGET);
        }
        let (fetched, read) = (consumer.metrics().fetched_bytes(), consumer.metrics().bytes());
        assert!(fetched < read + read / 4, "{fetched} bytes fetched for {read}");
    });
}
