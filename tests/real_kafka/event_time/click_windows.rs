//! The example that counts clicks gives the same output however often it is killed.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::process::Stdio;

use test_support::kafka::{RealKafka, built_example};
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::Command;

use super::*;
use crate::sink::assert_committed;

real_only!(a_hundred_kills_change_nothing_in_the_output);

const KILLS: usize = 100;
const MINUTE: i64 = 60_000;

struct Job {
    program: PathBuf,
    bootstrap: String,
    input: String,
    output: Topic,
}

impl Job {
    async fn new(kafka: &RealKafka, input: &Topic) -> Self {
        let (program, bootstrap) = (built_example("click_windows").await, kafka.bootstrap().into());
        Self { program, bootstrap, input: input.name.clone(), output: kafka.empty_topic(1).await }
    }

    fn directory(&self) -> PathBuf {
        PathBuf::from(env!("CARGO_TARGET_TMPDIR")).join(&self.output.name)
    }

    fn command(&self) -> Command {
        std::fs::create_dir_all(self.directory()).unwrap();
        let mut command = Command::new(&self.program);
        command.args([&self.input, &self.output.name, "-b", &self.bootstrap]);
        command.args(["--checkpoint-interval-ms", "10", "--idle-seconds", "3600", "--state"]);
        command.arg(self.directory().join("state.json")).kill_on_drop(true);
        command
    }

    /// Gives the last step that the job had told of when it died.
    async fn run_and_kill(&self, rng: &mut fastrand::Rng) -> String {
        let mut process = self.command().stdout(Stdio::piped()).spawn().unwrap();
        let (mut lines, mut last) = (BufReader::new(process.stdout.take().unwrap()).lines(), None);
        let step =
            rng.choice(["", "recovered", "prepared", "stored", "stored", "committed"]).unwrap();
        while !last.as_deref().unwrap_or("").starts_with(step) {
            last = patiently(step, lines.next_line()).await.unwrap();
            assert!(last.is_some(), "the job has ended by itself");
        }
        if ["", "recovered", "committed"].contains(&step) {
            tokio::time::sleep(millis(rng.u64(..40))).await;
        }
        assert_eq!(process.try_wait().unwrap(), None, "the job has ended by itself");
        process.kill().await.unwrap();
        while let Some(line) = lines.next_line().await.unwrap() {
            last = Some(line);
        }
        last.as_deref().unwrap_or("starting").split(' ').next().unwrap().to_owned()
    }

    async fn finish(&self) {
        let output =
            patiently("the end", self.command().arg("--until-end").output()).await.unwrap();
        assert!(output.status.success() && output.stderr.is_empty(), "{output:?}");
        std::fs::remove_dir_all(self.directory()).unwrap();
    }
}

/// Clicks of uneven density, which are out of order by less than the example allows.
#[derive(Default)]
struct Input {
    minutes: i64,
    counts: BTreeMap<(i64, String), u64>,
}

impl Input {
    async fn grow(&mut self, kafka: &RealKafka, topic: &Topic, rng: &mut fastrand::Rng) {
        let span = (self.minutes + 1) * MINUTE..(self.minutes + 4) * MINUTE;
        self.minutes += 3;
        for (partition, step) in topic.partitions().iter().zip([2_000, 9_000, 40_000]) {
            let clicks = Vec::from_iter(span.clone().step_by(step).map(|time| {
                let (time, page) = (time - rng.i64(0..5000), format!("/page/{}", rng.u8(..5)));
                *self.counts.entry((time / MINUTE * MINUTE, page.clone())).or_default() += 1;
                NewRecord { timestamp: Some(time), ..NewRecord::of(page) }
            }));
            kafka.produce(partition, &clicks).await;
        }
    }
}

async fn a_hundred_kills_change_nothing_in_the_output(kafka: RealKafka) {
    let (topic, mut rng) = (kafka.empty_topic(3).await, fastrand::Rng::new());
    let (killed, mut input) = (Job::new(&kafka, &topic).await, Input::default());
    let mut kills = BTreeMap::<String, usize>::new();
    let is_enough = |kills: &BTreeMap<String, usize>| {
        kills.values().sum::<usize>() >= KILLS
            && ["prepared", "stored"].iter().all(|step| kills.get(*step) >= Some(&10))
    };
    while !is_enough(&kills) {
        input.grow(&kafka, &topic, &mut rng).await;
        *kills.entry(killed.run_and_kill(&mut rng).await).or_default() += 1;
    }
    println!("killed after {kills:?}");
    killed.finish().await;
    let undisturbed = Job::new(&kafka, &topic).await;
    undisturbed.finish().await;

    let counts =
        input.counts.iter().map(|((start, page), clicks)| format!("{start} {clicks} {page}"));
    let counts = Vec::from_iter(counts);
    for job in [undisturbed, killed] {
        assert_committed(&kafka, &job.output, &counts).await;
    }
}
