//! Prints commits as they are made, for all groups or for one.
//!
//! `cargo run --example tail_commits -- localhost:9092 [GROUP]`
//!
//! It needs a real cluster: the embedded broker keeps no `__consumer_offsets`.

use gracchus::group_offsets::{self, Entry, TOPIC};
use gracchus::{Client, Isolation, Start};

#[tokio::main]
async fn main() -> gracchus::Result<()> {
    let mut arguments = std::env::args().skip(1);
    let (Some(bootstrap), only) = (arguments.next(), arguments.next()) else {
        eprintln!("Usage: tail_commits BOOTSTRAP [GROUP]");
        std::process::exit(2);
    };

    let client = Client::connect(bootstrap).await?;
    let builder = client.consumer().start(Start::Latest).isolation(Isolation::ReadCommitted);
    let mut consumer = match &only {
        None => builder.assign_topics([TOPIC])?,
        Some(group) => {
            let count = client.partitions_for(TOPIC).await?.len();
            builder.assign([(TOPIC, group_offsets::partition_for(group, count)?)])?
        }
    };

    // Groups share the topic's partitions.
    let wanted = |group: &str| only.as_deref().is_none_or(|only| only == group);
    while let Some(record) = consumer.recv().await? {
        match group_offsets::decode(record.key(), record.value()) {
            Ok(Entry::Commit(commit)) if wanted(commit.group()) => {
                let offset = commit.committed().offset();
                println!("{:?} {} {offset}", commit.group(), commit.topic_partition());
            }
            Ok(Entry::Tombstone(gone)) if wanted(gone.group()) => {
                println!("{:?} {} deleted", gone.group(), gone.topic_partition());
            }
            Ok(_) => {}
            Err(error) => eprintln!("{} at {}: {error}", record.topic_partition(), record.offset()),
        }
    }
    Ok(())
}
