//! One campaign, from starting the cluster to reading what it holds.

use std::fs;
use std::path::Path;
use std::time::Duration;

use gracchus::Client;
use test_support::proxy::Proxy;
use tokio::time::{Instant, sleep, timeout};

use crate::checker::{RECOVERY_LIMIT, stalled_readers, stalled_writers};
use crate::crew::{Crew, SEATS, STORES, role_of};
use crate::history::{DEAD_LETTERS, Fact, Group, PARTITIONS, Place, Role, Topic};
use crate::journal::Journal;
use crate::kafka::Kafka;
use crate::nemesis::Nemesis;
use crate::{Result, share_group};

const CHECK_EVERY: Duration = Duration::from_millis(500);

pub async fn run(journal: &Journal, logs: &Path, seed: u64, duration: Duration) -> Result<()> {
    let (kafka, (proxy, proxy_port)) = (Kafka::start().await?, Proxy::listen().await?);
    share_group::create(&kafka).await?;
    let _of_an_earlier_campaign = fs::remove_dir_all(logs.join(STORES));
    fs::create_dir(logs.join(STORES))?;
    let mut crew = Crew {
        journal: journal.clone(),
        logs: logs.to_owned(),
        seed,
        bootstrap: kafka.bootstrap.clone(),
        proxy_port,
        seated: Default::default(),
        last_id: 0,
    };
    (0..SEATS).try_for_each(|seat| crew.start(seat))?;
    let until = Instant::now() + duration;
    Nemesis { journal, kafka: &kafka, proxy: &proxy, until }.run(&mut crew).await?;

    eprintln!("The faults have ended");
    // The writers go on until each reader has shown that it gets what they write. If this wait runs
    // out, the checker says who has stalled.
    wait_until(async || {
        let history = journal.entries();
        stalled_writers(&history).is_empty() && stalled_readers(&history).is_empty()
    })
    .await;
    let writes = |seat: &usize| {
        matches!(role_of(*seat), Role::Idempotent | Role::Transactional | Role::Keyed)
    };
    let (writers, readers): (Vec<_>, Vec<_>) = (0..SEATS).partition(writes);
    for seat in writers {
        crew.stop(seat).await?;
    }
    let client = Client::connect(&kafka.bootstrap).await?;
    if !wait_until(async || have_caught_up(&client).await.unwrap_or(false)).await {
        journal.tell(Fact::Unexpected("a group did not commit the end of its input".into()));
    }
    // If this wait runs out, the checker says what is left.
    wait_until(async || share_group::has_finished(&client).await).await;
    for seat in readers {
        crew.stop(seat).await?;
    }

    for topic in Topic::ALL {
        for partition in 0..PARTITIONS {
            let records = kafka.stored(topic.name(), partition).await?;
            journal.tell(Fact::Stored { place: Place(topic, partition), records });
        }
    }
    let letters = kafka.stored(DEAD_LETTERS, 0).await?;
    journal.tell(Fact::DeadLetters(letters.into_iter().map(|(_, record)| record).collect()));
    share_group::account(&client).await?.into_iter().for_each(|fact| journal.tell(fact));
    journal.tell(kafka.read_volatile().await?);
    kafka.commits().await?.into_iter().for_each(|commit| journal.add(commit));
    Ok(())
}

/// Tells whether it was done in time.
async fn wait_until(is_done: impl AsyncFn() -> bool) -> bool {
    let waiting = async {
        while !is_done().await {
            sleep(CHECK_EVERY).await;
        }
    };
    timeout(Duration::from_micros(RECOVERY_LIMIT), waiting).await.is_ok()
}

/// Whether every group has committed the end of every partition that it reads.
async fn have_caught_up(client: &Client) -> gracchus::Result<bool> {
    for group in Group::ALL {
        let topics =
            if matches!(group, Group::Copiers | Group::Mirrors | Group::Sinkers) { 1 } else { 2 };
        let lags = client.admin().lag(group.name()).await?.all()?;
        if lags.values().filter(|lag| lag.lag() == 0).count() < topics * PARTITIONS as usize {
            return Ok(false);
        }
    }
    Ok(true)
}
