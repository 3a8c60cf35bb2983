//! The task that gets an idempotent producer its id or, before KIP-890, tells a transaction's
//! coordinator of each partition before its first write.

use std::sync::Arc;

use gracchus_protocol::ApiKey;
use gracchus_protocol::messages::transactions::{Identity, InitProducerIdRequest};

use super::transaction::{TransactionLink, identity_in};
use crate::Result;
use crate::cluster::policy;
use crate::producer::core::Chore;
use crate::producer::shared::Shared;
use crate::runtime::{now, sleep_until};

pub async fn run(shared: Arc<Shared>, link: Option<Arc<TransactionLink>>) {
    loop {
        let turn = match &link {
            Some(link) => Some(link.turn().await),
            None => None,
        };
        let chore = shared.lock().next_chore(now());
        match (chore, &link) {
            (Chore::GetIdentity, _) => {
                let answer = ask_for_identity(&shared).await;
                shared.lock().accept_identity(answer, now());
            }
            (Chore::AddPartitions(identity, partitions), Some(link)) => {
                let answer = link.add_partitions(identity, &partitions).await;
                shared.lock().accept_added(&partitions, answer, now());
            }
            (chore, _) => {
                drop(turn);
                let until = if let Chore::Wait(until) = chore { until } else { None };
                tokio::select! {
                    biased;
                    () = shared.wakeups.chores.notified() => {}
                    () = sleep_until(until) => {}
                }
            }
        }
    }
}

async fn ask_for_identity(shared: &Shared) -> Result<Identity> {
    let transaction_timeout = shared.config.transaction_timeout;
    let request = InitProducerIdRequest { transaction_timeout, ..Default::default() };
    let response = shared.cluster.router.ask_any_broker(&request).await?;
    match response.error {
        Some(code) => Err(policy::refusal(ApiKey::InitProducerId, code)),
        None => identity_in(response),
    }
}
