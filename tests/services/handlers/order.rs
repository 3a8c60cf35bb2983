use super::*;

fn uneven(record: &Attempt) -> std::time::Duration {
    millis(1 + record.offset() as u64 * 7 % 23)
}

#[test]
fn records_of_one_key_run_in_order_and_all_others_side_by_side() {
    simulate(async || {
        let (world, journal) = (keyed(2, 1500, |offset| offset % 40), Journal::default());
        let processor = bounded(&world).await.process(journal.taking(uneven)).concurrency(50);
        let metrics = processor.metrics();
        processor.run().await.unwrap();

        journal.assert_each_once_in_key_order(2, 1500);
        assert!(!journal.offsets(0).is_sorted());
        assert_eq!(journal.entries().most_at_once, 50);
        assert_eq!([0, 1].map(|number| world.committed(GROUP, TOPIC, number)), [Some(1500); 2]);
        assert_eq!((metrics.handled(), metrics.running(), metrics.waiting()), (3000, 0, 0));
    });
}

#[test]
fn by_partition_runs_one_record_of_each_at_a_time() {
    simulate(async || {
        let (world, journal) = (keyed(3, 200, |offset| offset), Journal::default());
        let processor = bounded(&world).await.process(journal.taking(uneven));
        processor.order(Order::ByPartition).run().await.unwrap();
        (0..3).for_each(|number| assert_eq!(journal.offsets(number), Vec::from_iter(0..200)));
        assert_eq!(journal.entries().most_at_once, 3);
    });
}

#[test]
fn no_record_waits_under_any_order_or_if_it_has_no_key() {
    simulate(async || {
        for (world, order) in
            [(keyed(1, 200, |_| 7), Order::Any), (World::new(1, 1, 200), Order::ByKey)]
        {
            let journal = Journal::default();
            let processor = bounded(&world).await.process(journal.taking(uneven));
            processor.order(order).concurrency(30).run().await.unwrap();
            journal.assert_each_once(1, 200);
            assert_eq!(journal.entries().most_at_once, 30);
        }
    });
}

#[test]
fn a_hot_key_does_not_hold_up_the_others() {
    simulate(async || {
        let is_hot = |offset| offset % 10 == 0;
        let world = keyed(1, 5000, |offset| if is_hot(offset) { 0 } else { offset });
        let journal = Journal::default();
        let time_for = move |it: &Attempt| millis(if is_hot(it.offset()) { 2000 } else { 1 });
        let processor = bounded(&world).await.process(journal.taking(time_for)).concurrency(4);
        let run = tokio::spawn(processor.run());
        timeout(seconds(5), journal.reaches(4500)).await.unwrap();
        run.await.unwrap().unwrap();
        journal.assert_each_once_in_key_order(1, 5000);
    });
}

#[test]
fn keys_that_wait_for_a_retry_take_no_handler_from_the_others() {
    simulate(async || {
        let (world, journal) = (keyed(1, 1000, |offset| offset % 100), Journal::default());
        let (noted, mended_at) = (journal.clone(), Instant::now() + seconds(60));
        let processor = bounded(&world).await.process(move |record| {
            let fails = record.offset() % 100 < 10 && Instant::now() < mended_at;
            noted
                .clone()
                .note(record, async move { if fails { Err("not yet".into()) } else { Ok(()) } })
        });
        let run = tokio::spawn(processor.concurrency(2).retry(Retry::forever()).run());
        timeout(seconds(1), journal.reaches(900)).await.unwrap();
        run.await.unwrap().unwrap();
        journal.assert_each_once_in_key_order(1, 1000);
    });
}

#[test]
fn a_seek_gives_up_what_waits_and_never_overlaps_with_what_runs() {
    simulate(async || {
        let (world, journal) = (keyed(1, 20, |_| 7), Journal::default());
        let consumer = bounded(&world).await;
        let handle = consumer.handle();
        let run = tokio::spawn(consumer.process(journal.taking(|_| seconds(1))).run());
        journal.reaches(5).await;
        handle.seek((TOPIC, 0), 2).unwrap();
        run.await.unwrap().unwrap();
        assert_eq!(journal.offsets(0), Vec::from_iter((0..=5).chain(2..20)));
        assert_eq!(journal.entries().overlaps, 0);
    });
}

#[test]
fn many_threads_keep_the_order_too() {
    in_real_time(async || {
        let (world, journal) = (keyed(2, 20_000, |offset| offset % 97), Journal::default());
        let noted = journal.clone();
        let processor = bounded(&world).await.process(move |record| {
            let yields = record.offset() % 3 == 0;
            noted.clone().note(record, async move {
                if yields {
                    tokio::task::yield_now().await;
                }
                Ok(())
            })
        });
        processor.run().await.unwrap();
        journal.assert_each_once_in_key_order(2, 20_000);
    });
}

#[test]
fn a_seek_gets_past_a_handler_that_hangs() {
    simulate(async || {
        let (world, journal) = (keyed(1, 10, |_| 7), Journal::default());
        let consumer = bounded(&world).await;
        let (handle, began) = (consumer.handle(), Instant::now());
        let time_for = |record: &Attempt| millis(if record.offset() == 3 { 1 << 30 } else { 1 });
        let run = tokio::spawn(consumer.process(journal.taking(time_for)).run());
        journal.reaches(3).await;
        handle.seek((TOPIC, 0), 4).unwrap();
        run.await.unwrap().unwrap();
        assert_eq!(journal.offsets(0), [0, 1, 2, 4, 5, 6, 7, 8, 9]);
        assert!((seconds(30)..seconds(33)).contains(&began.elapsed()));
    });
}
