//! What ten times the partitions, topics or record size cost. `run` starts the broker for it.
//!
//! Each step is a process of its own, with one thread whose CPU time the kernel tells. It needs Linux.
//!
//! `cargo bench --bench scale -- busy-stream` is a measurement of its own, which needs no Kafka.

mod busy_stream;
mod steps;

use std::process::Command;
use std::{env, fs};

use steps::{STEPS, Shape};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;

const USUAL: Shape = Shape { topics: 1, partitions: 1, records_each: 200, record_bytes: 100 };
const CASES: [(&str, [Shape; 2]); 3] = [
    (
        "300 to 3,000 partitions",
        [Shape { partitions: 300, ..USUAL }, Shape { partitions: 3000, ..USUAL }],
    ),
    ("300 to 3,000 topics", [Shape { topics: 300, ..USUAL }, Shape { topics: 3000, ..USUAL }]),
    (
        "Records of 100 kB to 1 MB",
        [Shape { record_bytes: 100_000, ..USUAL }, Shape { record_bytes: 1_000_000, ..USUAL }],
    ),
];
const ROUNDS: usize = 3;

fn main() -> Result<()> {
    if env::args().any(|argument| argument == "busy-stream") {
        return busy_stream::compare();
    }
    let bootstrap = env::var("KAFKA_BOOTSTRAP_SERVERS").map_err(|_| "run benches/scale/run")?;
    let shapes = CASES.map(|(_, shapes)| shapes).concat();
    if let Ok(job) = env::var("GRACCHUS_STEP") {
        let (step, shape) = job.split_once('@').ok_or("a step and a shape")?;
        return measure(&bootstrap, step, shapes[shape.parse::<usize>()?]);
    }
    println!(
        "| Growth | Step | CPU, ms | Factor | Peak RSS, MiB | Factor |\n|---|---|--:|--:|--:|--:|"
    );
    for (case, (name, _)) in CASES.iter().enumerate() {
        let both = [2 * case, 2 * case + 1];
        both.iter().try_for_each(|shape| in_a_process("create", *shape).map(drop))?;
        for step in STEPS {
            let ([cpu, rss], [more_cpu, more_rss]) =
                (median(step, both[0])?, median(step, both[1])?);
            let grown = |from: f64, to: f64| format!("{from:.0} to {to:.0} | {:.1}", to / from);
            println!("| {name} | {step} | {} | {} |", grown(cpu, more_cpu), grown(rss, more_rss));
        }
        both.iter().try_for_each(|shape| in_a_process("delete", *shape).map(drop))?;
    }
    Ok(())
}

fn median(step: &str, shape: usize) -> Result<[f64; 2]> {
    let mut rounds = (0..ROUNDS).map(|_| in_a_process(step, shape)).collect::<Result<Vec<_>>>()?;
    rounds.sort_by(|a, b| a[0].total_cmp(&b[0]));
    Ok(rounds[ROUNDS / 2])
}

/// Milliseconds of CPU time, and MiB.
fn in_a_process(step: &str, shape: usize) -> Result<[f64; 2]> {
    let output = Command::new(env::current_exe()?)
        .env("GRACCHUS_STEP", format!("{step}@{shape}"))
        .output()?;
    let figures = String::from_utf8(output.stdout)?;
    let failure = || format!("{step}: {}", String::from_utf8_lossy(&output.stderr));
    let (nanoseconds, kib) = figures.trim().split_once(' ').ok_or_else(failure)?;
    Ok([nanoseconds.parse::<f64>()? / 1e6, kib.parse::<f64>()? / 1024.0])
}

fn measure(bootstrap: &str, step: &str, shape: Shape) -> Result<()> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    runtime.block_on(steps::run(bootstrap, step, shape))?;
    let (schedule, status) =
        (fs::read_to_string("/proc/self/schedstat")?, fs::read_to_string("/proc/self/status")?);
    let nanoseconds = schedule.split(' ').next().ok_or("no CPU time")?;
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).ok_or("no peak RSS")?;
    println!("{nanoseconds} {}", peak.trim_end_matches("kB").trim());
    Ok(())
}
