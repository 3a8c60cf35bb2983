//! `enable.auto.offset.store`, and what is said to an application that gets it wrong.

use std::time::Duration;

use gracchus::{ErrorKind, Stop};
use gracchus_mock::{Api, Fault, codes};
use test_support::trace::Trace;
use tokio::time::sleep;

use super::{assert_mentions, connect};

const FILE: &str =
    "defaults=java\ngroup.id=billing\nauto.offset.reset=earliest\nenable.auto.offset.store=false";

/// How often the application is told to store, if it reads for this long and then closes.
async fn reminders(seconds: u64, stores: bool) -> [usize; 2] {
    let trace = Trace::default();
    let _guard = tracing::dispatcher::set_default(&trace.dispatch());
    let count = || trace.text().matches("no offset is ever stored").count();
    let (cluster, client) = connect(FILE).await;
    let mut consumer = client.consumer().subscribe(["orders"]).unwrap();
    let record = consumer.recv().await.unwrap().unwrap();
    consumer.recv().await.unwrap();
    if stores {
        consumer.store(record.as_record()).unwrap();
    }
    sleep(Duration::from_secs(seconds)).await;
    let before_closing = count();
    consumer.close().await.unwrap();
    assert_eq!(cluster.committed("billing", "orders", 0), stores.then_some(1));
    [before_closing, count()]
}

#[tokio::test(start_paused = true)]
async fn an_application_that_never_stores_is_told_once() {
    assert_eq!(reminders(60, false).await, [1, 1]);
    assert_eq!(reminders(0, false).await, [0, 1]);
    assert_eq!(reminders(60, true).await, [0, 0]);
}

#[tokio::test(start_paused = true)]
async fn storing_is_refused_while_polls_do_it() {
    let (_cluster, client) = connect(FILE).await;
    let mut consumer = client.consumer().auto_store(true).subscribe(["orders"]).unwrap();
    let record = consumer.recv().await.unwrap().unwrap();
    let error = consumer.store(record.as_record()).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Usage);
    assert_mentions(error, &["enable.auto.offset.store"]);
}

#[tokio::test(start_paused = true)]
async fn a_record_that_was_given_back_is_not_committed_as_stored() {
    let (cluster, client) = connect(FILE).await;
    let mut consumer = client.consumer().subscribe(["orders"]).unwrap();
    let batch = consumer.next_batch().await.unwrap().unwrap();
    consumer.store(batch.get(2).unwrap()).unwrap();
    consumer.give_back(&batch, 1);
    consumer.next_batch().await.unwrap();
    consumer.close().await.unwrap();
    assert_eq!(cluster.committed("billing", "orders", 0), Some(1));
}

#[tokio::test(start_paused = true)]
async fn an_offset_of_a_log_that_was_cut_off_passes_no_new_record() {
    let (cluster, client) = connect(&format!("{FILE}\nauto.commit.interval.ms=3600000")).await;
    let mut consumer = client.consumer().subscribe(["orders"]).unwrap();
    let old = consumer.next_batch().await.unwrap().unwrap();
    consumer.store(old.get(2).unwrap()).unwrap();
    cluster.truncate("orders", 0, 1);
    cluster.append("orders", 0, ["x", "y", "z"]);
    let new = consumer.next_batch().await.unwrap().unwrap();
    assert_eq!(new.get(0).unwrap().offset(), 1);
    consumer.commit_stored().await.unwrap();
    assert_eq!(cluster.committed("billing", "orders", 0), Some(1));

    consumer.store(old.get(2).unwrap()).unwrap();
    consumer.close().await.unwrap();
    assert_eq!(cluster.committed("billing", "orders", 0), Some(1));
}

#[tokio::test(start_paused = true)]
async fn the_groups_offset_follows_a_log_that_was_cut_off_before_anything_was_stored() {
    let (cluster, client) = connect(FILE).await;
    cluster.set_committed("billing", "orders", 0, 2);
    let mut consumer = client.consumer().subscribe(["orders"]).unwrap();
    consumer.next_batch().await.unwrap();
    cluster.truncate("orders", 0, 1);
    cluster.append("orders", 0, ["x", "y", "z"]);
    assert_eq!(consumer.recv().await.unwrap().unwrap().offset(), 1);
    consumer.close().await.unwrap();
    assert_eq!(cluster.committed("billing", "orders", 0), Some(1));
}

#[tokio::test(start_paused = true)]
async fn a_commit_that_passes_the_store_is_warned_of_and_its_failure_loses_no_store() {
    let trace = Trace::default();
    let _guard = tracing::dispatcher::set_default(&trace.dispatch());
    let (cluster, client) = connect(&format!("{FILE}\nauto.commit.interval.ms=3600000")).await;
    let mut consumer = client.consumer().subscribe(["orders"]).unwrap();
    let batch = consumer.next_batch().await.unwrap().unwrap();
    consumer.store(batch.get(0).unwrap()).unwrap();
    cluster.inject(Fault::on(Api::OffsetCommit).times(2).error(codes::GROUP_AUTHORIZATION_FAILED));
    for _ in 0..2 {
        consumer.commit().await.unwrap_err();
    }
    consumer.close().await.unwrap();
    assert_eq!(cluster.committed("billing", "orders", 0), Some(3));
    assert_eq!(trace.text().matches("call commit_stored").count(), 1);
}

#[tokio::test(start_paused = true)]
async fn the_latest_store_wins_at_a_stop_too() {
    let (cluster, client) = connect(FILE).await;
    let mut consumer = client.consumer().stop(Stop::Latest).assign([("orders", 0)]).unwrap();
    consumer.next_batch().await.unwrap();
    for offset in [3, 1] {
        consumer.store_offset(("orders", 0), offset).unwrap();
    }
    consumer.close().await.unwrap();
    assert_eq!(cluster.committed("billing", "orders", 0), Some(1));
}
