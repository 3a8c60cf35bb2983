//! A transaction whose writes have ended, and which waits for its commit.

use std::time::{Duration, Instant};

use gracchus_protocol::ErrorCode;
use gracchus_protocol::messages::transactions::Identity;

use super::{Progress, Transaction};
use crate::{Error, ErrorKind, Recovery, Result};

/// All that another process needs to commit it, besides the transactional id.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct OpenTransaction {
    pub identity: Identity,
    pub has_kip_890: bool,
    /// In milliseconds since the epoch. This and the timeout serve only to explain a loss.
    pub began: u64,
    pub timeout: Duration,
}

impl Transaction {
    /// Whether the last transaction has ended with a new epoch, and the next one will too.
    pub fn stays_under_kip_890(&self) -> bool {
        self.has_kip_890 && self.cluster_has_kip_890
    }

    /// Has the open transaction end with a new epoch.
    pub fn want_new_epoch(&mut self) {
        self.wants_new_epoch = true;
    }

    /// The sends must have ended. One that is about to time out is refused: that does no harm now,
    /// but would lose its records once it has been stored.
    pub fn prepare(
        &mut self,
        identity: Option<Identity>,
        now: Instant,
        wall_clock: i64,
    ) -> Result<OpenTransaction> {
        self.check_open()?;
        let (Progress::Confirmed(since), Some(identity)) = (self.progress, identity) else {
            return Err(Error::usage("the transaction has no records to prepare"));
        };
        let (age, timeout) = (now - since, Duration::from_millis(self.timeout.as_millis() as u64));
        if age >= timeout / 10 * 9 {
            let message = format!("the transaction has used {age:?} of its timeout of {timeout:?}");
            let advice = "nothing is lost; prepare more often, or raise transaction_timeout";
            return Err(self.fail(Error::new(ErrorKind::Timeout, message).with_advice(advice)));
        }
        self.begin_ending(true)?;
        let began = u64::try_from(wall_clock).unwrap_or(0).saturating_sub(age.as_millis() as u64);
        Ok(OpenTransaction { identity, has_kip_890: self.has_kip_890, began, timeout })
    }
}

/// Tells a transaction that is gone from a commit that may yet succeed.
pub fn judge_prepared_commit(error: Error) -> Error {
    use ErrorCode::*;
    match error.error_code() {
        Some(
            InvalidProducerEpoch
            | InvalidProducerIdMapping
            | InvalidTxnState
            | ProducerFenced
            | TransactionAbortable,
        ) => error
            .escalate(ErrorKind::TransactionLost, "the commit was refused")
            .with_recovery(Recovery::GiveUp),
        _ if error.is_fatal() => error.with_recovery(Recovery::GiveUp),
        _ => error.with_recovery(Recovery::Retry),
    }
}
