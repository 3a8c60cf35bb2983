use gracchus::{Event, Settings, TopicPartition};

use super::*;

#[test]
fn timeouts_lose_no_record_and_differ_from_the_end() {
    on_a_plain_thread(|| {
        let broker = Broker::with_backlog(0);
        let mut consumer = broker.consumer(|it| it.stop(Stop::offsets([((TOPIC, 0), 3)])));
        while consumer.poll_timeout(millis(20)).unwrap().is_some() {}
        assert!(matches!(consumer.recv_timeout(millis(20)), Ok(Next::TimedOut)));
        assert!(matches!(consumer.next_batch_timeout(Duration::ZERO), Ok(Next::TimedOut)));

        broker.cluster.append(TOPIC, 0, ["a", "b", "c"].map(Record::new));
        assert_eq!(consumer.recv_timeout(Duration::MAX).unwrap().ready().unwrap().offset(), 0);
        let rest = consumer.next_batch_timeout(PATIENCE).unwrap().ready().unwrap();
        assert_eq!(Vec::from_iter(rest.iter().map(|record| record.offset())), [1, 2]);
        assert!(matches!(consumer.recv_timeout(PATIENCE), Ok(Next::End)));
        assert!(matches!(consumer.poll(), Ok(Event::End)));
    });
}

#[test]
fn a_timeout_of_zero_reads_a_whole_backlog() {
    on_a_plain_thread(|| {
        let broker = Broker::with_backlog(5000);
        let mut consumer = broker.consumer(|it| it.stop(Stop::Latest));
        let mut offsets = Vec::new();
        loop {
            match consumer.recv_timeout(Duration::ZERO).unwrap() {
                Next::Ready(record) => offsets.push(record.offset()),
                Next::TimedOut => thread::sleep(millis(1)),
                Next::End => break,
            }
        }
        assert_eq!(offsets, Vec::from_iter(0..5000));
    });
}

#[test]
fn an_interrupt_ends_one_poll_whether_it_waits_or_not() {
    on_a_plain_thread(|| {
        let broker = Broker::with_backlog(3);
        let mut consumer = broker.consumer(|it| it);
        let handle = consumer.handle();
        assert_eq!(next_offset(&mut consumer), 0);
        handle.interrupt();
        consumer.commit().unwrap();
        assert_eq!(consumer.recv().unwrap_err().kind(), ErrorKind::Interrupted);
        assert_eq!([(); 2].map(|()| next_offset(&mut consumer)), [1, 2]);

        let cluster = &broker.cluster;
        thread::scope(|scope| {
            scope.spawn(|| {
                // The last record counts as finished only once the next poll has begun.
                let is_polling = || handle.commit().is_ok() && broker.committed() == Some(3);
                eventually("the poll waits", is_polling);
                handle.interrupt();
            });
            let error = consumer.next_batch().unwrap_err();
            assert_eq!((error.kind(), error.is_fatal()), (ErrorKind::Interrupted, false));
        });
        cluster.append(TOPIC, 0, [Record::new("later")]);
        assert_eq!(next_offset(&mut consumer), 3);
    });
}

#[test]
fn the_iterator_ends_after_a_fatal_error() {
    on_a_plain_thread(|| {
        let broker = Broker::with_backlog(0);
        broker.cluster.inject(Fault::on(Api::JoinGroup).top_level_error(codes::FENCED_INSTANCE_ID));
        let join = |it| from_the_start(it).instance_id("only").subscribe([TOPIC]);
        let mut consumer = broker.client().consumer(join).unwrap();
        let kinds = consumer.iter().take(5).map(|record| record.unwrap_err().kind());
        assert_eq!(Vec::from_iter(kinds), [ErrorKind::Fenced]);
    });
}

#[test]
fn positions_offsets_and_checkpoints_are_those_of_the_async_consumer() {
    on_a_plain_thread(|| {
        let broker = Broker::with_backlog(100);
        let partition = TopicPartition::new(TOPIC, 0);
        let mut consumer = broker.consumer(|it| it.auto_commit(false).auto_store(false));
        assert_eq!(consumer.beginning_offsets([&partition]).unwrap()[&partition], 0);
        assert_eq!(consumer.end_offsets([&partition]).unwrap()[&partition], 100);
        assert!(consumer.offsets_for_times([(&partition, 0)]).unwrap()[&partition].is_some());

        consumer.seek(&partition, 40).unwrap();
        assert_eq!(consumer.next_batch_up_to(5).unwrap().unwrap().len(), 5);
        assert_eq!(consumer.position(&partition).unwrap(), 45);
        consumer.commit_checkpoint(&consumer.checkpoint()).unwrap();
        consumer.commit_offsets([(&partition, 7_i64)]).unwrap();
        assert_eq!(consumer.committed([&partition]).unwrap()[&partition].offset(), 7);
        consumer.store_offset(&partition, 42_i64).unwrap();
        consumer.commit_stored().unwrap();
        consumer.commit_in_background();
        eventually("the commit is stored", || broker.committed() == Some(45));
        assert_eq!(broker.cluster.commit_history(GROUP, TOPIC, 0), [45, 7, 42, 45]);

        consumer.pause([&partition]).unwrap();
        assert!(matches!(consumer.recv_timeout(millis(20)), Ok(Next::TimedOut)));
        let handle = consumer.handle();
        handle.resume([&partition]).unwrap();
        assert_eq!(next_offset(&mut consumer), 45);
        assert!(consumer.health().is_alive());
        consumer.close().unwrap();
        assert_eq!(handle.commit().unwrap_err().kind(), ErrorKind::Closed);
    });
}

#[test]
fn settings_reach_the_consumer_and_auto_commit_goes_on_between_calls() {
    on_a_plain_thread(|| {
        let broker = Broker::with_backlog(3);
        let settings = Settings::from_pairs([
            ("bootstrap.servers", &*broker.cluster.bootstrap()),
            ("group.id", GROUP),
            ("auto.offset.reset", "earliest"),
            ("auto.commit.interval.ms", "200"),
        ]);
        let client = Client::connect_with(settings.unwrap().client()).unwrap();
        let mut consumer = client.consumer(|it| it.assign_topics([TOPIC])).unwrap();
        assert_eq!([(); 3].map(|()| next_offset(&mut consumer)), [0, 1, 2]);
        eventually("the first two are committed", || broker.committed() == Some(2));
    });
}

#[cfg(feature = "tls")]
#[test]
fn a_builders_tls_is_used() {
    on_a_plain_thread(|| {
        let broker = Broker::with_backlog(0);
        let builder = gracchus::Client::builder(broker.cluster.bootstrap());
        let error = Client::connect_with(builder.tls(gracchus::Tls::new())).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Tls, "{error}");
    });
}
