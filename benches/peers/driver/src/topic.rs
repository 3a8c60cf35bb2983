//! A workload's topic, filled by the Java producer.

use std::process::Command;

use anyhow::Result;

use crate::cluster::{Cluster, kafka_classpath};
use crate::process::{check_not_interrupted, output_of};
use crate::workloads::Workload;

const JAVA_SOURCES: [&str; 2] = ["java/Fill.java", "java/Tally.java"];
const JAVA_CLASSES: &str = "target/java";

pub struct Topic<'a> {
    pub cluster: &'a Cluster,
    pub workload: &'static Workload,
    pub name: String,
    pub records: u64,
    /// The line that every run must print.
    pub expected_tally: String,
    delete_on_drop: bool,
}

impl<'a> Topic<'a> {
    pub fn fill(
        cluster: &'a Cluster,
        workload: &'static Workload,
        records: u64,
        keep: bool,
    ) -> Result<Self> {
        check_not_interrupted()?;
        // It exists before the filling, so that a failure deletes a half-filled topic.
        let mut topic = Self {
            cluster,
            workload,
            name: format!("gracchus-bench-{}-{records}", workload.name),
            records,
            expected_tally: String::new(),
            delete_on_drop: !cluster.is_temporary(),
        };
        eprintln!("Preparing {}", topic.name);
        topic.expected_tally = topic.run_filler()?;
        topic.delete_on_drop &= !keep;
        // Otherwise the kernel writes the log out during the measured runs.
        output_of(&mut Command::new("sync"))?;
        Ok(topic)
    }

    /// `BOOTSTRAP TOPIC PARTITIONS RECORDS`, as the filler and every peer take them.
    pub fn job_args(&self) -> [String; 4] {
        [
            self.cluster.bootstrap.clone(),
            self.name.clone(),
            self.workload.partitions.to_string(),
            self.records.to_string(),
        ]
    }

    fn run_filler(&self) -> Result<String> {
        let classpath = format!("{JAVA_CLASSES}:{}", kafka_classpath()?);
        output_of(
            Command::new("javac")
                .args(["-proc:none", "-cp", &classpath, "-d", JAVA_CLASSES])
                .args(JAVA_SOURCES),
        )?;
        output_of(
            Command::new("java")
                .arg("-Dorg.slf4j.simpleLogger.defaultLogLevel=error")
                .args(["-cp", &classpath, "Fill"])
                .args(self.job_args())
                .arg(self.workload.value_bytes.to_string())
                .args(self.workload.producer_settings),
        )
    }
}

impl Drop for Topic<'_> {
    fn drop(&mut self) {
        if self.delete_on_drop
            && let Err(error) = self.cluster.delete_topic(&self.name)
        {
            eprintln!("{} may remain: {error:#}", self.name);
        }
    }
}
