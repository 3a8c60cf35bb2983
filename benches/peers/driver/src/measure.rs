//! Runs peers as pinned processes, and takes their cost from the kernel.

use std::io;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use wait4::Wait4;

use crate::peers::Peer;
use crate::process::check_not_interrupted;
use crate::topic::Topic;

/// A client that loses records would wait for them without end.
const RUN_TIMEOUT: &str = "15m";
/// One pass by a fast peer sends too few requests to get the broker's code compiled.
const MIN_WARM_UP: Duration = Duration::from_secs(5);

pub struct Run {
    pub user_cpu: Duration,
    pub system_cpu: Duration,
    pub wall: Duration,
    pub peak_rss_bytes: u64,
}

impl Run {
    pub fn cpu(&self) -> Duration {
        self.user_cpu + self.system_cpu
    }
}

pub struct Row {
    pub peer: &'static Peer,
    pub runs: Vec<Run>,
}

/// Runs each peer once a round, after each has warmed the broker.
pub fn alternate(
    peers: &[&'static Peer],
    topic: &Topic,
    core: usize,
    rounds: u32,
) -> Result<Vec<Row>> {
    let mut rows = Vec::new();
    for &peer in peers {
        warm_up(peer, topic, core)?;
        let runs = Vec::new();
        rows.push(Row { peer, runs });
    }
    for round in 1..=rounds {
        for row in &mut rows {
            let run = run(row.peer, topic, core)?;
            eprintln!("Round {round}: {} took {:.2?} of CPU", row.peer.name, run.cpu());
            row.runs.push(run);
        }
    }
    Ok(rows)
}

fn warm_up(peer: &Peer, topic: &Topic, core: usize) -> Result<()> {
    eprintln!("Warming the broker with {}", peer.name);
    let started = Instant::now();
    while started.elapsed() < MIN_WARM_UP {
        run(peer, topic, core)?;
    }
    Ok(())
}

fn run(peer: &Peer, topic: &Topic, core: usize) -> Result<Run> {
    check_not_interrupted()?;
    let mut command = Command::new("taskset");
    command
        .args(["--cpu-list", &core.to_string()])
        .args(["timeout", "--foreground", "--verbose", RUN_TIMEOUT])
        .args(peer.program.command_line()?)
        .args(topic.job_args())
        .args(peer.settings_for(topic.workload))
        .stdout(Stdio::piped());

    let started = Instant::now();
    let mut child = command.spawn().context("cannot run taskset")?;
    let output = io::read_to_string(child.stdout.take().expect("stdout is piped"))?;
    let exit = child.wait4()?;
    let wall = started.elapsed();

    ensure!(exit.status.success(), "{} failed: {}", peer.name, exit.status);
    let (read, written) = (output.trim(), &topic.expected_tally);
    ensure!(read == written, "{} read '{read}', but '{written}' was written", peer.name);
    topic.check_written()?;
    Ok(Run {
        user_cpu: exit.rusage.utime,
        system_cpu: exit.rusage.stime,
        wall,
        peak_rss_bytes: exit.rusage.maxrss,
    })
}
