use super::*;

#[test]
fn a_waiting_stream_is_woken_by_whatever_gives_it_an_item() {
    simulate(async || {
        let world = World::new(1, 1, 0);
        let mut consumer = assigned(&world, |c| c.max_in_flight_per_partition(1)).await;
        let (first, stream) = woken_by(consumer.stream().unwrap(), || world.fill(0, 3)).await;
        let (second, stream) = woken_by(stream, || assert!(first.unwrap().unwrap().ack())).await;
        let (again, stream) = woken_by(stream, || consumer.seek((TOPIC, 0), 1).unwrap()).await;
        assert!(!second.unwrap().unwrap().ack());

        consumer.pause([(TOPIC, 0)]).unwrap();
        let (error, stream) = woken_by(stream, || drop(again)).await;
        assert_eq!(error.unwrap().unwrap_err().kind(), ErrorKind::Unacknowledged);
        let (third, _) = woken_by(stream, || consumer.resume([(TOPIC, 0)]).unwrap()).await;
        assert_eq!(third.unwrap().unwrap().offset(), 2);
    });
}

#[test]
fn close_ends_the_stream_and_waits_for_records_in_flight() {
    simulate(async || {
        let world = World::new(1, 1, BACKLOG);
        let mut consumer = assigned(&world, |c| c).await;
        let mut stream = consumer.stream().unwrap();
        let held = take(&mut stream, 10).await;
        let closing = tokio::spawn(consumer.close());
        sleep(seconds(2)).await;
        assert!(stream.recv().await.unwrap().is_none() && !closing.is_finished());
        ack_all(held);
        timeout(millis(100), closing).await.unwrap().unwrap().unwrap();
        assert_eq!(world.commits(0), [10]);
    });
}

#[test]
fn close_keeps_its_deadline_and_commits_what_is_finished() {
    for broker_answers in [true, false] {
        simulate(async move || {
            let world = World::new(1, 1, BACKLOG);
            let mut consumer = assigned(&world, |c| c.close_timeout(seconds(4))).await;
            let mut held = take(&mut consumer.stream().unwrap(), 10).await;
            let stuck = held.remove(6);
            ack_all(held);
            if !broker_answers {
                world.inject(Fault::on_any().hang());
            }
            let closed = timeout(millis(4010), consumer.close()).await.unwrap();
            assert_eq!(closed.is_ok(), broker_answers);
            assert_eq!(world.committed(GROUP, TOPIC, 0), broker_answers.then_some(6));
            assert!(!stuck.ack());
        });
    }
}

#[test]
fn streams_end_when_the_consumer_is_dropped() {
    simulate(async || {
        let world = World::new(1, 1, 1);
        let mut consumer = assigned(&world, |c| c).await;
        let mut stream = consumer.stream().unwrap();
        let late = take(&mut stream, 1).await.remove(0);
        assert!(woken_by(stream, || drop(consumer)).await.0.is_none());
        assert_eq!(late.value(), Some(&value(0, 0)[..]));
        assert!(!late.ack());

        let mut consumer = assigned(&world, |c| c).await;
        let mut offers = consumer.partition_streams().unwrap();
        let mut stream = take(&mut offers, 1).await.remove(0);
        ack_all(take(&mut stream, 1).await);
        let offers = tokio::spawn(offers.count());
        assert!(woken_by(stream, || drop(consumer)).await.0.is_none());
        assert_eq!(offers.await.unwrap(), 0);
        assert_eq!(world.commits(0), [0; 0]);
    });
}
