//! Telling the application of subscribed topics that are not there. The member only waits for them.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use futures_channel::oneshot;
use futures_util::future::join_all;
use gracchus::ErrorKind;
use regex_lite::Regex;
use tokio::time::sleep;

use crate::consumer::shared::Shared;
use crate::consumer::subscription::{Subscription, is_legal_name};
use crate::error::RDKafkaErrorCode as Code;
use crate::metadata::{self, Metadata};

const FIRST_BACKOFF: Duration = Duration::from_millis(100);
const LONGEST_BACKOFF: Duration = Duration::from_secs(10);

/// Reports each name or pattern that has no topic, and drops `waiting` once any of them has one.
pub async fn look_for(
    shared: Arc<Shared>,
    subscription: Subscription,
    waiting: oneshot::Sender<()>,
) {
    let mut missing = find_missing(&shared, &subscription).await;
    let is_being_created = shared.core.config.flag("allow.auto.create.topics");
    for topic in &missing {
        match subscription.names().any(|name| name == *topic) {
            true if !is_legal_name(topic) => report(&shared, topic, Code::InvalidTopic),
            true if is_being_created => {}
            _ => report(&shared, topic, Code::UnknownTopicOrPartition),
        }
    }
    let mut backoff = FIRST_BACKOFF;
    while missing.len() == subscription.entries().count() && !waiting.is_canceled() {
        sleep(backoff).await;
        backoff = LONGEST_BACKOFF.min(2 * backoff);
        missing = find_missing(&shared, &subscription).await;
    }
}

/// For topics whose partitions the group has taken back, which it does when they are deleted.
pub async fn report_deleted(shared: Arc<Shared>, names: BTreeSet<String>) {
    let check = async |name: &String| {
        let found = shared.core.native.partitions_for(name).await;
        if found.is_err_and(|error| error.kind() == ErrorKind::UnknownTopic) {
            report(&shared, name, Code::UnknownTopicOrPartition);
        }
    };
    join_all(names.iter().map(check)).await;
}

async fn find_missing<'a>(shared: &Shared, subscription: &'a Subscription) -> Vec<&'a str> {
    let names = subscription.names().map(|name| if_missing(shared, name));
    let mut missing = Vec::from_iter(join_all(names).await.into_iter().flatten());
    if subscription.has_patterns() {
        let metadata = look_up(shared, None).await;
        let matches_any =
            |regex: Regex| metadata.topics().iter().any(|it| regex.is_match(it.name()));
        missing.extend(subscription.patterns().filter(|it| !Regex::new(it).is_ok_and(matches_any)));
    }
    missing
}

/// A topic that is forbidden counts as there, and the member reports it.
async fn if_missing<'a>(shared: &Shared, name: &'a str) -> Option<&'a str> {
    if !is_legal_name(name) {
        return Some(name);
    }
    let metadata = look_up(shared, Some(name)).await;
    let code = metadata.topics().first()?.error().map(Code::from);
    (code == Some(Code::UnknownTopicOrPartition)).then_some(name)
}

async fn look_up(shared: &Shared, name: Option<&str>) -> Metadata {
    let mut backoff = FIRST_BACKOFF;
    loop {
        if let Ok(metadata) = metadata::look_up(shared.core.clone(), name.map(Into::into)).await {
            return metadata;
        }
        sleep(backoff).await;
        backoff = Duration::from_secs(1).min(2 * backoff);
    }
}

fn report(shared: &Shared, topic: &str, code: Code) {
    let reason = format!("cannot read the subscribed topic {topic:?}: {}", code.description());
    shared.change(|state| state.report_error(code, reason));
}
