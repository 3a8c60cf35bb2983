//! What a record of one busy partition stream costs, alone and among streams that wait.
//!
//! The embedded broker serves it from another thread, so the CPU time is the client's alone.

use std::fs;
use std::time::{Duration, Instant};

use gracchus::{Client, PartitionStream, Start};
use gracchus_mock::Cluster;
use tokio::runtime::Builder;

use crate::Result;

const TOPIC: &str = "orders";
const CROWD: i32 = 2000;
const RECORDS_PER_BATCH: usize = 150;
const RECORDS: usize = 4000 * RECORDS_PER_BATCH;
/// Ends a round early if records are so dear that it would take minutes.
const LONGEST_ROUND: Duration = Duration::from_secs(3);
const ROUNDS: usize = 5;
const HIGHEST_FACTOR: f64 = 2.0;

#[derive(Clone, Copy)]
enum Acknowledged {
    ByTheReader,
    /// The stream then waits for every record, and is woken.
    ByAnotherTask,
}

pub fn compare() -> Result<()> {
    let brokers = Builder::new_multi_thread().worker_threads(1).enable_all().build()?;
    let alone = brokers.block_on(with_one_backlog(1))?;
    let crowded = brokers.block_on(with_one_backlog(CROWD))?;
    println!(
        "| Acknowledged | CPU alone, ns a record | Among {CROWD} | Factor |\n|---|--:|--:|--:|"
    );
    let mut highest = 0.0_f64;
    for (name, way) in
        [("By the reader", Acknowledged::ByTheReader), ("By a task", Acknowledged::ByAnotherTask)]
    {
        let (mut few, mut many) = (Vec::new(), Vec::new());
        for _ in 0..ROUNDS {
            few.push(round(&alone, 1, way)?);
            many.push(round(&crowded, CROWD, way)?);
        }
        let (few, many) = (median(few), median(many));
        println!("| {name} | {few:.0} | {many:.0} | {:.1} |", many / few);
        highest = highest.max(many / few);
    }
    if highest > HIGHEST_FACTOR {
        return Err(format!("the factor is over {HIGHEST_FACTOR}").into());
    }
    Ok(())
}

async fn with_one_backlog(partitions: i32) -> Result<Cluster> {
    let cluster = Cluster::start(1).await?;
    cluster.create_topic(TOPIC, partitions);
    for _ in 0..RECORDS / RECORDS_PER_BATCH {
        cluster.append(TOPIC, 0, vec![vec![7_u8; 100]; RECORDS_PER_BATCH]);
    }
    Ok(cluster)
}

/// Nanoseconds of CPU time for each record, once every stream is waiting.
fn round(cluster: &Cluster, partitions: i32, way: Acknowledged) -> Result<f64> {
    Builder::new_current_thread().enable_all().build()?.block_on(async {
        let client = Client::connect(cluster.bootstrap()).await?;
        let consumer = client.consumer().start(Start::Earliest).max_in_flight_per_partition(1);
        let mut consumer = consumer.assign_topics([TOPIC])?;
        let (mut offers, mut busy) = (consumer.partition_streams()?, None);
        for _ in 0..partitions {
            let mut stream = offers.recv().await?.ok_or("too few streams")?;
            if stream.topic_partition().partition() == 0 {
                busy = Some(stream);
            } else {
                tokio::spawn(async move { stream.recv().await });
            }
        }
        tokio::spawn(async move { offers.recv().await });
        tokio::time::sleep(Duration::from_millis(500)).await;
        // On a task like the other streams, since the runtime schedules its main future apart.
        tokio::spawn(cost_of_reading(busy.ok_or("no busy stream")?, way)).await?
    })
}

async fn cost_of_reading(mut stream: PartitionStream, way: Acknowledged) -> Result<f64> {
    let (began, cpu_before, mut count) = (Instant::now(), thread_cpu_nanoseconds()?, 0);
    while count < RECORDS && began.elapsed() < LONGEST_ROUND {
        for _ in 0..RECORDS_PER_BATCH {
            let record = stream.recv().await?.ok_or("the stream has ended")?;
            match way {
                Acknowledged::ByTheReader => _ = record.ack(),
                Acknowledged::ByAnotherTask => _ = tokio::spawn(async move { record.ack() }),
            }
        }
        count += RECORDS_PER_BATCH;
    }
    Ok((thread_cpu_nanoseconds()? - cpu_before) as f64 / count as f64)
}

fn thread_cpu_nanoseconds() -> Result<u64> {
    let schedule = fs::read_to_string("/proc/thread-self/schedstat")?;
    Ok(schedule.split(' ').next().ok_or("no CPU time")?.parse()?)
}

fn median(mut figures: Vec<f64>) -> f64 {
    figures.sort_by(f64::total_cmp);
    figures[figures.len() / 2]
}
