//! A program that runs: its lines of output, and its cost as the kernel counts it.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use nix::sys::signal::{Signal, kill};
use nix::time::clock_getcpuclockid;
use nix::unistd::Pid;

use crate::machine::proc_field;
use crate::process::{check_not_interrupted, sleep};

const CHECK_EVERY: Duration = Duration::from_millis(100);
/// A process that uses less CPU than this between two checks has nothing to do.
const QUIET_CPU: Duration = Duration::from_millis(5);

/// Dropping it kills the process.
pub struct Running {
    child: Child,
    lines: Receiver<String>,
    started: Instant,
    cpu_at_start: Duration,
}

impl Running {
    pub fn start(cores: &str, words: &[String]) -> Result<Self> {
        let mut command = Command::new("taskset");
        command.args(["--cpu-list", cores]).args(words);
        let started = Instant::now();
        let spawned = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn();
        let mut child = spawned.context("cannot run taskset")?;
        let output = BufReader::new(child.stdout.take().context("no standard output")?);
        let (sender, lines) = mpsc::channel();
        thread::spawn(move || {
            output.lines().map_while(Result::ok).try_for_each(|l| sender.send(l))
        });
        Ok(Self { child, lines, started, cpu_at_start: Duration::ZERO })
    }

    /// Keeps a process that waits for its turn off the cores. [`Self::ask`] wakes it.
    pub fn pause(&self) -> Result<()> {
        Ok(kill(self.pid(), Signal::SIGSTOP)?)
    }

    pub fn ask(&mut self, line: &str, limit: Duration) -> Result<String> {
        kill(self.pid(), Signal::SIGCONT)?;
        writeln!(self.child.stdin.as_ref().context("no standard input")?, "{line}")?;
        self.next_line(limit)
    }

    pub fn next_line(&mut self, limit: Duration) -> Result<String> {
        let deadline = Instant::now() + limit;
        loop {
            match self.lines.recv_timeout(CHECK_EVERY) {
                Ok(line) if line.starts_with("cannot ") => bail!(line),
                Ok(line) => return Ok(line),
                Err(RecvTimeoutError::Disconnected) => bail!("failed: {}", self.child.wait()?),
                Err(RecvTimeoutError::Timeout) => check_not_interrupted()?,
            }
            ensure!(Instant::now() < deadline, "over {} s", limit.as_secs());
        }
    }

    /// Waits until the process has had nothing to do for `quiet`, or until `limit` has passed.
    pub fn settle(&self, quiet: Duration, limit: Duration) -> Result<()> {
        let (began, mut last_busy) = (Instant::now(), Instant::now());
        while last_busy.elapsed() < quiet && began.elapsed() < limit {
            let before = self.cpu()?;
            sleep(CHECK_EVERY)?;
            if self.cpu()? - before > QUIET_CPU {
                last_busy = Instant::now();
            }
        }
        Ok(())
    }

    pub fn restart_clocks(&mut self) -> Result<()> {
        self.cpu_at_start += self.cpu()?;
        self.started = Instant::now();
        Ok(())
    }

    pub fn wall(&self) -> Duration {
        self.started.elapsed()
    }

    /// User and system time of all its threads, those that have ended too.
    pub fn cpu(&self) -> Result<Duration> {
        let total = Duration::from(clock_getcpuclockid(self.pid())?.now()?);
        Ok(total.saturating_sub(self.cpu_at_start))
    }

    pub fn peak_rss_kib(&self) -> Result<u64> {
        let peak = proc_field(&format!("/proc/{}/status", self.pid()), "VmHWM");
        Ok(peak.ok().context("failed: it ended early")?.trim_end_matches(" kB").parse()?)
    }

    fn pid(&self) -> Pid {
        Pid::from_raw(self.child.id() as i32)
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        // Either fails only if the process is already gone.
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
