use std::error::Error as _;
use std::io;

use gracchus::{Acks, Error};

use super::*;

/// Runs one record, and gives the run's error and when each try began.
async fn fail_with<F>(
    retry: Retry,
    handler: impl Fn() -> F + Send + Sync + 'static,
) -> (Error, Vec<Instant>)
where
    F: Future<Output = Handled> + Send + 'static,
{
    let (world, tries) = (keyed(1, 1, |_| 0), Arc::new(Mutex::new(Vec::new())));
    let noted = tries.clone();
    let processor = bounded(&world).await.process(move |record| {
        noted.lock().unwrap().push(Instant::now());
        assert_eq!(record.number() as usize, noted.lock().unwrap().len());
        handler()
    });
    let error = processor.retry(retry).timeout(seconds(3)).run().await.unwrap_err();
    assert_eq!((error.kind(), error.offset()), (ErrorKind::Handler, Some(0)));
    assert_eq!(world.committed(GROUP, TOPIC, 0).unwrap_or(0), 0);
    (error, tries.lock().unwrap().clone())
}

#[test]
fn a_failure_is_retried_with_a_growing_wait_and_then_stops_the_run() {
    simulate(async || {
        let full = async || Err(io::Error::from(io::ErrorKind::StorageFull).into());
        let (error, tries) = fail_with(Retry::exponential(3), full).await;
        let waits = Vec::from_iter(tries.windows(2).map(|pair| (pair[1] - pair[0]).as_millis()));
        assert!(matches!(waits[..], [80..=121, 160..=241, 320..=481]), "{waits:?}");
        let source = error.source().unwrap().downcast_ref::<io::Error>().unwrap();
        assert_eq!(source.kind(), io::ErrorKind::StorageFull);
        assert!(error.to_string().contains("orders-0 at offset 0"), "{error}");
    });
}

#[test]
fn a_permanent_failure_is_not_retried() {
    simulate(async || {
        let nonsense = async || Err(Failure::permanent("no such customer"));
        let (error, tries) = fail_with(Retry::forever(), nonsense).await;
        assert_eq!(tries.len(), 1);
        assert!(error.to_string().contains("no such customer"), "{error}");
    });
}

#[test]
fn a_panic_or_a_timeout_is_a_failure_like_any_other() {
    simulate(async || {
        let twice = Retry::exponential(1);
        let before_the_future = || -> std::future::Ready<Handled> { panic!("at {}", 1) };
        for ((error, tries), cause) in [
            (fail_with(twice, async || panic!("oh no")).await, "panicked: oh no"),
            (fail_with(twice, before_the_future).await, "panicked: at 1"),
            (fail_with(twice, std::future::pending).await, "timed out after 3s"),
        ] {
            assert_eq!(tries.len(), 2);
            assert!(error.to_string().contains(cause), "{error}");
        }
    });
}

#[test]
fn a_run_that_has_failed_is_taken_up_with_nothing_lost_or_repeated() {
    simulate(async || {
        let (world, journal) = (keyed(1, 600, |offset| offset % 20), Journal::default());
        let noted = journal.clone();
        let processor = bounded(&world).await.process(move |record| {
            let offset = record.offset();
            noted.clone().note(record, async move {
                sleep(millis(if offset == 33 { 100 } else { 10 })).await;
                if offset == 33 { Err("poison".into()) } else { Ok(()) }
            })
        });
        assert_eq!(processor.run().await.unwrap_err().offset(), Some(33));
        assert_eq!(world.committed(GROUP, TOPIC, 0), Some(33));
        assert!(journal.count() > 100 && !journal.offsets(0).contains(&53));

        bounded(&world).await.process(journal.taking(|_| millis(1))).run().await.unwrap();
        journal.assert_each_once_in_key_order(1, 600);
    });
}

#[test]
fn an_error_whose_text_panics_stops_the_run_and_loses_nothing() {
    #[derive(Debug)]
    struct Unspeakable;
    impl std::error::Error for Unspeakable {}
    impl std::fmt::Display for Unspeakable {
        fn fmt(&self, _: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
            panic!("no words")
        }
    }
    simulate(async || {
        let (world, journal) = (keyed(1, 10, |_| 0), Journal::default());
        let noted = journal.clone();
        let processor = bounded(&world).await.process(move |record| {
            let fails = record.offset() == 4;
            noted
                .clone()
                .note(record, async move { if fails { Err(Unspeakable.into()) } else { Ok(()) } })
        });
        processor.run().await.unwrap_err();
        assert_eq!((journal.count(), world.committed(GROUP, TOPIC, 0)), (4, Some(4)));
    });
}

#[test]
fn a_damaged_batch_stops_the_run_unless_the_application_decides_otherwise() {
    simulate(async || {
        let (world, journal) = (keyed(1, 150, |offset| offset), Journal::default());
        world.corrupt_batch(TOPIC, 0, 50);
        let run = bounded(&world).await.process(journal.taking(|_| millis(1))).run();
        assert_eq!(run.await.unwrap_err().kind(), ErrorKind::CorruptBatch);

        let consumer = bounded(&world).await;
        let handle = consumer.handle();
        let skip = move |error| if handle.skip(&error) { Ok(()) } else { Err(error) };
        consumer.process(journal.taking(|_| millis(1))).on_error(skip).run().await.unwrap();
        let mut offsets = journal.offsets(0);
        offsets.sort();
        assert_eq!(offsets, Vec::from_iter((0..50).chain(100..150)));
    });
}

#[test]
fn a_run_outlasts_an_outage() {
    simulate(async || {
        let (world, journal) = (keyed(1, 10, |offset| offset), Journal::default());
        let consumer = member(&world, 1).await.stall_timeout(seconds(2)).assign_topics([TOPIC]);
        let processor = consumer.unwrap().process(journal.taking(|_| millis(1)));
        let outage = async {
            journal.reaches(10).await;
            world.stop_broker(1);
            sleep(seconds(20)).await;
            world.start_broker(1);
            append(&world, 0, 10..20, |offset| offset);
            journal.reaches(20).await;
        };
        processor.run_until(outage).await.unwrap();
        journal.assert_each_once(1, 20);
    });
}

#[test]
fn settings_that_cannot_work_are_refused_before_any_record() {
    simulate(async || {
        let (world, journal) = (keyed(1, 10, |_| 0), Journal::default());
        let client = world.client().connect().await.unwrap();
        let start = async || bounded(&world).await.process(journal.taking(|_| millis(1)));
        let unconfirmed = client.producer().acks(Acks::None).build().unwrap();
        let transactional = client.producer().build_transactional("copier").await.unwrap();
        for (processor, cause) in [
            (start().await.concurrency(0), "concurrency"),
            (start().await.timeout(seconds(0)), "timeout"),
            (start().await.dead_letters(unconfirmed, "dead"), "acks"),
            (start().await.dead_letters(transactional, "dead"), "transactional"),
            (start().await.dead_letters(client.producer().build().unwrap(), "a b"), "a b"),
        ] {
            let error = processor.run().await.unwrap_err();
            assert!(error.to_string().contains(cause), "{error}");
        }
        assert_eq!(journal.count(), 0);
    });
}
