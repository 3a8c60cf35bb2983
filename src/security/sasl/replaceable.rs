//! A client's login, which the application may replace while the client runs.

use std::sync::{Arc, Mutex};

use super::mechanism::DynMechanism;
use super::{BoxError, Exchange, Mechanism, Sasl};
use crate::runtime::lock;
use crate::{Error, Result};

#[derive(Clone)]
pub(crate) struct Replaceable {
    /// It never changes, since a broker lets no connection renew its session with another.
    mechanism: Arc<str>,
    current: Arc<Mutex<Arc<dyn DynMechanism>>>,
}

impl Replaceable {
    pub(crate) fn new(first: Sasl) -> Result<Self> {
        let first = first.0?;
        Ok(Self { mechanism: first.name().into(), current: Arc::new(Mutex::new(first)) })
    }

    pub(crate) fn replace(&self, next: Sasl) -> Result<()> {
        let next = next.0?;
        if next.name() != &*self.mechanism {
            let (ours, theirs) = (&self.mechanism, next.name());
            return Err(Error::config(format!("a login with {theirs} cannot replace {ours}"))
                .with_advice("make a new client to change the mechanism"));
        }
        // The old login may be the application's, so it is dropped after the lock.
        let _old = std::mem::replace(&mut *lock(&self.current), next);
        Ok(())
    }
}

impl Mechanism for Replaceable {
    fn name(&self) -> &str {
        &self.mechanism
    }

    async fn authenticate(&self, broker: &mut Exchange<'_>) -> Result<(), BoxError> {
        let current = lock(&self.current).clone();
        DynMechanism::authenticate(&*current, broker).await
    }
}
