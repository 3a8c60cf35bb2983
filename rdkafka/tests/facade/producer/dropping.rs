//! Purging, and dropping a producer that still has messages.

use rdkafka::producer::{PurgeConfig, ThreadedProducer};

use super::*;

/// Message 1 is in flight, 2 waits behind it, and 3 for a topic that is not known.
fn stuck(cluster: &Embedded) -> Noting {
    let settings = [("max.in.flight", "1"), ("allow.auto.create.topics", "false")];
    let producer = producer(cluster.config(), &settings);
    warm_up(&producer);
    send_into_silence(cluster, &producer, 1);
    send(&producer, record(2).partition(0)).unwrap();
    send(&producer, record(3).topic("absent")).unwrap();
    producer
}

fn sorted(notes: &Notes) -> Vec<(usize, Option<Code>)> {
    let mut outcomes = notes.take_outcomes();
    outcomes.sort_by_key(|(id, _)| *id);
    outcomes
}

#[test]
fn purging_the_queue_leaves_what_is_in_flight() {
    let cluster = cluster(1);
    let producer = stuck(&cluster);
    producer.purge(PurgeConfig::default());
    producer.purge(PurgeConfig::default().queue().inflight().no_inflight());
    assert_eq!(producer.context().len(), 0);
    let flushed = producer.flush(Duration::from_millis(50));
    assert_eq!(flushed, Err(KafkaError::Flush(Code::OperationTimedOut)));
    poll_until(&producer, || producer.context().len() >= 2);
    assert_eq!(sorted(producer.context()), [2, 3].map(|id| (id, Some(Code::PurgeQueue))));

    producer.purge(PurgeConfig::default().inflight().non_blocking());
    assert_eq!(flush(&producer), [(1, Some(Code::PurgeInflight))]);
}

#[test]
fn a_producer_goes_on_after_a_purge() {
    let cluster = cluster(1);
    let producer = producer(cluster.config(), &[("enable.idempotence", "true")]);
    warm_up(&producer);
    let refusal = cluster.inject(Fault::on(Api::Produce).error(codes::NOT_ENOUGH_REPLICAS));
    send(&producer, record(1)).unwrap();
    wait_until(|| refusal.hits() > 0);
    poll_until(&producer, || {
        producer.purge(PurgeConfig::default().queue());
        producer.context().len() == 1
    });
    refusal.remove();
    send(&producer, record(2)).unwrap();
    assert_eq!(flush(&producer), [(1, Some(Code::PurgeQueue)), (2, None)]);
    assert_eq!(cluster.end_offset(TOPIC, 0), 2);
}

#[test]
fn dropping_purges_everything_and_serves_the_reports() {
    let cluster = cluster(1);
    let producer = stuck(&cluster);
    let notes = Notes::clone(producer.context());
    drop(producer);
    let queued = Some(Code::PurgeQueue);
    assert_eq!(sorted(&notes), [(1, Some(Code::PurgeInflight)), (2, queued), (3, queued)]);
}

#[test]
fn the_last_clone_of_a_threaded_producer_purges_on_its_own_thread() {
    let notes = Notes::default();
    let producer: ThreadedProducer<_> =
        ClientConfig::new().create_with_context(notes.clone()).unwrap();
    let clone = producer.clone();
    producer.send(record(0)).unwrap();
    drop(producer);
    assert_eq!(notes.len(), 0);
    drop(clone);
    let Report { error, thread, .. } = notes.take().remove(0);
    assert_eq!((error, thread), (Some(Code::PurgeQueue), thread::current().id()));
}

#[test]
fn a_purge_config_shows_its_flags() {
    let shown = format!("{:?}", PurgeConfig::default().queue().non_blocking());
    assert_eq!(shown, "PurgeConfig { queue: true, inflight: false, non_blocking: true }");
}

#[test]
fn purging_both_kinds_lets_no_batch_slip_out_in_between() {
    let cluster = cluster(50);
    for _ in 0..10 {
        let producer =
            producer(cluster.config(), &[("linger.ms", "0"), ("batch.num.messages", "10")]);
        warm_up(&producer);
        let silence = cluster.inject(Fault::on(Api::Produce).hang());
        (0..2000).for_each(|id| send(&producer, record(id).partition(0)).unwrap());
        wait_until(|| silence.hits() > 0);
        producer.purge(rdkafka::producer::PurgeConfig::default().queue().inflight());
        let reports = flush(&producer);
        let is_purged = |code| matches!(code, Some(Code::PurgeQueue | Code::PurgeInflight));
        assert!(reports.len() == 2000 && reports.iter().all(|(_, code)| is_purged(*code)));
        silence.remove();
    }
}
