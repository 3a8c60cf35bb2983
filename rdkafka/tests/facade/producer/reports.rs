//! What delivery reports say, and when and where they are served.

use std::sync::OnceLock;
use std::time::Instant;

use rdkafka::producer::ThreadedProducer;
use rdkafka::util::current_time_millis;

use super::*;

#[test]
fn a_report_shows_the_whole_message_on_the_polling_thread() {
    let cluster = cluster(2);
    let producer = producer(cluster.config(), &[]);
    // The first round waits for the topic's partitions, and the second does not.
    for first_offset in [0, 3] {
        let before = current_time_millis();
        let bare = |id| Record::with_opaque_to(TOPIC, id).partition(1);
        send(&producer, bare(0).key("k").payload("p").timestamp(77).headers(headers())).unwrap();
        send(&producer, bare(1).key("").payload("").timestamp(0)).unwrap();
        send(&producer, bare(2).timestamp(-1)).unwrap();
        wait_until(|| cluster.end_offset(TOPIC, 1) == first_offset + 3);
        assert_eq!(producer.context().len(), 0);
        producer.flush(PATIENCE).unwrap();

        let reports = producer.context().take();
        let (stored, fields) =
            (cluster.records(TOPIC, 1), [Some(["k", "p"]), Some(["", ""]), None]);
        assert_eq!(reports.len(), 3);
        for (index, Report { id, error, message, thread }) in reports.iter().enumerate() {
            assert_eq!((*id, *error, *thread), (index, None, thread::current().id()));
            let place = (message.topic(), message.partition(), message.offset());
            assert_eq!(place, (TOPIC, 1, first_offset + index as i64));
            let [key, payload] = [0, 1].map(|at| fields[index].map(|it| it[at].as_bytes()));
            assert_eq!((message.key(), message.payload()), (key, payload));
            let stored = &stored[message.offset() as usize];
            assert_eq!((stored.key.as_deref(), stored.value.as_deref()), (key, payload));
            assert_eq!(message.timestamp().to_millis().unwrap_or(-1), stored.timestamp);
            assert_eq!(message.headers().map(Headers::count), (index == 0).then_some(2));
            assert_eq!(stored.headers.len(), if index == 0 { 2 } else { 0 });
        }
        assert_eq!(reports[0].message.timestamp(), Timestamp::CreateTime(77));
        assert!(reports[1].message.timestamp() >= Timestamp::CreateTime(before));
        assert_eq!(reports[2].message.timestamp(), Timestamp::NotAvailable);
    }
}

#[test]
fn a_report_has_no_offset_without_acknowledgements() {
    let cluster = cluster(1);
    let producer = producer(cluster.config(), &[("acks", "0")]);
    send(&producer, record(0).timestamp(5)).unwrap();
    producer.flush(PATIENCE).unwrap();
    let Report { error, message, .. } = producer.context().take().remove(0);
    assert_eq!((error, message.offset(), message.timestamp()), (None, -1001, 5.into()));
}

#[test]
fn each_message_is_reported_once_and_in_its_partitions_order_through_faults() {
    const COUNT: usize = 3000;
    let cluster = Embedded::start(3);
    cluster.create_topic(TOPIC, 4);
    cluster.inject(Fault::on(Api::Produce).skip(3).times(2).lose_reply());
    let settings = [("enable.idempotence", "true"), ("batch.num.messages", "50")];
    let notes = Notes::default();
    let producer: ThreadedProducer<_> =
        with(cluster.config(), &settings).create_with_context(notes.clone()).unwrap();
    for id in 0..COUNT {
        let text = id.to_string();
        producer.send(Record::with_opaque_to(TOPIC, id).key(&text).payload(&text)).unwrap();
        if id == COUNT / 2 {
            cluster.move_leader(TOPIC, 0, cluster.leader(TOPIC, 0).unwrap() % 3 + 1);
        }
    }
    wait_until(|| notes.len() == COUNT);

    let logs = [0, 1, 2, 3].map(|partition| cluster.records(TOPIC, partition));
    let mut last = [None; 4];
    for Report { id, error, message, thread } in notes.take() {
        let partition = message.partition() as usize;
        assert_eq!((error, message.payload()), (None, Some(id.to_string().as_bytes())));
        assert_eq!(logs[partition][message.offset() as usize].value.as_deref(), message.payload());
        assert!(last[partition].replace(id) < Some(id) && thread != thread::current().id());
    }
    assert_eq!(logs.iter().map(Vec::len).sum::<usize>(), COUNT);
}

