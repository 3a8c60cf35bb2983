//! The report, in Markdown on standard output.

use std::process::Command;
use std::time::Duration;

use anyhow::Result;

use crate::cluster::{Cluster, KAFKA_VERSION};
use crate::machine::{self, Cores};
use crate::measure::{Row, Run};
use crate::options::MIN_PUBLISHED_ROUNDS;
use crate::peers::{FLOOR, Peer, RDKAFKA_TUNED};
use crate::process::output_of;
use crate::topic::Topic;

const BYTES_PER_MIB: f64 = 1024.0 * 1024.0;

pub fn print_results(topic: &Topic, rows: &[Row]) {
    let workload = topic.workload;
    println!("## {}\n", workload.name);
    let java = format!("the Java producer {KAFKA_VERSION}");
    let writer = if workload.peers_write { "each peer" } else { &java };
    println!(
        "{} records with {} B values and no key, in {} partitions, \
         written by {writer} with {}. Every run gave `{}`.\n",
        topic.records,
        workload.value_bytes,
        workload.partitions,
        code_list(workload.producer_settings),
        topic.expected_tally,
    );
    print_table(rows, topic.records as f64);
    let rounds = rows.first().map_or(0, |row| row.runs.len());
    println!("\nMedians, with the range in brackets. Rounds: {rounds}.\n");
    if rounds < MIN_PUBLISHED_ROUNDS {
        println!("**Too few rounds to publish.**\n");
    }
}

fn print_table(rows: &[Row], records: f64) {
    let per_record = |time: Duration| time.as_nanos() as f64 / records;
    let cpu = |row: &Row| Spread::of(row, |run| per_record(run.cpu()));
    let ratio_to =
        |baseline: &str, row: &Row| match rows.iter().find(|other| other.peer.name == baseline) {
            Some(baseline) => format!("{:.2}", cpu(row).median / cpu(baseline).median),
            None => "–".to_owned(),
        };
    println!(
        "| Peer | CPU, ns per record | User + system | CPU ÷ {FLOOR} | CPU ÷ {RDKAFKA_TUNED} \
         | Wall, s | Million records/s | Peak RSS, MiB |"
    );
    println!("|---|--:|--:|--:|--:|--:|--:|--:|");
    for row in rows {
        let wall = Spread::of(row, |run| run.wall.as_secs_f64());
        println!(
            "| {} | {} | {:.1} + {:.1} | {} | {} | {} | {:.2} | {} |",
            row.peer.name,
            cpu(row).format(1),
            Spread::of(row, |run| per_record(run.user_cpu)).median,
            Spread::of(row, |run| per_record(run.system_cpu)).median,
            ratio_to(FLOOR, row),
            ratio_to(RDKAFKA_TUNED, row),
            wall.format(2),
            records / wall.median / 1e6,
            Spread::of(row, |run| run.peak_rss_bytes as f64 / BYTES_PER_MIB).format(0),
        );
    }
}

pub fn print_setup(peers: &[&Peer], cluster: &Cluster, cores: &Cores) -> Result<()> {
    println!("## Setup\n");
    println!("| Peer | Versions | Reading | Writing |\n|---|---|---|---|");
    for peer in peers {
        let versions = peer.program.versions()?.join(", ");
        let writing = peer.writing.map_or("–".to_owned(), code_list);
        println!("| {} | {versions} | {} | {writing} |", peer.name, code_list(&peer.settings()));
    }
    println!("\n- Machine: {}", machine::describe()?);
    if cluster.is_external {
        println!("- Broker: supplied by the caller; its version and cores are unknown");
    } else {
        let java = output_of(Command::new("java").arg("--version"))?;
        let java = java.lines().next().unwrap_or_default();
        println!("- Broker: Kafka {KAFKA_VERSION}, one node on core {}, {java}", cores.broker);
    }
    let rustc = output_of(Command::new("rustc").arg("--version"))?;
    println!("- Clients: on core {}, {rustc}", cores.client);
    Ok(())
}

fn code_list(settings: &[&str]) -> String {
    match settings {
        [] => "defaults".to_owned(),
        _ => format!("`{}`", settings.join("`, `")),
    }
}

struct Spread {
    min: f64,
    median: f64,
    max: f64,
}

impl Spread {
    fn of(row: &Row, metric: impl Fn(&Run) -> f64) -> Self {
        let mut values: Vec<f64> = row.runs.iter().map(metric).collect();
        values.sort_by(f64::total_cmp);
        let last = values.len() - 1;
        Self {
            min: values[0],
            median: values[last / 2].midpoint(values[last.div_ceil(2)]),
            max: values[last],
        }
    }

    fn format(&self, decimals: usize) -> String {
        let Self { min, median, max } = self;
        format!("{median:.decimals$} ({min:.decimals$}–{max:.decimals$})")
    }
}
