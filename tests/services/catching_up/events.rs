//! `Event::CaughtUp`, and asking whether partitions have caught up.

use gracchus::{Consumer, ConsumerBuilder, Isolation, Settings, Stop};
use kafka_protocol::messages::{ApiKey, FetchResponse};
use test_support::embedded::go_between::{GoBetween, edit, relayed};
use test_support::embedded::*;

fn with_events(consumer: ConsumerBuilder) -> ConsumerBuilder {
    consumer.caught_up_events(true)
}

/// Polls for a while, and gives the partition and offset of each event.
async fn caught_up(reader: &mut Reader) -> Vec<(i32, i64)> {
    reader.run_for(seconds(3)).await;
    let ends = reader.events.drain(..).filter_map(|event| match event {
        Event::CaughtUp { partition, offset, .. } => Some((partition.partition(), offset)),
        _ => None,
    });
    let mut ends = Vec::from_iter(ends);
    ends.sort_unstable();
    ends
}

fn flags(consumer: &Consumer) -> (bool, Vec<bool>) {
    let state = consumer.state();
    (state.has_caught_up(), state.partitions().map(|(_, it)| it.has_caught_up()).collect())
}

#[test]
fn it_comes_once_for_each_end_and_again_after_any_seek() {
    simulate(async || {
        let world = World::new(1, 2, 0);
        world.fill(1, BACKLOG);
        let mut reader = world.reader_with(with_events).await;
        assert_eq!(caught_up(&mut reader).await, [(0, 0), (1, BACKLOG)]);
        assert_eq!(caught_up(&mut reader).await, []);
        world.fill(0, 5);
        assert_eq!(caught_up(&mut reader).await, [(0, 5)]);
        for offset in [2, 5] {
            reader.seek(0, offset);
            assert_eq!(flags(&reader), (false, vec![false, true]));
            assert_eq!(caught_up(&mut reader).await, [(0, 5)]);
        }
        world.restart_broker(1);
        reader.pause([(TOPIC, 1)]).unwrap();
        reader.resume([(TOPIC, 1)]).unwrap();
        assert_eq!(caught_up(&mut reader).await, []);
    });
}

#[test]
fn an_end_from_before_a_seek_is_not_believed() {
    simulate(async || {
        let world = World::new(1, 1, 10);
        let mut reader = world.reader_with(with_events).await;
        reader.take(10).await;
        world.inject(Fault::on(Api::ListOffsets).hang());
        reader.pause([(TOPIC, 0)]).unwrap();
        sleep(seconds(1)).await;
        world.fill(0, 90);
        reader.seek(0, 5);
        reader.seek(0, 10);
        assert_eq!(caught_up(&mut reader).await, []);
        reader.resume([(TOPIC, 0)]).unwrap();
        assert_eq!(caught_up(&mut reader).await, [(0, 100)]);
    });
}

#[test]
fn a_position_past_the_end_has_not_caught_up() {
    simulate(async || {
        let world = World::new(1, 1, 10);
        let settings = |consumer| with_events(consumer).reset(OffsetResetStrategy::None);
        let mut reader = world.reader_with(settings).await;
        assert_eq!(caught_up(&mut reader).await, [(0, 10)]);
        reader.seek(0, 500);
        assert!(!reader.errors_during(seconds(5)).await.is_empty());
        assert!(reader.events.is_empty() && !reader.state().has_caught_up());
    });
}

#[test]
fn it_comes_before_the_end_of_a_bounded_read_that_ends_in_a_marker() {
    simulate(async || {
        let world = World::new(1, 1, 0);
        let transaction = world.begin_transaction();
        transaction.append(TOPIC, 0, ["never"]);
        transaction.abort();
        let settings = |it| with_events(it).isolation(Isolation::ReadCommitted).stop(Stop::Latest);
        let mut consumer = world.reader_with(settings).await.consumer;
        assert!(matches!(consumer.poll().await, Ok(Event::CaughtUp { offset: 2, .. })));
        assert!(matches!(consumer.poll().await, Ok(Event::End)));
    });
}