#[test]
fn a_poll_lasts_for_its_whole_timeout() {
    let cluster = cluster(1);
    let (producer, timeout) = (producer(cluster.config(), &[]), Duration::from_millis(150));
    send(&producer, record(0)).unwrap();
    let began = Instant::now();
    producer.poll(timeout);
    assert!(began.elapsed() >= timeout);
}

#[test]
fn successes_need_no_poll_if_only_errors_are_reported() {
    let cluster = cluster(1);
    let settings = [("delivery.report.only.error", "true"), ("queue.buffering.max.messages", "1")];
    let producer = producer(cluster.config(), &settings);
    for id in 0..3 {
        wait_until(|| send(&producer, record(id)).is_ok());
    }
    assert_eq!(flush(&producer), []);
    cluster.inject(Fault::on(Api::Produce).error(codes::INVALID_TIMESTAMP));
    send(&producer, record(3)).unwrap();
    assert_eq!(flush(&producer), [(3, Some(Code::InvalidTimestamp))]);
}

#[test]
fn a_callback_may_send() {
    #[derive(Default)]
    struct Relay(OnceLock<std::sync::Weak<BaseProducer<Relay>>>);
    impl ClientContext for Relay {}
    impl ProducerContext for Relay {
        type DeliveryOpaque = usize;

        fn delivery(&self, _: &DeliveryResult<'_>, left: usize) {
            let producer = self.0.get().unwrap().upgrade().unwrap();
            (left > 0).then(|| producer.send(record(left - 1)).unwrap());
        }
    }
    let cluster = cluster(1);
    let producer: Arc<BaseProducer<_>> =
        Arc::new(cluster.config().create_with_context(Relay::default()).unwrap());
    producer.context().0.set(Arc::downgrade(&producer)).unwrap();
    producer.send(record(3)).unwrap();
    producer.flush(PATIENCE).unwrap();
    assert_eq!(cluster.end_offset(TOPIC, 0), 4);
}

#[test]
fn statistics_count_what_is_queued_and_what_is_written() {
    let cluster = cluster(2);
    let settings = [("statistics.interval.ms", "20"), ("enable.idempotence", "true")];
    let producer = producer(cluster.config(), &settings);
    warm_up(&producer);
    cluster.remove_leader(TOPIC, 1);
    send(&producer, record(1).partition(1).key("key")).unwrap();
    let latest = || producer.context().statistics.lock().unwrap().clone();
    let waits = |it: &Statistics| it.topics.get(TOPIC)?.partitions.get(&1).map(|it| it.msgs);
    poll_until(&producer, || latest().is_some_and(|it| waits(&it) == Some(1) && it.msg_cnt == 1));

    let statistics = latest().unwrap();
    let Statistics { msg_size, msg_max, msg_size_max, txmsgs, txmsg_bytes, .. } = statistics;
    assert_eq!((msg_size, msg_max, msg_size_max), (7, 100_000, 1 << 30));
    let first = &statistics.topics[TOPIC].partitions[&0];
    assert_eq!((first.leader, first.txmsgs, first.txbytes, first.msgq_cnt), (1, 1, 7, 0));
    assert!(txmsgs >= 1 && txmsg_bytes >= 7);
    assert_eq!(statistics.eos.unwrap().idemp_state, "Assigned");
}

/// A background task may first run while its producer is still being built.
#[test]
fn each_of_many_producers_that_start_together_reports() {
    let cluster = cluster(1);
    thread::scope(|scope| {
        for _ in 0..8 {
            scope.spawn(|| (0..10).for_each(|_| warm_up(&producer(cluster.config(), &[]))));
        }
    });
}
