//! Child processes, and stopping between them.

use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result, ensure};

static INTERRUPTED: AtomicBool = AtomicBool::new(false);

/// Turns a signal into an error at the next check, so that destructors clean up.
pub fn unwind_on_signal() -> Result<()> {
    Ok(ctrlc::set_handler(|| INTERRUPTED.store(true, Ordering::Relaxed))?)
}

pub fn check_not_interrupted() -> Result<()> {
    ensure!(!INTERRUPTED.load(Ordering::Relaxed), "interrupted");
    Ok(())
}

/// Runs a command that must succeed, and returns its trimmed standard output.
pub fn output_of(command: &mut Command) -> Result<String> {
    let output = command
        .stderr(Stdio::inherit())
        .output()
        .with_context(|| format!("cannot run {command:?}"))?;
    ensure!(output.status.success(), "{command:?}: {}", output.status);
    Ok(String::from_utf8(output.stdout)?.trim().to_owned())
}

pub fn first_line_of(program: &str, argument: &str) -> Result<String> {
    let output = output_of(Command::new(program).arg(argument))?;
    Ok(output.lines().next().unwrap_or_default().to_owned())
}

pub fn sleep(time: Duration) -> Result<()> {
    thread::sleep(time);
    check_not_interrupted()
}
