use std::time::Duration;

use super::*;

const DRAIN: Duration = seconds(5);
const POLL_INTERVAL: Duration = seconds(20);

async fn join(world: &World, seed: u64, protocol: Protocol) -> Consumer {
    let builder = protocol
        .quick(builder(world, seed).await)
        .max_in_flight_per_partition(10)
        .drain_timeout(DRAIN);
    builder.max_poll_interval(POLL_INTERVAL).subscribe([TOPIC]).unwrap()
}

#[test]
fn a_revoke_waits_until_its_deadline_and_later_acknowledgements_are_refused() {
    for protocol in Protocol::ALL {
        simulate(async move || {
            let world = World::new(1, 2, BACKLOG);
            let mut first = join(&world, 1, protocol).await;
            let mut stream = first.stream().unwrap();
            let held = take(&mut stream, 20).await;
            let (stuck, done) = held.into_iter().partition::<Vec<_>, _>(|r| r.offset() == 4);
            ack_all(done);

            let (mut second, began) = (join(&world, 2, protocol).await, Instant::now());
            let taken_over = take(&mut second.stream().unwrap(), 1).await.remove(0);
            let waited = began.elapsed();
            assert!((DRAIN..DRAIN + seconds(2)).contains(&waited), "{waited:?}");
            assert_eq!(taken_over.offset(), 4);
            let partition = taken_over.partition();
            drop(taken_over);
            let unseen = second.close().await.unwrap_err();
            assert_eq!(
                (unseen.kind(), unseen.offset()),
                (gracchus::ErrorKind::Unacknowledged, Some(4))
            );

            let mut records = stream.map(Result::unwrap);
            let back = loop {
                let record = records.next().await.unwrap();
                if record.partition() == partition {
                    break record;
                }
                record.ack();
            };
            assert_eq!(back.offset(), 4);
            let late = stuck.into_iter().find(|record| record.partition() == partition).unwrap();
            assert!(!late.ack());
            first.commit().await.unwrap();
            assert_eq!(world.committed(GROUP, TOPIC, partition), Some(4));
        });
    }
}

#[test]
fn a_waiting_stream_keeps_its_member_alive_and_an_unread_one_does_not() {
    for protocol in Protocol::ALL {
        simulate(async move || {
            let world = World::new(1, 1, 10);
            let mut consumer = join(&world, 1, protocol).await;
            let mut stream = consumer.stream().unwrap();
            let mut held = take(&mut stream, 10).await;
            let (late, member) = (held.pop().unwrap(), consumer.group_member());
            timeout(3 * POLL_INTERVAL, stream.recv()).await.unwrap_err();
            assert_eq!(consumer.group_member(), member);

            ack_all(held);
            sleep(2 * POLL_INTERVAL).await;
            assert!(world.members(GROUP).is_empty());
            assert!(!late.ack());
            assert_eq!(take(&mut stream, 1).await[0].offset(), 9);
        });
    }
}

#[test]
fn a_lost_partition_ends_its_stream_and_comes_back_with_another() {
    for protocol in Protocol::ALL {
        simulate(async move || {
            let world = World::new(1, 1, 1);
            let mut consumer = join(&world, 1, protocol).await;
            let mut offers = consumer.partition_streams().unwrap();
            let mut stream = take(&mut offers, 1).await.remove(0);
            let late = take(&mut stream, 1).await.remove(0);
            timeout(3 * POLL_INTERVAL, offers.recv()).await.unwrap_err();

            let expel = || world.expel_member(GROUP, world.members(GROUP)[0].id());
            assert!(woken_by(stream, expel).await.0.is_none());
            let again = take(&mut take(&mut offers, 1).await[0], 1).await;
            assert!(!late.ack());
            ack_all(again);
        });
    }
}
