//! Waits that fail with the name of what never came.

use std::time::Duration;

/// Far above any expected wait, and below the library's API timeout, so that an error which only
/// that timeout produces does not pass for a prompt one.
pub(crate) const PATIENCE: Duration = Duration::from_secs(40);

pub async fn patiently<T>(what: &str, future: impl IntoFuture<Output = T>) -> T {
    tokio::time::timeout(PATIENCE, future)
        .await
        .unwrap_or_else(|_| panic!("waited {PATIENCE:?} for {what}"))
}

pub async fn eventually(what: &str, mut holds: impl AsyncFnMut() -> bool) {
    patiently(what, async {
        while !holds().await {
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
    })
    .await;
}
