//! Copies the ledger exactly once, partition by partition.

use std::time::Duration;

use fastrand::Rng;
use gracchus::{Client, Consumer, ProducerRecord, Recovery, Result, Transactor};
use tokio::time::{sleep, timeout};

use super::{Brief, is_stopping, member, writers};
use crate::crew::SEATS;
use crate::history::{Fact, Group, PARTITIONS, Role, Topic, decode};

pub async fn run(brief: &Brief, client: &Client) {
    let mut rng = brief.rng();
    let (builder, id) = (writers::builder(client, &mut rng), format!("copier-{}", brief.seat));
    loop {
        // The consumer comes first, so it may look up offsets that a rival has yet to move.
        let consumer = read_the_ledger(brief, client);
        sleep(Duration::from_millis(rng.u64(..500))).await;
        let fence = async || builder.clone().build_transactional(&id).await;
        let Some(producer) = brief.insist(fence).await else { return };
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

fn read_the_ledger(brief: &Brief, client: &Client) -> Consumer {
    let reading = |group| member::builder(client, group).auto_commit(false);
    if brief.role == Role::Copier {
        return reading(Group::Copiers).subscribe([Topic::Ledger.name()]).unwrap();
    }
    reading(Group::Mirrors).assign(partitions_of(brief)).unwrap()
}

/// The half of the ledger that goes with the worker's seat.
pub fn partitions_of(brief: &Brief) -> impl Iterator<Item = (&'static str, i32)> {
    let is_ours = |partition: &i32| (partition % 2 == 0) == (brief.seat < SEATS / 2);
    (0..PARTITIONS).filter(is_ours).map(|partition| (Topic::Ledger.name(), partition))
}

async fn copy_a_batch(brief: &Brief, job: &mut Transactor, rng: &mut Rng) -> Result<()> {
    let Ok(batch) = timeout(Duration::from_millis(300), job.next_batch()).await else {
        return Ok(());
    };
    let target = if brief.role == Role::Copier { Topic::Copy } else { Topic::Mirror };
    let mut last = None;
    for record in batch?.iter().flatten() {
        let copy = ProducerRecord::copy_of(record, target.name());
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
