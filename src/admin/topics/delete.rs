//! Deleting topics, and never a newer one of the same name.

use std::collections::BTreeMap;
use std::sync::Arc;

use gracchus_protocol::messages::admin::{DeletableTopic, DeleteTopicsRequest};
use gracchus_protocol::{ApiKey, ErrorCode, TopicId};
use tokio::sync::OnceCell;

use super::{controller_for, id_targets, unknown_id};
use crate::admin::{Admin, Results, targets};
use crate::cluster::{Answers, Destination, Target};
use crate::{Error, ErrorKind, Result};

/// The topics that existed just before they were to be deleted, with their ids if they have any.
type Existing = BTreeMap<String, Option<TopicId>>;

impl Admin {
    /// Deletes topics with their records. If it is cancelled, any of them may have been deleted.
    ///
    /// After a lost answer it goes on by id, which spares a topic that has been created again.
    /// Before Kafka 2.8 there are no ids, so a topic that is still there is left alone, and its
    /// error has [`may_be_written`](Error::may_be_written).
    pub async fn delete_topics(
        &self,
        topics: impl IntoIterator<Item = impl AsRef<str>>,
    ) -> Results<String> {
        let topics = targets(topics, controller_for);
        let legal = topics.iter().filter(|(_, target)| target.is_ok());
        let (all, before) =
            (&Vec::from_iter(legal.map(|(name, _)| name.clone())), &OnceCell::new());
        let delete = |to, names| async move {
            if self.options.retries {
                let before = before.get_or_try_init(|| self.existing(all)).await?;
                if Destination::is_repeat(&to) {
                    return self.delete_again(to, names, before).await;
                }
            }
            self.delete_by_name(to, names).await
        };
        Results(self.change("deleting topics").each(topics, delete).await)
    }

    /// Deletes topics by their [ids](crate::TopicInfo::id), which takes Kafka 2.8. If it is
    /// cancelled, any of them may have been deleted. After a lost answer, a topic that is gone
    /// counts as deleted.
    pub async fn delete_topics_by_id(&self, ids: impl IntoIterator<Item = u128>) -> Results<u128> {
        let ids = id_targets(ids, Target::Controller);
        let delete = |to, ids| async move { self.delete_by_id(&to, ids).await };
        Results(self.change("deleting topics").each(ids, delete).await)
    }

    async fn delete_by_name(
        &self,
        to: Destination<'_>,
        topic_names: Vec<String>,
    ) -> Answers<String, ()> {
        let timeout = self.options.operation_timeout;
        let request = DeleteTopicsRequest { topic_names, topics: Vec::new(), timeout };
        let answers = to.send(&request).await?.responses.into_iter();
        let outcome = |error, message| to.outcome(ApiKey::DeleteTopics, error, message);
        Ok(answers.filter_map(|it| Some((it.name?, outcome(it.error, it.message)))).collect())
    }

    async fn delete_again(
        &self,
        to: Destination<'_>,
        names: Vec<String>,
        before: &Existing,
    ) -> Answers<String, ()> {
        let now = self.existing(&names).await?;
        let ids = Vec::from_iter(names.iter().filter_map(|name| Some((*before.get(name)?)?.get())));
        let mut by_id =
            if ids.is_empty() { BTreeMap::new() } else { self.delete_by_id(&to, ids).await? };
        let outcome = |name: String| {
            let outcome = match (before.get(&name), now.contains_key(&name)) {
                (Some(Some(id)), _) => by_id.remove(&id.get())?,
                (Some(None), false) => Ok(()),
                (None, false) => {
                    to.outcome(ApiKey::DeleteTopics, Some(ErrorCode::UnknownTopicOrPartition), None)
                }
                (_, true) => Err(Error::new(
                    ErrorKind::Broker,
                    format!("topic {name:?} exists, but it may be a new one of that name"),
                )),
            };
            Some((name, outcome))
        };
        Ok(names.into_iter().filter_map(outcome).collect())
    }

    async fn delete_by_id(&self, to: &Destination<'_>, ids: Vec<u128>) -> Answers<u128, ()> {
        let topics = ids.into_iter().map(|id| DeletableTopic { name: None, id: TopicId::new(id) });
        let (topics, timeout) = (topics.collect(), self.options.operation_timeout);
        let request = DeleteTopicsRequest { topics, topic_names: Vec::new(), timeout };
        let outcome = |error, message| match error {
            Some(ErrorCode::UnknownTopicId) if to.is_repeat() => Ok(()),
            Some(ErrorCode::UnknownTopicId) => Err(unknown_id()),
            _ => to.outcome(ApiKey::DeleteTopics, error, message),
        };
        let answers = to.send(&request).await?.responses.into_iter();
        Ok(answers.filter_map(|it| Some((it.id?.get(), outcome(it.error, it.message)))).collect())
    }

    async fn existing(&self, names: &[String]) -> Result<Existing> {
        let names = names.iter().map(|name| Arc::from(name.as_str())).collect();
        let metadata = self.router().describe(Some(names)).await?;
        Ok(metadata.existing_topics().map(|(name, topic)| (name.to_string(), topic.id)).collect())
    }
}
