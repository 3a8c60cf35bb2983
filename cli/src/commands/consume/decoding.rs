//! Turns a batch's values into JSON through a schema registry, before any of it is printed.

use std::time::Duration;

use gracchus::{Batch, Record};
use gracchus_schema_registry::{Error, ErrorKind, Reader, Registry};
use serde_json::value::RawValue;
use tokio::time::{Instant, timeout_at};

use crate::args::RegistryArgs;
use crate::cluster::Cluster;
use crate::failure::Failure;
use crate::output::Decoded;
use crate::registry::{gave_up, patiently};

type JsonReader = Reader<Option<Box<RawValue>>>;

pub struct Decoder {
    registry: Registry,
    keys: Option<JsonReader>,
    values: JsonReader,
    patience: Duration,
    /// When to give up on the record that is waited for.
    deadline: Option<Instant>,
}

/// Why a record was not decoded.
pub enum Obstacle {
    BadRecord(Error),
    Registry(Failure),
}

impl Decoder {
    pub fn new(args: &RegistryArgs, cluster: &Cluster) -> Result<Option<Self>, Failure> {
        Ok(cluster.registry(args)?.map(|registry| {
            let values = Reader::dynamic(&registry).optional();
            let keys = args.registry_keys.then(|| values.clone().keys());
            Self { registry, keys, values, patience: cluster.timeout, deadline: None }
        }))
    }

    pub async fn await_registry(&self) -> Result<(), Failure> {
        patiently(&self.registry, self.patience, async || self.registry.ping().await).await
    }

    /// Adds to `decoded` until that has `count` records of the batch. Cancel safe.
    pub async fn decode(
        &mut self,
        batch: &Batch,
        count: usize,
        decoded: &mut Vec<Decoded>,
    ) -> Result<(), Obstacle> {
        for record in batch.iter().take(count).skip(decoded.len()) {
            let outcome = match self.at_once(record) {
                Err(error) if error.kind() == ErrorKind::NotFetched => {
                    self.after_fetching(record).await?
                }
                outcome => outcome,
            };
            self.deadline = None;
            decoded.push(outcome.map_err(|error| match error.kind() {
                ErrorKind::Refused => Obstacle::Registry(error.into()),
                _ => Obstacle::BadRecord(error),
            })?);
        }
        Ok(())
    }

    fn at_once(&self, record: Record<'_>) -> Result<Decoded, Error> {
        let key = self.keys.as_ref().map(|keys| keys.try_read(record)).transpose()?;
        Ok(Decoded::Json { key: key.flatten(), value: self.values.try_read(record)? })
    }

    async fn after_fetching(
        &mut self,
        record: Record<'_>,
    ) -> Result<Result<Decoded, Error>, Obstacle> {
        let deadline = *self.deadline.get_or_insert_with(|| Instant::now() + self.patience);
        let read = async {
            let key = match &self.keys {
                Some(keys) => keys.read(record).await?,
                None => None,
            };
            Ok(Decoded::Json { key, value: self.values.read(record).await? })
        };
        timeout_at(deadline, read)
            .await
            .map_err(|_| Obstacle::Registry(gave_up(&self.registry, self.patience)))
    }
}
