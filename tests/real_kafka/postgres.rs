//! The PostgreSQL example stores every record exactly once, whatever happens to its processes.

use std::path::PathBuf;
use std::process::Stdio;
use std::time::Duration;

use test_support::kafka::{RealKafka, Topic, built_example, eventually};
use test_support::programs::from_tests_run;
use tokio::process::{Child, Command};
use tokio::time::sleep;
use tokio_postgres::NoTls;
use tokio_postgres::error::SqlState;

real_only!(twenty_kills_lose_and_repeat_nothing, owners_of_the_same_partitions_fence_each_other);

const PARTITIONS: i32 = 6;
/// Records for each partition at a time: enough to keep the members inside transactions.
const BURST: i64 = 150;
const MAX_MEMBERS: usize = 3;

async fn twenty_kills_lose_and_repeat_nothing(kafka: RealKafka) {
    let mut job = Job::new(&kafka).await;
    let group = kafka.unique_group();
    for _ in 0..20 {
        let wanted = fastrand::usize(1..=MAX_MEMBERS);
        while job.members.len() < wanted {
            job.start_member(&group);
        }
        let before = job.stored().await;
        job.produce().await;
        job.await_stored(before + 1).await;
        sleep(Duration::from_millis(fastrand::u64(0..40))).await;
        job.assert_members_run();
        let mut victim = job.members.swap_remove(fastrand::usize(..job.members.len()));
        victim.kill().await.unwrap();
    }
    job.start_member(&group);
    job.assert_each_record_once().await;
}

/// Members of different groups are what a zombie is to its successor, all the time.
async fn owners_of_the_same_partitions_fence_each_other(kafka: RealKafka) {
    let mut job = Job::new(&kafka).await;
    let groups = [kafka.unique_group(), kafka.unique_group()];
    groups.iter().for_each(|group| job.start_member(group));
    for group in &groups {
        job.produce().await;
        let has_read = async || kafka.committed_offsets(group, &job.topic).await[0].is_some();
        eventually("both groups to be at work", has_read).await;
    }
    for _ in 0..3 {
        job.produce().await;
    }
    job.assert_each_record_once().await;
}

struct Job<'a> {
    kafka: &'a RealKafka,
    topic: Topic,
    /// The records in each partition.
    depth: i64,
    address: String,
    database: tokio_postgres::Client,
    binary: PathBuf,
    members: Vec<Child>,
}

impl<'a> Job<'a> {
    async fn new(kafka: &'a RealKafka) -> Self {
        let address = from_tests_run("GRACCHUS_POSTGRES");
        let (database, connection) = (tokio_postgres::connect(&address, NoTls).await)
            .expect("the database that GRACCHUS_POSTGRES names answers");
        tokio::spawn(connection);
        let binary = built_example("postgres").await;
        let topic = kafka.empty_topic(PARTITIONS).await;
        Self { kafka, topic, depth: 0, address, database, binary, members: Vec::new() }
    }

    fn start_member(&mut self, group: &str) {
        let mut command = Command::new(&self.binary);
        command.args([&self.topic.name, "-b", self.kafka.bootstrap(), "--group", group]);
        command.args(["--database", &self.address, "--session-timeout-ms", "600"]);
        self.members.push(command.stdout(Stdio::null()).kill_on_drop(true).spawn().unwrap());
    }

    fn assert_members_run(&mut self) {
        for member in &mut self.members {
            assert_eq!(member.try_wait().unwrap(), None, "a member ended by itself");
        }
    }

    async fn produce(&mut self) {
        self.kafka.produce_sequence(&self.topic, self.depth..self.depth + BURST).await;
        self.depth += BURST;
    }

    /// How far the stored offsets have come, in all.
    async fn stored(&self) -> i64 {
        let query = "SELECT coalesce(sum(next_offset), 0)::bigint FROM offsets WHERE topic = $1";
        match self.database.query_one(query, &[&self.topic.name]).await {
            Err(error) if error.code() == Some(&SqlState::UNDEFINED_TABLE) => 0,
            row => row.unwrap().get(0),
        }
    }

    async fn await_stored(&mut self, total: i64) {
        eventually("records to be stored", async || {
            self.assert_members_run();
            self.stored().await >= total
        })
        .await;
    }

    async fn assert_each_record_once(mut self) {
        let total = self.depth * i64::from(PARTITIONS);
        self.await_stored(total).await;
        for member in &mut self.members {
            member.kill().await.unwrap();
        }
        let topic = &self.topic.name;
        let keys = "SELECT 1 FROM pg_index WHERE indrelid = 'results'::regclass";
        assert!(self.database.query(keys, &[]).await.unwrap().is_empty(), "a key hides duplicates");

        let take = "DELETE FROM results WHERE topic = $1 RETURNING encode(value, 'escape')::bigint";
        let mut copies = vec![0; total as usize];
        for row in self.database.query(take, &[topic]).await.unwrap() {
            copies[row.get::<_, i64>(0) as usize] += 1;
        }
        self.database.execute("DELETE FROM offsets WHERE topic = $1", &[topic]).await.unwrap();
        let wrong = copies.iter().enumerate().filter(|(_, copies)| **copies != 1);
        let wrong = Vec::from_iter(wrong.take(10));
        assert!(wrong.is_empty(), "records and how often they were stored: {wrong:?}");
    }
}
