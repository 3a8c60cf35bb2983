//! The choice of Tokio runtime, as a setting.

use anyhow::{Result, bail};
use peer::Job;
use tokio::runtime::Builder;

/// Runs the command line's job as `#[tokio::main]` would, or with `tokio=current-thread`.
///
/// The latter saves wake-ups, but stops the client whenever the program blocks.
pub fn run(work: impl AsyncFnOnce(Job) -> Result<()>) -> Result<()> {
    let mut job = Job::from_args()?;
    let mut builder = match job.take_setting("tokio").as_deref() {
        None => Builder::new_multi_thread(),
        Some("current-thread") => Builder::new_current_thread(),
        Some(other) => bail!("unknown runtime '{other}'"),
    };
    builder.enable_all().build()?.block_on(work(job))
}
