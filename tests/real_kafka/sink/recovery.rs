//! Crashes, takeovers and timeouts.

use tokio::time::sleep;

use super::*;

scenarios!(
    each_crash_leaves_each_record_once,
    output_goes_on_while_a_checkpoint_is_stored,
    a_sink_that_was_taken_over_cannot_hurt_its_successor,
    an_outdated_value_commits_nothing,
    a_transaction_that_was_aborted_is_not_prepared,
    a_transaction_that_has_timed_out_is_a_loss,
    a_transaction_that_is_about_to_time_out_is_not_prepared,
);

pub async fn each_crash_leaves_each_record_once(kafka: Backend) {
    let job = Job::new(&kafka).await;
    drop(job.prepare(&mut job.start(None).await, "not stored").await);
    let stored = job.prepare(&mut job.start(None).await, "stored").await;
    drop(job.start(Some(&stored)).await);
    drop(job.prepare(&mut job.start(Some(&stored)).await, "not stored either").await);

    let mut sink = job.start(Some(&stored)).await;
    let mut stored = stored;
    // These reuse the id that recovery has committed under.
    for value in ["a", "b", "c"] {
        stored = job.prepare(&mut sink, value).await;
        sink.commit(&stored).await.unwrap();
    }
    drop((job.prepare(&mut sink, "after the commit").await, sink));

    let mut sink = job.start(Some(&stored)).await;
    let empty = sink.prepare().await.unwrap();
    sink.commit(&empty).await.unwrap();
    job.send(&mut sink, "never prepared").await.unwrap();
    sleep(Duration::from_millis(100)).await;
    sink.close().await.unwrap();
    job.assert_output(&["stored", "a", "b", "c"]).await;
    job.start(Some(&empty)).await.close().await.unwrap();
}

pub async fn output_goes_on_while_a_checkpoint_is_stored(kafka: Backend) {
    let job = Job::new(&kafka).await;
    let mut sink = job.start(None).await;
    let first = job.prepare(&mut sink, "a").await;
    job.send(&mut sink, "b").await.unwrap();
    assert_fails(sink.prepare().await, ErrorKind::Usage, "store and commit that first");
    sink.commit(&first).await.unwrap();
    let second = sink.prepare().await.unwrap();
    assert_eq!((sink.prepare().await.unwrap(), second.records()), (second, 1));
    job.send(&mut sink, "c").await.unwrap();
    sleep(Duration::from_millis(100)).await;
    drop(sink);

    // The second was never stored, so the first must still be recognised.
    job.start(Some(&first)).await.close().await.unwrap();
    job.assert_output(&["a"]).await;
}

pub async fn a_sink_that_was_taken_over_cannot_hurt_its_successor(kafka: Backend) {
    let job = Job::new(&kafka).await;
    let mut zombie = job.start(None).await;
    let stored = job.prepare(&mut zombie, "a").await;
    zombie.commit(&stored).await.unwrap();

    let mut successor = job.start(Some(&stored)).await;
    let stored = job.prepare(&mut successor, "b").await;
    let _ = job.send(&mut zombie, "from the zombie").await;
    assert!(assert_fails(zombie.prepare().await, ErrorKind::Fenced, "newer producer").is_fatal());
    zombie.close().await.unwrap();
    successor.commit(stored).await.unwrap();
    job.assert_output(&["a", "b"]).await;
}

pub async fn an_outdated_value_commits_nothing(kafka: Backend) {
    let job = Job::new(&kafka).await;
    let (mut sink, mut all) = (job.start(None).await, Vec::new());
    for value in ["a", "b"] {
        all.push(job.prepare(&mut sink, value).await);
        sink.commit(all.last().unwrap()).await.unwrap();
    }
    let unstored = job.prepare(&mut sink, "c").await;
    assert_eq!(field(&unstored, "transaction"), field(&all[0], "transaction"));
    assert_fails(sink.commit(&all[0]).await, ErrorKind::Usage, "not what this sink has prepared");
    sink.commit(&all[1]).await.unwrap();
    assert_fails(sink.close().await, ErrorKind::Usage, "uncommitted");

    assert_fails(job.try_start(Some(&all[0])).await, ErrorKind::TransactionLost, "may be lost");
    drop(job.start(Some(&all[1])).await);
    job.assert_output(&["a", "b"]).await;
}

pub async fn a_transaction_that_has_timed_out_is_a_loss(kafka: Backend) {
    let mut job = Job::new(&kafka).await;
    job.producer = job.producer.transaction_timeout(Duration::from_secs(5));
    let mut sink = job.start(None).await;
    job.send(&mut sink, "a").await.unwrap();
    let stored = job.prepare(&mut sink, "b").await;
    job.assert_output(&[]).await;

    let records =
        format!("{}-0 since {} ms after 1970 (records: 2)", job.name, field(&stored, "began"));
    for outcome in [sink.commit(&stored).await, job.try_start(Some(&stored)).await.map(drop)] {
        let error = assert_fails(outcome, ErrorKind::TransactionLost, &records);
        assert!(error.is_fatal() && error.to_string().contains("may be lost"), "{error}");
    }
    let mut sink = job.start(None).await;
    let stored = job.prepare(&mut sink, "c").await;
    sink.commit(stored).await.unwrap();
    job.assert_output(&["c"]).await;
}

async fn a_transaction_that_is_about_to_time_out_is_not_prepared(kafka: Backend) {
    let mut job = Job::new(&kafka).await;
    job.producer = job.producer.transaction_timeout(Duration::from_secs(2));
    let mut sink = job.start(None).await;
    job.send(&mut sink, "a").await.unwrap();
    job.await_first_record().await;
    sleep(Duration::from_millis(1850)).await;
    // On a slow machine, the cluster may have aborted it by now.
    let error = sink.prepare().await.unwrap_err();
    assert!(error.is_fatal() && error.to_string().contains("nothing is lost"), "{error}");
}

async fn a_transaction_that_was_aborted_is_not_prepared(kafka: Backend) {
    let job = Job::new(&kafka).await;
    let mut sink = job.start(None).await;
    job.send(&mut sink, "a").await.unwrap();
    job.await_first_record().await;
    drop(job.start(None).await);
    assert_fails(sink.prepare().await, ErrorKind::Fenced, "newer producer");
}
