use gracchus::ProducerRecord;
use test_support::kafka::Backend;
use tokio::sync::oneshot;
use tokio::task::JoinHandle;

use super::*;

scenarios!(
    eager_members_come_and_go_with_no_repeat,
    cooperative_members_come_and_go_with_no_repeat,
    kip_848_members_come_and_go_with_no_repeat,
);

struct Service {
    stop: oneshot::Sender<()>,
    run: JoinHandle<gracchus::Result<()>>,
}

impl Service {
    fn start<H, F>(processor: gracchus::process::Processor<H>) -> Self
    where
        H: Fn(Attempt) -> F + Send + Sync + 'static,
        F: Future<Output = Handled> + Send + 'static,
    {
        let (stop, stopped) = oneshot::channel();
        Self { stop, run: tokio::spawn(processor.run_until(stopped)) }
    }

    async fn stop(self) -> gracchus::Result<()> {
        drop(self.stop);
        self.run.await.unwrap()
    }
}

async fn eager_members_come_and_go_with_no_repeat(kafka: Backend) {
    come_and_go(kafka, Protocol::Eager).await;
}

async fn cooperative_members_come_and_go_with_no_repeat(kafka: Backend) {
    come_and_go(kafka, Protocol::Cooperative).await;
}

async fn kip_848_members_come_and_go_with_no_repeat(kafka: Backend) {
    come_and_go(kafka, Protocol::Kip848).await;
}

/// One key is held up until the end, so every handover has finished records beyond its commit.
async fn come_and_go(kafka: Backend, protocol: Protocol) {
    const COUNT: i64 = 600;
    let (topic, group) = (kafka.empty_topic(2).await, kafka.unique_group());
    let producer = kafka.client().await.producer().build().unwrap();
    let produce = async |offsets: Range<i64>| {
        for (offset, partition) in offsets.flat_map(|offset| [(offset, 0), (offset, 1)]) {
            let key = (offset % 10).to_string();
            producer
                .send(ProducerRecord::to(&topic.name).partition(partition).key(&key))
                .await
                .unwrap();
        }
        producer.flush().await.unwrap();
    };
    let (journal, gate) = (Journal::default(), tokio::sync::watch::Sender::new(false));
    let join = async || {
        let member = kafka.consumer().await.group(&group).reset(OffsetResetStrategy::Earliest);
        let consumer = protocol.quick(member).subscribe([&topic.name]).unwrap();
        let (journal, gate) = (journal.clone(), gate.subscribe());
        let handle = consumer.handle();
        let service = Service::start(consumer.process(move |record| {
            let mut gate = gate.clone();
            journal.clone().note(record.clone(), async move {
                tokio::select! {
                    _ = gate.wait_for(|is_open| *is_open || record.key() != Some(b"3")) => Ok(()),
                    revoked = record.revoked() => Err(revoked),
                }
            })
        }));
        test_support::kafka::eventually("a partition", async || !handle.assignment().is_empty())
            .await;
        service
    };

    let first = join().await;
    produce(0..200).await;
    journal.reaches(2 * 180).await;
    let second = join().await;
    produce(200..400).await;
    journal.reaches(2 * 360).await;
    first.stop().await.unwrap();
    produce(400..COUNT).await;
    journal.reaches(2 * 540).await;
    gate.send_replace(true);
    journal.reaches(2 * COUNT).await;
    second.stop().await.unwrap();

    journal.assert_each_once_in_key_order(2, COUNT);
    let commits = kafka.commits(&group, &topic).await.into_iter().flatten();
    assert_eq!(
        Vec::from_iter(commits.map(|it| (it.offset(), it.metadata().to_owned()))),
        vec![(COUNT, "".into()); 2]
    );
}

async fn join(world: &World, protocol: Protocol, seed: u64) -> Consumer {
    protocol.choose(member(world, seed).await, seconds(1)).subscribe([TOPIC]).unwrap()
}

#[test]
fn a_handover_waits_only_for_the_running_handlers() {
    simulate_each(Protocol::ALL.into_iter(), async |protocol| {
        let (world, journal) = (keyed(2, 1000, |offset| offset % 5), Journal::default());
        let slow = || journal.taking(|record| millis(300 + 200 * (record.offset() as u64 % 5)));
        let first = Service::start(join(&world, protocol, 1).await.process(slow()));
        journal.reaches(100).await;

        let second = join(&world, protocol, 2).await.process(slow());
        let (metrics, second) = (second.metrics(), Service::start(second));
        sleep(seconds(7)).await;
        assert!(metrics.handled() > 0);
        let began = Instant::now();
        first.stop().await.unwrap();
        assert!(began.elapsed() <= millis(1200));

        journal.reaches(2000).await;
        second.stop().await.unwrap();
        journal.assert_each_once_in_key_order(2, 1000);
    });
}

