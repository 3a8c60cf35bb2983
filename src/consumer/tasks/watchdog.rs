//! The task that notes how long the application has been on the same record.

use std::sync::Arc;
use std::time::Duration;

use tokio::time::sleep;

use crate::consumer::shared::Shared;
use crate::runtime::now;

const MAX_INTERVAL: Duration = Duration::from_secs(1);

pub async fn run(shared: Arc<Shared>) {
    // Several looks within the limit leave a reader that waits the time to show itself.
    let interval = (shared.config.stuck_after() / 8).clamp(Duration::from_millis(1), MAX_INTERVAL);
    // A consumer with nothing to do sets no timer.
    while shared.wait_for(|state| state.watch_application(now()).then_some(())).await.is_ok() {
        sleep(interval).await;
    }
}
