//! Copies the ledger exactly once, partition by partition.

use std::time::Duration;

use fastrand::Rng;
use gracchus::{Client, ProducerRecord, Recovery, Result, Transactor};
use tokio::time::timeout;

use super::{Brief, is_stopping, member, writers};
use crate::history::{Fact, Group, Topic, decode};

pub async fn run(brief: &Brief, client: &Client) {
    let mut rng = brief.rng();
    let (builder, id) = (writers::builder(client, &mut rng), format!("copier-{}", brief.seat));
    while let Some(producer) =
        brief.insist(async || builder.clone().build_transactional(&id).await).await
    {
        let reading = member::builder(client, Group::Copiers).auto_commit(false);
        let consumer = reading.subscribe([Topic::Ledger.name()]).unwrap();
        let mut job = Transactor::new(consumer, producer).unwrap();
        while !is_stopping() {
            let Err(error) = copy_a_batch(brief, &mut job, &mut rng).await else { continue };
            brief.note(&error);
            if error.recovery() == Some(Recovery::GiveUp) {
                break;
            }
        }
        if let Err(error) = job.close().await {
            tracing::info!("{error}");
        }
    }
}

async fn copy_a_batch(brief: &Brief, job: &mut Transactor, rng: &mut Rng) -> Result<()> {
    let Ok(batch) = timeout(Duration::from_millis(300), job.next_batch()).await else {
        return Ok(());
    };
    let mut last = None;
    for record in batch?.iter().flatten() {
        let copy = ProducerRecord::copy_of(record, Topic::Copy.name());
        job.send(copy.partition(record.partition())).await?;
        last = record.value().and_then(decode);
    }
    // Most commits are left to the transactor, which does not say when it has made one.
    if let Some(record) = last.filter(|_| rng.u8(..8) == 0) {
        job.commit().await?;
        brief.tell(Fact::Copied { record });
    }
    Ok(())
}
