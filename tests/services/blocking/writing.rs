use super::*;

#[test]
fn sends_go_on_between_calls_and_a_delivery_can_be_waited_for_again() {
    on_a_plain_thread(|| {
        let broker = Broker::with_backlog(0);
        let client = broker.client();
        let producer = client.producer(|it| it.build()).unwrap();
        producer.send(ProducerRecord::to(TOPIC).value("a")).unwrap();
        eventually("it is written", || broker.cluster.end_offset(TOPIC, 0) == 1);

        let refusal = Fault::on(Api::Produce).error(codes::NOT_ENOUGH_REPLICAS);
        let refusal = broker.cluster.inject(refusal);
        let mut delivery = producer.send(ProducerRecord::to(TOPIC).value("b")).unwrap();
        assert_eq!(delivery.wait_timeout(millis(20)).unwrap(), None);
        assert!(
            client.block_on_timeout(producer.as_async().flush(), millis(20)).unwrap().is_none()
        );
        refusal.remove();
        assert_eq!(delivery.wait().unwrap().offset(), Some(1));
    });
}

#[test]
fn a_failed_send_comes_from_flush_and_a_dropped_producer_fails_its_deliveries() {
    on_a_plain_thread(|| {
        let broker = Broker::with_backlog(0);
        let producer = broker.client().producer(|it| it.build()).unwrap();
        let refusal = Fault::on(Api::Produce).times(1).error(codes::TOPIC_AUTHORIZATION_FAILED);
        broker.cluster.inject(refusal);
        producer.send(ProducerRecord::to(TOPIC).value("a")).unwrap();
        assert_eq!(producer.flush().unwrap_err().kind(), ErrorKind::Authorization);

        let producer = broker.client().producer(|it| it.linger(seconds(60)).build()).unwrap();
        let delivery = producer.send(ProducerRecord::to(TOPIC).value("b")).unwrap();
        drop(producer);
        assert_eq!(delivery.wait().unwrap_err().kind(), ErrorKind::Closed);
    });
}

#[test]
fn threads_share_a_producer_and_wait_for_room() {
    on_a_plain_thread(|| {
        let broker = Broker::with_backlog(0);
        let small = |it: gracchus::ProducerBuilder| {
            it.max_record_bytes(4096).memory_budget(64 * 1024).build()
        };
        let producer = broker.client().producer(small).unwrap();
        thread::scope(|scope| {
            for key in ["a", "b", "c"] {
                let producer = &producer;
                scope.spawn(move || {
                    for number in 0..500 {
                        let value = format!("{number:01000}");
                        producer.send(ProducerRecord::to(TOPIC).key(key).value(&value)).unwrap();
                    }
                });
            }
        });
        producer.close().unwrap();
        assert_eq!(broker.cluster.end_offset(TOPIC, 0), 1500);
    });
}

#[test]
fn a_sink_commits_what_was_stored_and_aborts_the_rest() {
    on_a_plain_thread(|| {
        let (broker, mut stored) = (Broker::with_backlog(0), None);
        for _ in 0..3 {
            let mut sink = broker.client().sink("job", stored, |it| it).unwrap();
            let prepare = |sink: &mut gracchus::blocking::Sink| {
                (0..2).for_each(|_| sink.send(ProducerRecord::to(TOPIC).value("a")).unwrap());
                sink.prepare().unwrap()
            };
            let prepared = prepare(&mut sink);
            sink.commit(&prepared).unwrap();
            stored = Some(prepared);
            drop(prepare(&mut sink));
        }
        broker.client().sink("job", stored, |it| it).unwrap().close().unwrap();
        let aborted = Vec::from_iter(broker.cluster.records(TOPIC, 0).iter().map(|it| it.aborted));
        assert_eq!(aborted, [false, false, true, true].repeat(3));
    });
}
