//! The task that gets an idempotent producer its id, once it has something to send.

use std::sync::Arc;

use gracchus_protocol::ApiKey;
use gracchus_protocol::messages::transactions::InitProducerIdRequest;
use tokio::time::sleep;

use super::state::Shared;
use crate::Result;
use crate::cluster::policy;

pub(super) async fn run(shared: Arc<Shared>) {
    let mut failures = 0;
    while shared.config.is_idempotent() && shared.transactional.is_none() {
        let needed = {
            let state = shared.lock();
            state.identity.is_none() && state.books.buffered_bytes > 0
        };
        if !needed {
            shared.identity_wanted.notified().await;
            continue;
        }
        let Err(error) = init_producer_id(&shared).await else {
            failures = 0;
            continue;
        };
        shared.update(|state| match error.is_retriable() {
            true => state.each_partition(|partition, _| partition.last_error = Some(error.clone())),
            false if error.is_lockout() => state.fail_all(&error),
            false => state.fail_all(&error.clone().with_advice(
                "allow idempotent writes in the cluster's ACLs, or turn idempotence off",
            )),
        });
        sleep(shared.cluster.backoff.delay(failures)).await;
        failures = failures.saturating_add(1);
    }
}

async fn init_producer_id(shared: &Shared) -> Result<()> {
    let transaction_timeout = shared.config.transaction_timeout;
    let request =
        InitProducerIdRequest { transactional_id: None, transaction_timeout, current: None };
    let identity = shared.cluster.ask_any_broker(&request).await?;
    let identity = identity.map_err(|code| policy::refusal(ApiKey::InitProducerId, code))?;
    shared.update(|state| state.identity = Some(identity));
    Ok(())
}
