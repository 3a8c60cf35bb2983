//! Waiting for a schema registry, for as long as `--timeout` says.

use std::time::Duration;

use gracchus_schema_registry::{Error, ErrorKind, Registry};
use tokio::time::{sleep, timeout};

use crate::failure::Failure;

const RETRY_PAUSE: Duration = Duration::from_millis(500);

/// Repeats `attempt` while the registry is unavailable.
pub async fn patiently(
    registry: &Registry,
    patience: Duration,
    attempt: impl AsyncFn() -> Result<(), Error>,
) -> Result<(), Failure> {
    let attempts = async {
        loop {
            match attempt().await {
                Err(error) if error.kind() == ErrorKind::Unavailable => sleep(RETRY_PAUSE).await,
                outcome => return outcome,
            }
        }
    };
    Ok(timeout(patience, attempts).await.map_err(|_| gave_up(registry, patience))??)
}

pub fn gave_up(registry: &Registry, waited: Duration) -> Failure {
    let cause = registry.outage().map_or("it has not answered".into(), |it| it.to_string());
    Failure::new(format!(
        "gave up on the schema registry after {waited:?}: {cause}; --timeout waits longer"
    ))
}
