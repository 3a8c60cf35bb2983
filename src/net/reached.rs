//! Telling a broker that is down from an address that it should never have advertised.

use std::collections::BTreeSet;
use std::sync::Mutex;

use super::Address;
use crate::runtime::lock;
use crate::{ErrorKind, Result};

/// Far more brokers than a cluster has.
const MAX_ADDRESSES: usize = 10_000;

/// The addresses that the user gave, and those at which a broker has answered.
#[derive(Default)]
pub(crate) struct Reached(Mutex<BTreeSet<Address>>);

impl Reached {
    pub(crate) fn starting_with(bootstrap: &[Address]) -> Self {
        Self(Mutex::new(bootstrap.iter().cloned().collect()))
    }

    /// Takes note of an attempt to connect, and explains its failure if the address is in doubt.
    pub(super) fn note<T>(&self, address: &Address, outcome: Result<T>) -> Result<T> {
        use ErrorKind::{NotKafka, Timeout, Unreachable};
        let mut known = lock(&self.0);
        match outcome {
            _ if known.contains(address) || known.len() >= MAX_ADDRESSES => outcome,
            Ok(_) => {
                known.insert(address.clone());
                outcome
            }
            // The proxy is at fault.
            Err(error) if error.kind() == Unreachable && error.has_advice() => Err(error),
            Err(error) if matches!(error.kind(), NotKafka | Timeout | Unreachable) => {
                Err(error.with_advice(format!(
                    "a broker advertised {address}, where none has answered yet. If that broker is \
                     running, its advertised.listeners must give an address that this machine can reach"
                )))
            }
            Err(error) => Err(error),
        }
    }
}
