use gracchus::process::headers;
use test_support::kafka::{self, Backend, NewRecord};

use super::*;

scenarios!(a_dead_letter_keeps_the_record_and_says_where_it_came_from_and_why);

async fn a_dead_letter_keeps_the_record_and_says_where_it_came_from_and_why(kafka: Backend) {
    let (orders, dead) = (kafka.empty_topic(2).await, kafka.empty_topic(1).await);
    let own_headers = vec![("a".into(), Some(b"1".into())), ("a".into(), None)];
    let (key, timestamp) = (Some(b"\xff7".into()), Some(kafka_time() - 5000));
    let poison = NewRecord { key, value: None, headers: own_headers, timestamp };
    let records = [NewRecord::of("fine"), poison.clone(), NewRecord::of("fine")];
    kafka.produce(&orders.partition(1), &records).await;

    let (client, group) = (kafka.client().await, kafka.unique_group());
    let consumer = client.consumer().group(&group).stop(Stop::Latest).assign_topics([&orders.name]);
    let processor = consumer.unwrap().process(async |record| match record.value() {
        Some(_) => Ok(()),
        None => Err(format!("x{}", "é".repeat(5000))),
    });
    let processor = processor.retry(Retry::exponential(2).backoff(millis(1), millis(1)));
    let processor = processor.dead_letters(client.producer().build().unwrap(), &dead.name);
    let metrics = processor.metrics();
    processor.run().await.unwrap();
    assert_eq!((metrics.handled(), metrics.retries(), metrics.dead_letters()), (2, 2, 1));
    assert_eq!(kafka.committed_offsets(&group, &orders).await[1], Some(3));

    let reader = client.consumer().start(Start::Earliest).assign_topics([&dead.name]);
    let letter = kafka::RecordFields::from(&kafka::read(&mut reader.unwrap(), 1).await[0]);
    let added = [
        (headers::TOPIC, orders.name.clone()),
        (headers::PARTITION, "1".into()),
        (headers::OFFSET, "1".into()),
        (headers::GROUP, group),
        (headers::ATTEMPTS, "3".into()),
        (headers::MESSAGE, format!("x{}", "é".repeat(511))),
        (headers::TIMESTAMP, timestamp.unwrap().to_string()),
    ];
    let added = added.map(|(name, value)| (name.into(), Some(value.into_bytes())));
    assert_eq!((letter.key, letter.value), (poison.key, None));
    assert_eq!(letter.headers, [poison.headers, added.into()].concat());
    assert!(letter.timestamp > timestamp);
}

fn kafka_time() -> i64 {
    std::time::UNIX_EPOCH.elapsed().unwrap().as_millis() as i64
}

async fn fail_offset_3(record: Attempt) -> Handled {
    if record.offset() == 3 { Err(Failure::permanent("poison")) } else { Ok(()) }
}

#[test]
fn an_offset_is_not_committed_until_its_dead_letter_is_confirmed() {
    simulate(async || {
        let world = keyed(1, 10, |offset| offset);
        world.create_topic("dead", 1);
        world.inject(Fault::on(Api::Produce).delay(seconds(20)));
        let producer = world.client().connect().await.unwrap().producer().build().unwrap();
        let processor = bounded(&world).await.process(fail_offset_3).dead_letters(producer, "dead");
        let run = tokio::spawn(processor.run());
        sleep(seconds(15)).await;
        assert_eq!(world.committed(GROUP, TOPIC, 0), Some(3));
        run.await.unwrap().unwrap();
        assert_eq!((world.committed(GROUP, TOPIC, 0), world.end_offset("dead", 0)), (Some(10), 1));
    });
}

#[test]
fn a_dead_letter_that_cannot_be_written_stops_the_run_before_its_record() {
    simulate(async || {
        for (topic, cause) in [("missing", "missing"), ("dead", "authoriz"), (TOPIC, "for ever")] {
            let world = keyed(1, 10, |offset| offset);
            world.create_topic("dead", 1);
            world.inject(Fault::on(Api::Produce).error(codes::TOPIC_AUTHORIZATION_FAILED));
            let producer = world.client().connect().await.unwrap().producer().build().unwrap();
            let processor = bounded(&world).await.process(fail_offset_3);
            let error = processor.dead_letters(producer, topic).run().await.unwrap_err();
            let text = error.to_string().to_lowercase();
            assert!(text.contains("poison") && text.contains(cause), "{text}");
            assert_eq!(world.committed(GROUP, TOPIC, 0), Some(3));
        }
    });
}

#[test]
fn what_a_parser_says_of_a_record_goes_into_its_dead_letter_and_not_into_the_error() {
    simulate(async || {
        let world = keyed(1, 1, |_| 4111);
        world.create_topic("dead", 1);
        let quote = |it: &gracchus::OwnedRecord| {
            Err(String::from_utf8_lossy(it.key().unwrap()).into_owned())
        };
        let parse = move |record: Attempt| std::future::ready(record.parse(quote));
        let error = bounded(&world).await.process(parse).run().await.unwrap_err();
        assert!(
            error.to_string().contains("does not parse") && !format!("{error:?}").contains("4111")
        );
        assert_eq!(std::error::Error::source(&error).unwrap().to_string(), "4111");

        let producer = world.client().connect().await.unwrap().producer().build().unwrap();
        bounded(&world).await.process(parse).dead_letters(producer, "dead").run().await.unwrap();
        let message = (headers::MESSAGE.into(), Some(b"4111".into()));
        assert!(world.records("dead", 0)[0].headers.contains(&message));
    });
}
