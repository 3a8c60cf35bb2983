//! Copies a topic into PostgreSQL exactly once, by storing each batch and the offset after it in
//! one transaction. Run as many copies as you like, and kill them whenever you like.
//!
//! ```sh
//! cargo run --example postgres -- orders -b localhost:9092 --database postgres://me@localhost/shop
//! ```

use std::error::Error;
use std::sync::Arc;
use std::time::Duration;

use clap::Parser;
use gracchus::{Batch, Client, TopicPartition};
use tokio_postgres::{Client as Database, Error as DatabaseError, NoTls};

const SCHEMA: &str = "
    SELECT pg_advisory_xact_lock(1); -- Copies that start together would clash.
    CREATE TABLE IF NOT EXISTS results (
        topic text, partition int, record_offset bigint, value bytea
    );
    CREATE TABLE IF NOT EXISTS offsets (
        topic text, partition int, next_offset bigint NOT NULL, PRIMARY KEY (topic, partition)
    )";

/// Changes no row if the stored offset is past the batch's first record, $4.
const ADVANCE: &str = "
    INSERT INTO offsets VALUES ($1, $2, $3)
    ON CONFLICT (topic, partition) DO UPDATE SET next_offset = $3 WHERE offsets.next_offset <= $4";

#[derive(Parser)]
struct Options {
    topic: String,
    #[arg(short, long)]
    bootstrap_server: String,
    /// A PostgreSQL connection string
    #[arg(long)]
    database: String,
    #[arg(long, default_value = "gracchus-postgres")]
    group: String,
    /// How soon the others take over from a copy that was killed
    #[arg(long, default_value_t = 10_000)]
    session_timeout_ms: u64,
}

#[tokio::main]
async fn main() -> Result<(), Box<dyn Error>> {
    let options = Options::parse();
    let mut writer = connect(&options.database).await?;
    writer.batch_execute(SCHEMA).await?;
    // The loader runs in the background, so it must not share the connection of a transaction.
    let reader = Arc::new(connect(&options.database).await?);
    let loader = reader.clone();

    let client = Client::connect(&options.bootstrap_server).await?;
    let mut consumer = client
        .consumer()
        .group(options.group)
        .session_timeout(Duration::from_millis(options.session_timeout_ms))
        .offset_loader(move |partitions| load_offsets(loader.clone(), partitions))
        .subscribe([options.topic])?;

    while let Some(batch) = consumer.next_batch().await? {
        if !store(&mut writer, &batch).await? {
            let partition = batch.topic_partition();
            println!("{partition}: another member has stored these records; catching up");
            let stored = load_offsets(reader.clone(), vec![partition.clone()]).await?;
            for (partition, offset) in stored {
                // It fails only if the partition is no longer ours, which is just as well.
                let _ = consumer.seek(partition, offset);
            }
        }
    }
    Ok(())
}

/// Stores all of the batch, or gives `false` and stores none of it.
///
/// A member that stalls can wake up holding a batch of a partition that has a new owner. Both then
/// try to advance the same row, and only the first succeeds.
async fn store(database: &mut Database, batch: &Batch) -> Result<bool, DatabaseError> {
    let (topic, partition, next) = (batch.topic(), batch.partition(), batch.next_offset());
    let first = batch.get(0).expect("a batch is never empty").offset();

    let transaction = database.transaction().await?;
    if transaction.execute(ADVANCE, &[&topic, &partition, &next, &first]).await? == 0 {
        return Ok(false);
    }
    let insert = transaction.prepare("INSERT INTO results VALUES ($1, $2, $3, $4)").await?;
    for record in batch {
        let (offset, value) = (record.offset(), record.value());
        transaction.execute(&insert, &[&topic, &partition, &offset, &value]).await?;
    }
    transaction.commit().await?;
    Ok(true)
}

/// A partition without a row is left out, and starts at its earliest record.
async fn load_offsets(
    database: Arc<Database>,
    partitions: Vec<TopicPartition>,
) -> Result<Vec<(TopicPartition, i64)>, DatabaseError> {
    let query = "SELECT next_offset FROM offsets WHERE topic = $1 AND partition = $2";
    let mut offsets = Vec::new();
    for partition in partitions {
        let row = database.query_opt(query, &[&partition.topic(), &partition.partition()]).await?;
        offsets.extend(row.map(|row| (partition, row.get(0))));
    }
    Ok(offsets)
}

async fn connect(address: &str) -> Result<Database, DatabaseError> {
    let (database, connection) = tokio_postgres::connect(address, NoTls).await?;
    tokio::spawn(connection);
    Ok(database)
}
