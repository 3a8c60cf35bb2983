//! The hardware, as Linux describes it.

use std::fs;

use anyhow::{Context, Result, bail};
use nix::sched::{CpuSet, sched_getaffinity, sched_setaffinity};
use nix::unistd::Pid;

const KIB_PER_GIB: f64 = 1024.0 * 1024.0;

#[derive(Clone, Copy)]
pub struct Cores {
    pub broker: usize,
    pub client: usize,
    /// For a client that is allowed two. On a machine of two cores it is the broker's.
    pub second: usize,
}

impl Cores {
    pub fn choose() -> Result<Self> {
        let allowed = sched_getaffinity(Pid::from_raw(0))?;
        let is_allowed = |&core: &usize| allowed.is_set(core) == Ok(true);
        match (0..CpuSet::count()).filter(is_allowed).collect::<Vec<_>>()[..] {
            [broker, client] => Ok(Self { broker, client, second: broker }),
            [broker, .., second, client] => Ok(Self { broker, client, second }),
            _ => bail!("the broker and the client need a core each"),
        }
    }

    pub fn all(self) -> String {
        format!("{},{},{}", self.broker, self.second, self.client)
    }
}

/// Threads that this one starts later inherit the core.
pub fn pin_this_thread(core: usize) -> Result<()> {
    let mut cores = CpuSet::new();
    cores.set(core)?;
    Ok(sched_setaffinity(Pid::from_raw(0), &cores)?)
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

pub fn proc_field(path: &str, name: &str) -> Result<String> {
    fs::read_to_string(path)
        .with_context(|| format!("cannot read {path}; the benchmark needs Linux"))?
        .lines()
        .filter_map(|line| line.split_once(':'))
        .find(|(field, _)| field.trim() == name)
        .map(|(_, value)| value.trim().to_owned())
        .with_context(|| format!("no '{name}' in {path}"))
}
