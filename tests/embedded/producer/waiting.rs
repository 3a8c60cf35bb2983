//! Sends that wait for room, or for their topic.

use std::future::poll_fn;
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use super::*;

#[test]
fn a_large_record_is_not_starved_by_a_stream_of_small_ones() {
    simulate(async || {
        let world = World::new(1, 1, 0);
        world.inject(Fault::on(Api::Produce).delay_reply(millis(200)));
        let builder = client(&world).await.producer().batch_bytes(50_000);
        let producer = builder.memory_budget(1 << 20).build().unwrap();
        let streaming = async {
            loop {
                producer.send(ProducerRecord::to(TOPIC).value(&[0; 10_000])).await.unwrap();
            }
        };
        let large = async {
            sleep(seconds(1)).await;
            let value = vec![0; 900_000];
            timeout(seconds(10), producer.send_and_wait(ProducerRecord::to(TOPIC).value(&value)))
                .await
        };
        tokio::select! {
            outcome = large => drop(outcome.unwrap().unwrap()),
            _ = streaming => {}
        }
    });
}

/// Has so many tasks send 8,000 records in all through a small budget. It gives how often they ran.
async fn polls_with(tasks: i64) -> usize {
    let world = World::new(1, 1, 0);
    world.inject(Fault::on(Api::Produce).delay_reply(millis(5)));
    let producer = client(&world).await.producer().memory_budget(8_000).build().unwrap();
    write(&producer, 0, -1..0).await;
    let polls = Arc::new(AtomicUsize::new(0));
    let spawn = |task: i64| {
        let (producer, polls) = (producer.clone(), polls.clone());
        tokio::spawn(async move {
            let share = 8_000 / tasks;
            let mut sending = pin!(send(&producer, 0, task * share..(task + 1) * share));
            let counted = poll_fn(|cx| {
                polls.fetch_add(1, Relaxed);
                sending.as_mut().poll(cx)
            });
            counted.await;
        })
    };
    assert!(join_all((0..tasks).map(spawn)).await.iter().all(Result::is_ok));
    producer.flush().await.unwrap();
    assert_eq!(log(&world, 0).len(), 8_001);
    polls.load(Relaxed)
}

#[test]
fn freed_room_wakes_only_those_whom_it_serves() {
    simulate(async || {
        // A task runs once to begin, and then once for each record that has had to wait.
        for tasks in [100, 4_000] {
            let wakeups = polls_with(tasks).await - tasks as usize;
            assert!(wakeups < 8_000 * 11 / 10, "{tasks} tasks were woken {wakeups} times");
        }
    });
}

#[test]
fn room_is_given_in_the_order_of_arrival() {
    simulate(async || {
        let world = World::new(1, 1, 0);
        let producer = builder(&world).await.memory_budget(1).build().unwrap();
        write(&producer, 0, 0..1).await;
        world.inject(Fault::on(Api::Produce).delay_reply(millis(100)));
        let arrive = async |id: i64| {
            sleep(millis(id as u64)).await;
            write(&producer, 0, id..id + 1).await;
        };
        join_all((1..50).rev().map(arrive)).await;
        assert_eq!(log(&world, 0), all(0..50));
    });
}

#[test]
fn a_leader_that_moves_is_followed_while_new_topics_are_met() {
    simulate(async || {
        let world = World::new(2, 1, 0);
        let names = Vec::from_iter((0..600).map(|number| format!("new-{number}")));
        names.iter().for_each(|name| world.create_topic(name, 1));
        let producer = producer(&world).await;
        write(&producer, 0, 0..1).await;
        world.inject(Fault::on(Api::Metadata).delay(millis(100)));
        let meeting = async {
            for name in &names {
                producer.send(ProducerRecord::to(name)).await.unwrap();
            }
        };
        let moving = async {
            sleep(seconds(1)).await;
            // A broker that is down cannot name the new leader.
            world.stop_broker(1);
            timeout(seconds(2), write(&producer, 0, 1..2)).await.unwrap();
        };
        tokio::join!(meeting, moving);
        producer.flush().await.unwrap();
    });
}

#[test]
fn a_topic_that_the_broker_may_be_creating_is_waited_for() {
    simulate(async || {
        let world = World::new(1, 1, 0);
        let producer = client(&world).await.producer().build().unwrap();
        let unknown = |topic| {
            world.inject(
                Fault::on(Api::Metadata).topic(topic).error(codes::UNKNOWN_TOPIC_OR_PARTITION),
            )
        };
        let (creating, _never_created) = (unknown(TOPIC), unknown("typo"));
        let appearing = async {
            sleep(seconds(4)).await;
            creating.remove();
        };
        tokio::join!(write(&producer, 0, 0..1), appearing);

        let began = Instant::now();
        let error = producer.send(ProducerRecord::to("typo")).await.unwrap_err();
        assert_eq!(error.kind(), ErrorKind::UnknownTopic, "{error}");
        assert!((30..33).contains(&began.elapsed().as_secs()), "{:?}", began.elapsed());
    });
}

#[test]
fn tasks_that_start_together_share_their_lookups() {
    simulate(async || {
        for topics in [1, 256] {
            let world = World::new(3, 1, 0);
            let names = Vec::from_iter((0..topics).map(|number| format!("topic-{number}")));
            names.iter().for_each(|name| world.create_topic(name, 3));
            let producer = producer(&world).await;
            world.clear_requests();
            let start = |name: String| {
                let producer = producer.clone();
                tokio::spawn(async move { producer.send_and_wait(ProducerRecord::to(&name)).await })
            };
            for outcome in join_all(names.into_iter().cycle().take(256).map(start)).await {
                outcome.unwrap().unwrap();
            }
            let lookups = world.sent(Api::Metadata).len();
            assert!(lookups <= 3, "{lookups} Metadata requests for {topics} topics");
        }
    });
}