#[test]
fn records_that_wait_for_a_handler_or_a_retry_are_released_at_once() {
    simulate(async || {
        let world = keyed(2, 100, |offset| offset);
        let failing = async |_| Handled::Err("down".into());
        let first = join(&world, Protocol::Cooperative, 1).await.process(failing);
        let first =
            Service::start(first.retry(Retry::forever().backoff(seconds(600), seconds(600))));
        sleep(seconds(10)).await;

        let journal = Journal::default();
        let second = join(&world, Protocol::Cooperative, 2).await;
        let second = Service::start(second.process(journal.taking(|_| millis(1))));
        timeout(seconds(5), journal.reaches(100)).await.unwrap();
        timeout(seconds(1), first.stop()).await.unwrap().unwrap();
        journal.reaches(200).await;
        second.stop().await.unwrap();
        journal.assert_each_once(2, 100);
    });
}

#[test]
fn a_handler_that_outlasts_the_drain_is_cancelled_before_its_partition_moves() {
    simulate_each(Protocol::ALL.into_iter(), async |protocol| {
        let (world, journal) = (keyed(2, 10, |_| 0), Journal::default());
        let first = join(&world, protocol, 1).await.process(journal.taking(|_| seconds(3600)));
        let (metrics, first) = (first.metrics(), Service::start(first));
        sleep(seconds(10)).await;
        let second = join(&world, protocol, 2).await.process(journal.taking(|_| millis(1)));
        let second = Service::start(second);
        journal.reaches(10).await;
        assert!(metrics.cancelled() > 0);

        sleep(seconds(10)).await;
        let error = first.stop().await.unwrap_err();
        assert!(error.to_string().contains("1 of its handlers unfinished"), "{error}");
        journal.reaches(20).await;
        second.stop().await.unwrap();
        journal.assert_each_once_in_key_order(2, 10);
    });
}

#[test]
fn a_failure_while_stopping_is_no_dead_letter() {
    simulate(async || {
        let world = keyed(1, 10, |offset| offset);
        world.create_topic("dead", 1);
        let producer = world.client().connect().await.unwrap().producer().build().unwrap();
        let processor =
            bounded(&world).await.process(async |record| Handled::Err(record.revoked().await));
        let metrics = processor.metrics();
        processor.dead_letters(producer, "dead").run_until(sleep(seconds(1))).await.unwrap();
        assert_eq!((metrics.released(), world.end_offset("dead", 0)), (10, 0));
        assert_eq!(world.committed(GROUP, TOPIC, 0), Some(0));
    });
}

#[test]
fn a_crash_repeats_only_what_was_finished_since_the_last_commit() {
    simulate(async || {
        let (world, journal) = (keyed(1, 5000, |offset| offset), Journal::default());
        let time_for = |record: &Attempt| millis(if record.offset() == 3 { 1 << 30 } else { 1 });
        let run = bounded(&world).await.process(journal.taking(time_for)).run();
        timeout(seconds(6), run).await.unwrap_err();
        sleep(millis(1)).await;
        assert!(journal.entries().running.is_empty());
        assert_eq!(world.committed(GROUP, TOPIC, 0), Some(3));

        bounded(&world).await.process(journal.taking(|_| millis(1))).run().await.unwrap();
        journal.assert_each_once(1, 5000);
    });
}

#[test]
fn a_bounded_run_does_not_end_because_a_rebalance_has_taken_its_last_records() {
    simulate(async || {
        let (world, journal) = (keyed(1, 100, |_| 0), Journal::default());
        let consumer =
            Protocol::Eager.choose(member(&world, 1).await, seconds(1)).stop(Stop::Latest);
        let processor =
            consumer.subscribe([TOPIC]).unwrap().process(journal.taking(|_| seconds(1)));
        let run = tokio::spawn(processor.run());
        journal.reaches(10).await;
        world.inject(Fault::on(Api::OffsetCommit).delay(seconds(1)));
        let passer_by = join(&world, Protocol::Eager, 2).await;
        sleep(seconds(10)).await;
        passer_by.close().await.unwrap();
        run.await.unwrap().unwrap();
        journal.assert_each_once_in_key_order(1, 100);
    });
}
