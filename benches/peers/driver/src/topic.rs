//! A workload's topic, filled by the Java producer or by the peers.

use std::cell::Cell;
use std::process::Command;

use anyhow::{Result, ensure};
use peer::Values;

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
    /// How many records it held after the last run that wrote.
    stored: Cell<u64>,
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
            stored: Cell::new(0),
            delete_on_drop: !cluster.is_temporary(),
        };
        eprintln!("Preparing {}", topic.name);
        if workload.peers_write {
            cluster.create_topic(&topic.name, workload.partitions)?;
            topic.stored.set(cluster.stored_records(&topic.name)?);
            topic.expected_tally =
                Values::new(workload.value_bytes as usize).tally(records).to_string();
        } else {
            topic.expected_tally = topic.run_filler()?;
        }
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

    /// After a run that writes, the broker must hold exactly that many records more.
    pub fn check_written(&self) -> Result<()> {
        if self.workload.peers_write {
            let stored = self.cluster.stored_records(&self.name)?;
            let added = stored - self.stored.replace(stored);
            ensure!(added == self.records, "the broker got {added} records, not {}", self.records);
            output_of(&mut Command::new("sync"))?;
        }
        Ok(())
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
