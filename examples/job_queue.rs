//! A queue of jobs in a share group: three workers share one partition.
//!
//! `cargo run --example job_queue` needs no Kafka: it starts an embedded broker.

use std::error::Error;
use std::time::Duration;

use gracchus::Client;
use gracchus::share::{ShareConsumer, ShareRecord};
use gracchus_mock::Cluster;
use tokio::task::JoinSet;
use tokio::time::sleep;

const JOBS: [&str; 6] = ["a teapot", "a slow city", "a flaky cloud", "nonsense", "a cube", "a cat"];
/// Kafka's default is 30 s. This is short, so that the slow job outlasts it.
const LOCK: Duration = Duration::from_secs(2);

#[tokio::main]
async fn main() -> Result<(), Box<dyn Error>> {
    let kafka = Cluster::start(1).await?;
    run(&kafka, Client::connect(kafka.bootstrap()).await?).await?;
    for (job, record) in JOBS.iter().zip(kafka.share_records("renderers", "jobs", 0)) {
        println!("{job:?} is {:?} after delivery {}", record.state, record.delivery_count);
    }
    Ok(())
}

async fn run(kafka: &Cluster, client: Client) -> gracchus::Result<()> {
    kafka.create_topic("jobs", 1);
    kafka.append("jobs", 0, JOBS);
    // A new group starts at the latest record unless it is told otherwise. On a real cluster, call
    // `Admin::set_share_group_start`.
    kafka.set_group_config("renderers", "share.auto.offset.reset", "earliest");
    let lock = LOCK.as_millis().to_string();
    kafka.set_group_config("renderers", "share.record.lock.duration.ms", &lock);

    let (mut workers, mut handles) = (JoinSet::new(), Vec::new());
    for name in ["Ada", "Ben", "Cyd"] {
        let jobs = client.share_consumer("renderers").subscribe(["jobs"])?;
        handles.push(jobs.handle());
        workers.spawn(work(name, jobs));
    }
    tokio::select! {
        // A service would wait for a signal here.
        () = kafka.wait_for_share_offset("renderers", "jobs", 0, JOBS.len() as i64) => {}
        Some(ended) = workers.join_next() => ended.expect("a worker has panicked")?,
    }
    handles.iter().for_each(|handle| handle.stop_acquiring());
    workers.join_all().await.into_iter().collect()
}

async fn work(name: &str, mut jobs: ShareConsumer) -> gracchus::Result<()> {
    while let Some(job) = jobs.recv().await? {
        let scene = String::from_utf8_lossy(job.value().unwrap_or_default()).into_owned();
        match render(&scene, &job).await {
            Ok(()) => {
                println!("{name} has rendered {scene}");
                job.accept();
            }
            Err(Trouble::MayPass) => {
                println!("{name} has failed at {scene}, and releases it for another try");
                job.release();
            }
            Err(Trouble::Hopeless) => {
                println!("{name} rejects {scene}");
                job.reject();
            }
        }
    }
    println!("{name} stops, after {} renewals of a lock", jobs.metrics().renewals());
    jobs.close().await
}

enum Trouble {
    MayPass,
    Hopeless,
}

async fn render(scene: &str, job: &ShareRecord) -> Result<(), Trouble> {
    // The lock is renewed in the background, so no other worker gets the slow job meanwhile.
    sleep(if scene.contains("slow") { LOCK * 3 / 2 } else { Duration::from_millis(100) }).await;
    match scene {
        "nonsense" => Err(Trouble::Hopeless),
        "a flaky cloud" if job.delivery_count() == 1 => Err(Trouble::MayPass),
        _ => Ok(()),
    }
}

#[tokio::test(start_paused = true)]
async fn only_the_flaky_job_comes_twice_and_only_nonsense_is_rejected() {
    use gracchus_mock::ShareState::{Accepted, Rejected};

    let kafka = Cluster::in_memory(1);
    let client = Client::builder(kafka.bootstrap()).connector(kafka.connector());
    let all = run(&kafka, client.connect().await.unwrap());
    tokio::time::timeout(Duration::from_secs(60), all).await.unwrap().unwrap();

    let records = kafka.share_records("renderers", "jobs", 0).into_iter();
    let done = (Accepted, 1);
    assert_eq!(
        Vec::from_iter(records.map(|record| (record.state, record.delivery_count))),
        [done, done, (Accepted, 2), (Rejected, 1), done, done]
    );
}
