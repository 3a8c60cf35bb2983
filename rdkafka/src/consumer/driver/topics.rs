//! Telling the application of subscribed topics that are not there. The member only waits for them.

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::{join, join_all};
use regex_lite::Regex;
use tokio::time::sleep;

use crate::consumer::shared::Shared;
use crate::consumer::subscription::{Subscription, is_legal_name};
use crate::error::RDKafkaErrorCode as Code;
use crate::metadata::{self, Metadata};

const RETRY_BACKOFF: Duration = Duration::from_secs(1);

pub async fn report_missing(shared: Arc<Shared>, subscription: Subscription) {
    let names = join_all(subscription.names().map(|name| check_name(&shared, name)));
    join(names, check_patterns(&shared, &subscription)).await;
}

async fn check_name(shared: &Shared, name: &str) {
    if !is_legal_name(name) {
        return report(shared, name, Code::InvalidTopic);
    }
    let metadata = look_up(shared, Some(name)).await;
    let code = metadata.topics().first().and_then(|topic| topic.error()).map(Code::from);
    let is_being_created = shared.core.config.flag("allow.auto.create.topics");
    // The member reports a topic that is forbidden.
    if let Some(code @ Code::UnknownTopicOrPartition) = code.filter(|_| !is_being_created) {
        report(shared, name, code);
    }
}

async fn check_patterns(shared: &Shared, subscription: &Subscription) {
    // A broker that matches patterns itself says nothing of one that matches no topic.
    let broker_matches = shared.core.config.text("group.protocol") == Some("consumer");
    if broker_matches || subscription.patterns().next().is_none() {
        return;
    }
    let metadata = look_up(shared, None).await;
    for pattern in subscription.patterns().flat_map(Regex::new) {
        if !metadata.topics().iter().any(|topic| pattern.is_match(topic.name())) {
            report(shared, pattern.as_str(), Code::UnknownTopicOrPartition);
        }
    }
}

async fn look_up(shared: &Shared, name: Option<&str>) -> Metadata {
    loop {
        match metadata::look_up(shared.core.clone(), name.map(str::to_owned)).await {
            Ok(metadata) => return metadata,
            Err(_) => sleep(RETRY_BACKOFF).await,
        }
    }
}

fn report(shared: &Shared, topic: &str, code: Code) {
    let reason = format!("cannot read the subscribed topic {topic:?}: {}", code.description());
    shared.change(|state| state.report_error(code, reason));
}
