//! What a send refuses at once.

use super::*;

#[test]
fn a_message_counts_until_its_report_has_been_served() {
    let cluster = cluster(1);
    let producer = producer(cluster.config(), &[("queue.buffering.max.messages", "3")]);
    let sends = || [0, 1, 2, 3].map(|id| send(&producer, record(id)));
    assert_eq!(sends(), [Ok(()), Ok(()), Ok(()), Err(Code::QueueFull)]);
    wait_until(|| cluster.end_offset(TOPIC, 0) == 3);
    assert_eq!(send(&producer, record(4)), Err(Code::QueueFull));
    assert!(producer.in_flight_count() >= 3);
    assert_eq!(producer.flush(Duration::ZERO), Err(KafkaError::Flush(Code::OperationTimedOut)));

    assert_eq!(flush(&producer), [(0, None), (1, None), (2, None)]);
    poll_until(&producer, || producer.in_flight_count() == 0);
    assert_eq!(sends(), [Ok(()), Ok(()), Ok(()), Err(Code::QueueFull)]);
}

#[test]
fn only_payloads_count_against_the_limit_in_bytes() {
    let settings = [("queue.buffering.max.kbytes", "1"), ("queue.buffering.max.messages", "0")];
    let (producer, text) = (stranded(&settings), "x".repeat(2000));
    let send = |len| send(&producer, record(0).key(&text).payload(&text[..len]));
    let full = Err(Code::QueueFull);
    assert_eq!([1025, 1000, 25, 24, 1, 0].map(send), [full, Ok(()), full, Ok(()), full, Ok(())]);
}

#[test]
fn the_largest_message_leaves_room_for_its_key_headers_and_framing() {
    let (producer, text) = (stranded(&[("message.max.bytes", "1000")]), "x".repeat(1000));
    let largest = |with_parts: &dyn Fn(Record<'static>) -> Record<'static>| {
        let refusal =
            |len: &usize| send(&producer, { with_parts(record(0)) }.payload(&text[..*len]));
        assert_eq!(refusal(&1000), Err(Code::MessageSizeTooLarge));
        (0..1000).rev().find(|len| refusal(len).is_ok()).unwrap()
    };
    let header = |len| OwnedHeaders::new().insert(Header { key: "h", value: Some(&text[..len]) });
    assert_eq!(largest(&|record| record), 964);
    assert_eq!(largest(&|record| record.key("key").headers(headers())), 954);
    assert_eq!([63, 64].map(|len| largest(&|record| record.headers(header(len)))), [898, 896]);
}

#[test]
fn a_refused_record_comes_back_whole_and_gets_no_report() {
    let cluster = cluster(2);
    let producer = producer(cluster.config(), &[]);
    warm_up(&producer);
    let long_name = "t".repeat(513);
    for (topic, partition, expected) in [
        (TOPIC, 2, Some(Code::UnknownPartition)),
        (TOPIC, -2, Some(Code::UnknownPartition)),
        (&long_name, 0, Some(Code::InvalidArgument)),
        ("a\0b", 0, None),
    ] {
        let record = record(9).topic(topic).partition(partition).key("k").timestamp(3);
        let (error, back) = producer.send(record.headers(headers())).unwrap_err();
        match expected {
            Some(code) => assert_eq!(code_of(&error), code),
            None => assert!(matches!(error, KafkaError::Nul(_))),
        }
        let BaseRecord { key, payload, timestamp, headers, delivery_opaque, .. } = back;
        assert_eq!((back.topic, back.partition, key), (topic, Some(partition), Some("k")));
        assert_eq!((payload, timestamp, delivery_opaque), (Some("payload"), Some(3), 9));
        assert_eq!(headers.unwrap().count(), 2);
    }
    assert_eq!(flush(&producer), []);
}

#[test]
fn batches_are_no_larger_than_the_number_of_messages_allows() {
    let cluster = cluster(1);
    let producer =
        producer(cluster.config(), &[("batch.num.messages", "2"), ("linger.ms", "200000")]);
    let requests = || cluster.requests().iter().filter(|it| it.api() == Api::Produce).count();
    // They go although nothing flushes them, both while the topic is unknown and afterwards.
    for round in 1..=2 {
        (0..6).for_each(|id| send(&producer, record(id).partition(0)).unwrap());
        wait_until(|| cluster.end_offset(TOPIC, 0) == 6 * round);
        assert_eq!(requests(), 3 * round as usize);
    }
}
