//! Adding partitions to topics.

use std::collections::BTreeMap;
use std::sync::Arc;

use gracchus_protocol::messages::admin::{CreatePartitionsRequest, GrowingTopic, Replicas};
use gracchus_protocol::{ApiKey, ErrorCode};

use super::controller_for;
use crate::admin::{Admin, Results, targets};
use crate::cluster::{Answers, Destination};
use crate::{Error, Result};

/// More partitions for a topic.
#[derive(Debug, Clone)]
#[must_use]
pub struct NewPartitions(GrowingTopic);

impl NewPartitions {
    /// As many as bring the topic to `total`, on brokers of the controller's choice.
    pub fn new(topic: impl Into<String>, total: i32) -> Self {
        Self(GrowingTopic { name: topic.into(), count: total, assignments: None })
    }

    /// The ids of the brokers that hold each of the added partitions, with its preferred leader first.
    pub fn replicas(mut self, brokers: impl IntoIterator<Item = impl Into<Vec<i32>>>) -> Self {
        let replicas = brokers.into_iter().map(|ids| Replicas { broker_ids: ids.into() });
        self.0.assignments = Some(replicas.collect());
        self
    }
}

impl Admin {
    /// Grows each topic to a total number of partitions, which changes where keys land. If it is
    /// cancelled, any of them may have grown. After a lost answer, a topic that has the total
    /// counts as grown.
    pub async fn grow_topics_to(
        &self,
        totals: impl IntoIterator<Item = (impl AsRef<str>, i32)>,
    ) -> Results<String> {
        let growth = totals.into_iter().map(|(name, n)| NewPartitions::new(name.as_ref(), n));
        self.create_partitions(Vec::from_iter(growth)).await
    }

    /// Like [`grow_topics_to`](Self::grow_topics_to), and can also say where the partitions go.
    pub async fn create_partitions(
        &self,
        partitions: impl IntoIterator<Item = NewPartitions>,
    ) -> Results<String> {
        let growth = &BTreeMap::from_iter(partitions.into_iter().map(|it| (it.0.name.clone(), it)));
        let (topics, grow) =
            (targets(growth.keys(), controller_for), |to, names| self.grow(to, names, growth));
        Results(self.checkable_change("adding partitions").each(topics, grow).await)
    }

    async fn grow(
        &self,
        to: Destination<'_>,
        names: Vec<String>,
        growth: &BTreeMap<String, NewPartitions>,
    ) -> Answers<String, ()> {
        let topics = names.iter().map(|name| growth[name].0.clone()).collect();
        let (timeout, validate_only) =
            (self.options.operation_timeout, self.options.validates_only);
        let request = CreatePartitionsRequest { topics, timeout, validate_only };
        let answers = to.send(&request).await?.results.into_iter();
        let mut outcomes: BTreeMap<String, Result<()>> = answers
            .map(|it| (it.name, to.outcome(ApiKey::CreatePartitions, it.error, it.message)))
            .collect();
        if !to.is_repeat() || validate_only {
            return Ok(outcomes);
        }

        // The controller refuses a total that a topic already has.
        let topics = names.iter().map(|name| Arc::from(name.as_str())).collect();
        let metadata = self.router().describe(Some(topics)).await?;
        let is_refusal = |error: &Error| error.error_code() == Some(ErrorCode::InvalidPartitions);
        for name in names {
            let count = metadata.topic(&name).map(|topic| topic.partitions.len());
            let has_total = count.is_ok_and(|count| growth[&name].0.count.try_into() == Ok(count));
            if has_total && outcomes.get(&name).is_some_and(|it| it.as_ref().is_err_and(is_refusal))
            {
                outcomes.insert(name, Ok(()));
            }
        }
        Ok(outcomes)
    }
}
