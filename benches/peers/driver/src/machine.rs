//! The hardware, as Linux describes it.

use std::fs;

use anyhow::{Context, Result, ensure};

const KIB_PER_GIB: f64 = 1024.0 * 1024.0;

pub struct Cores {
    pub broker: usize,
    pub client: usize,
}

impl Cores {
    /// The first and the last of the cores that this process may use.
    pub fn choose() -> Result<Self> {
        let allowed = proc_field("/proc/self/status", "Cpus_allowed_list")?;
        let mut bounds = allowed.split([',', '-']);
        let broker = bounds.next().context("no cores")?.parse()?;
        let client = bounds.next_back().map_or(Ok(broker), str::parse)?;
        ensure!(broker != client, "the broker and the client need a core each");
        Ok(Self { broker, client })
    }
}

pub fn describe() -> Result<String> {
    // Arm kernels name no model.
    let model = proc_field("/proc/cpuinfo", "model name")
        .unwrap_or_else(|_| std::env::consts::ARCH.to_owned());
    let cores = std::thread::available_parallelism()?;
    let memory = proc_field("/proc/meminfo", "MemTotal")?;
    let gib = memory.trim_end_matches(" kB").parse::<f64>()? / KIB_PER_GIB;
    let kernel = fs::read_to_string("/proc/sys/kernel/osrelease")?;
    Ok(format!("{model}, {cores} cores, {gib:.0} GiB, Linux {}", kernel.trim()))
}

fn proc_field(path: &str, name: &str) -> Result<String> {
    fs::read_to_string(path)
        .with_context(|| format!("cannot read {path}; the benchmark needs Linux"))?
        .lines()
        .filter_map(|line| line.split_once(':'))
        .find(|(field, _)| field.trim() == name)
        .map(|(_, value)| value.trim().to_owned())
        .with_context(|| format!("no '{name}' in {path}"))
}