#[test]
fn it_is_off_unless_the_builder_or_librdkafkas_key_asks_for_it() {
    let cases = [("", 0), ("enable.partition.eof=false", 0), ("enable.partition.eof=true", 1)];
    simulate_each(cases.into_iter(), async |(line, events)| {
        let world = World::new(1, 1, 10);
        let file = format!("defaults=librdkafka\nbootstrap.servers={}\n{line}", world.bootstrap());
        let settings = Settings::from_properties(&file).unwrap();
        assert_eq!(settings.warnings(), [""; 0]);
        let client = settings.client().connector(world.connector());
        let mut reader = world.reader_of(client, |consumer| consumer).await;
        assert_eq!(caught_up(&mut reader).await.len(), events);
        assert_eq!(flags(&reader), (true, vec![true]));
    });
}

#[test]
fn a_stream_and_recv_can_ask_and_the_answer_outlasts_new_records() {
    simulate_each([true, false].into_iter(), async |is_streamed| {
        let world = World::new(1, 1, 10);
        let client = world.client().connect().await.unwrap();
        let mut consumer = client.consumer().start(Start::Earliest).build().unwrap();
        assert_eq!(flags(&consumer), (false, vec![]));
        consumer.assign_topics([TOPIC]).unwrap();
        let mut stream = is_streamed.then(|| consumer.stream().unwrap());
        for _ in 0..10 {
            assert!(!consumer.state().has_caught_up());
            match &mut stream {
                Some(stream) => assert!(stream.recv().await.unwrap().unwrap().ack()),
                None => assert!(consumer.recv().await.unwrap().is_some()),
            }
        }
        assert_eq!(flags(&consumer), (true, vec![true]));
        world.fill(0, 10);
        sleep(seconds(1)).await;
        assert_eq!(flags(&consumer), (true, vec![true]));
    });
}

#[test]
fn a_member_has_caught_up_only_once_it_has_been_given_its_share() {
    simulate(async || {
        let world = World::new(1, 1, 10);
        let client = world.client().connect().await.unwrap();
        let builder = client.consumer().group(GROUP).reset(OffsetResetStrategy::Earliest);
        let member = || Reader::new(with_events(builder.clone()).subscribe([TOPIC]).unwrap());
        let (mut one, mut other) = (member(), member());
        assert_eq!(flags(&one), (false, vec![]));
        tokio::join!(one.run_for(seconds(30)), other.run_for(seconds(30)));
        let mut both = [flags(&one), flags(&other)];
        both.sort();
        assert_eq!(both, [(false, vec![]), (true, vec![true])]);
    });
}

/// Empties the fetches that the broker throttles, as Kafka does.
#[derive(Clone)]
struct EmptyWhenThrottled;

impl GoBetween for EmptyWhenThrottled {
    fn alter(&self, api_key: i16, version: i16, answer: &mut Vec<u8>) {
        if api_key == ApiKey::Fetch as i16 {
            edit(answer, version, |fetch: &mut FetchResponse| {
                fetch.responses.retain(|_| fetch.throttle_time_ms == 0);
            });
        }
    }
}

#[test]
fn a_throttled_fetch_does_not_make_an_old_end_count() {
    simulate(async || {
        let world = World::new(1, 1, 100);
        let mut reader = world.reader_of(relayed(&world, EmptyWhenThrottled), with_events).await;
        assert_eq!(caught_up(&mut reader).await, [(0, 100)]);
        reader.pause([(TOPIC, 0)]).unwrap();
        sleep(seconds(2)).await;
        world.fill(0, 900);
        world.inject(Fault::on(Api::Fetch).times(1).throttle(millis(200)));
        reader.seek(0, 500);
        reader.resume([(TOPIC, 0)]).unwrap();
        assert_eq!(caught_up(&mut reader).await, [(0, 1000)]);
    });
}
