use super::*;

#[test]
fn an_error_about_a_partition_comes_from_its_stream_alone() {
    simulate(async || {
        let world = World::new(1, 2, 200);
        world.corrupt_batch(TOPIC, 0, 50);
        let mut consumer = assigned(&world, |c| c).await;
        let mut offers = consumer.partition_streams().unwrap();
        let mut streams = take(&mut offers, 2).await;
        ack_all(take(&mut streams[0], 50).await);
        let error = streams[0].recv().await.unwrap_err();
        assert_eq!((error.kind(), error.offset()), (ErrorKind::CorruptBatch, Some(50)));
        timeout(seconds(5), offers.recv()).await.unwrap_err();
        ack_all(take(&mut streams[1], 200).await);
        timeout(seconds(5), streams[1].recv()).await.unwrap_err();

        consumer.seek((TOPIC, 0), error.resume_offset().unwrap()).unwrap();
        assert_eq!(take(&mut streams[0], 1).await[0].offset(), 100);
    });
}

#[test]
fn other_errors_come_from_the_stream_of_streams() {
    simulate(async || {
        let world = World::new(1, 1, 10);
        let mut consumer = builder(&world, 0).await.assign_topics([TOPIC, "missing"]).unwrap();
        let mut offers = consumer.partition_streams().unwrap();
        let mut stream = offers.recv().await.unwrap().unwrap();
        ack_all(take(&mut stream, 10).await);
        timeout(seconds(5), stream.recv()).await.unwrap_err();
        assert_eq!(offers.recv().await.unwrap_err().kind(), ErrorKind::UnknownTopic);
    });
}

#[test]
fn a_dropped_record_is_reported_even_if_its_stream_goes_with_it() {
    simulate(async || {
        let world = World::new(1, 1, 10);
        let mut consumer = assigned(&world, |c| c).await;
        let mut offers = consumer.partition_streams().unwrap();
        let mut stream = offers.recv().await.unwrap().unwrap();
        let records = take(&mut stream, 10).await;
        let (error, _) = woken_by(offers, || drop((records, stream))).await;
        let error = error.unwrap().unwrap_err();
        assert_eq!((error.kind(), error.offset()), (ErrorKind::Unacknowledged, Some(0)));
    });
}

#[test]
fn a_dropped_record_is_reported_before_its_stream_ends_at_the_stop() {
    simulate(async || {
        let world = World::new(1, 1, 10);
        let mut consumer = assigned(&world, |c| c.stop(gracchus::Stop::Latest)).await;
        let mut offers = consumer.partition_streams().unwrap();
        let mut stream = offers.recv().await.unwrap().unwrap();
        let records = take(&mut stream, 10).await;
        assert!(offers.recv().await.unwrap().is_none());
        drop(records);
        assert_eq!(stream.recv().await.unwrap_err().kind(), ErrorKind::Unacknowledged);
        assert!(stream.recv().await.unwrap().is_none());
    });
}

#[test]
fn a_dropped_record_that_a_seek_has_mended_is_not_reported() {
    simulate(async || {
        let world = World::new(1, 1, 10);
        let mut consumer = assigned(&world, |c| c).await;
        let mut stream = consumer.stream().unwrap();
        drop(take(&mut stream, 1).await);
        consumer.seek((TOPIC, 0), 0).unwrap();
        ack_all(take(&mut stream, 10).await);
    });
}
