//! Copies the ledger exactly once through a sink, with its checkpoint in a file and aligned watermarks.

use std::fs::{self, File};
use std::path::Path;
use std::time::Duration;

use fastrand::Rng;
use gracchus::event_time::Watermarks;
use gracchus::sink::{Prepared, Sink};
use gracchus::{Checkpoint, Client, Consumer, ProducerRecord, Result};
use tokio::time::{Instant, sleep, timeout_at};

use super::{Brief, copier, is_stopping, member, writers};
use crate::history::{Fact, Group, Topic, decode};

/// No series of faults keeps a sink from its commit for this long.
const TRANSACTION_TIMEOUT: Duration = Duration::from_secs(15 * 60);

pub async fn run(brief: &Brief, client: &Client) {
    let (mut rng, name) = (brief.rng(), format!("sink-{}", brief.seat));
    let store = brief.directory.join(&name);
    // A successor waits here until this process has ended.
    let lock = File::create(store.with_extension("lock")).unwrap();
    while lock.try_lock().is_err() && !is_stopping() {
        sleep(Duration::from_millis(100)).await;
    }
    let producer = writers::builder(client, &mut rng).transaction_timeout(TRANSACTION_TIMEOUT);
    loop {
        let (checkpoint, prepared) = load(&store).unzip();
        let recover = async || producer.clone().build_sink(&name, prepared.clone()).await;
        let Some(mut sink) = brief.insist(recover).await else { return };
        let watermarks = Watermarks::bounded_out_of_orderness(Duration::from_secs(2))
            .idle_after(Duration::from_secs(1))
            .aligned(Duration::from_secs(1));
        let builder =
            member::builder(client, Group::Sinkers).auto_commit(false).watermarks(watermarks);
        let mut consumer =
            builder.restore(checkpoint).assign(copier::partitions_of(brief)).unwrap();
        while !is_stopping() {
            if let Err(error) =
                copy_a_while(brief, &mut consumer, &mut sink, &store, &mut rng).await
            {
                brief.note(&error);
                break;
            }
        }
        if let Err(error) = sink.close().await {
            tracing::info!("{error}");
        }
    }
}

async fn copy_a_while(
    brief: &Brief,
    consumer: &mut Consumer,
    sink: &mut Sink,
    store: &Path,
    rng: &mut Rng,
) -> Result<()> {
    let (due, mut last) = (Instant::now() + Duration::from_millis(rng.u64(100..1000)), None);
    while Instant::now() < due
        && let Ok(batch) = timeout_at(due, consumer.next_batch()).await
    {
        for record in batch?.iter().flatten() {
            let copy = ProducerRecord::copy_of(record, Topic::Sunk.name());
            sink.send(copy.partition(record.partition())).await?;
            last = record.value().and_then(decode);
        }
    }
    let (prepared, checkpoint) = (sink.prepare().await?, consumer.checkpoint());
    // Kills should also fall on both sides of the store.
    sleep(Duration::from_millis(rng.u64(..200))).await;
    save(store, &checkpoint, &prepared);
    sleep(Duration::from_millis(rng.u64(..200))).await;
    sink.commit(prepared).await?;
    consumer.commit_checkpoint(&checkpoint);
    last.into_iter().for_each(|record| brief.tell(Fact::Copied { record }));
    Ok(())
}

fn load(store: &Path) -> Option<(Checkpoint, Prepared)> {
    let bytes = store.exists().then(|| fs::read(store).unwrap())?;
    let [checkpoint, prepared]: [Vec<u8>; 2] = serde_json::from_slice(&bytes).unwrap();
    Some((Checkpoint::from_bytes(&checkpoint).unwrap(), Prepared::from_bytes(&prepared).unwrap()))
}

/// Only processes die here, so nothing need be synced.
fn save(store: &Path, checkpoint: &Checkpoint, prepared: &Prepared) {
    let bytes = serde_json::to_vec(&[checkpoint.to_bytes(), prepared.to_bytes()]).unwrap();
    fs::write(store.with_extension("tmp"), bytes).unwrap();
    fs::rename(store.with_extension("tmp"), store).unwrap();
}
