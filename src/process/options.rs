//! The settings that the runs of both kinds of consumer have.

use std::fmt;

use super::dead_letters::DeadLetters;
use super::order::Order;
use super::policy::Policy;
use crate::observe::ProcessMetrics;
use crate::{Error, Result};

pub type OnError = Box<dyn FnMut(Error) -> Result<()> + Send>;

pub struct Options {
    pub order: Order,
    pub concurrency: usize,
    pub policy: Policy,
    pub on_error: OnError,
    pub metrics: ProcessMetrics,
}

impl Options {
    pub fn new(order: Order) -> Self {
        Self {
            order,
            concurrency: 64,
            policy: Policy::default(),
            on_error: Box::new(go_on_if_retriable),
            metrics: ProcessMetrics::default(),
        }
    }

    pub fn check(&self) -> Result<()> {
        Error::require_above_zero([
            ("concurrency", self.concurrency == 0),
            ("timeout", self.policy.timeout.is_some_and(|limit| limit.is_zero())),
        ])?;
        self.policy.dead_letters.iter().try_for_each(DeadLetters::check)
    }

    pub fn describe(&self, processor: &mut fmt::DebugStruct<'_, '_>) -> fmt::Result {
        processor
            .field("order", &self.order)
            .field("concurrency", &self.concurrency)
            .field("policy", &self.policy)
            .finish_non_exhaustive()
    }
}

fn go_on_if_retriable(error: Error) -> Result<()> {
    if !error.is_retriable() {
        return Err(error);
    }
    tracing::warn!("{error}; going on");
    Ok(())
}
