//! The topics that a member asks its group for.

use std::sync::Arc;

use crate::cluster::{Metadata, Topics};
use crate::consumer::core::pattern::Pattern;
use crate::consumer::core::subscription_state::SubscriptionType;

#[derive(Debug, Clone, PartialEq)]
pub enum Subscription {
    Topics(Topics),
    Pattern(Pattern),
    BrokerPattern(Arc<str>),
}

impl Subscription {
    pub fn kind(&self) -> SubscriptionType {
        match self {
            Self::Topics(_) => SubscriptionType::Topics,
            Self::Pattern(_) => SubscriptionType::Pattern,
            Self::BrokerPattern(_) => SubscriptionType::BrokerPattern,
        }
    }

    /// Only the broker can tell what its pattern covers.
    pub fn covers(&self, topic: &str) -> bool {
        match self {
            Self::Topics(topics) => topics.contains(topic),
            Self::Pattern(pattern) => pattern.matches(topic),
            Self::BrokerPattern(_) => true,
        }
    }

    /// `None` if any topic may be covered.
    pub fn named_topics(&self) -> Option<Topics> {
        match self {
            Self::Topics(topics) => Some(topics.clone()),
            Self::Pattern(_) | Self::BrokerPattern(_) => None,
        }
    }

    /// The topics to name to the group.
    pub fn topics(&self, metadata: &Metadata) -> Topics {
        match self {
            Self::Topics(topics) => topics.clone(),
            Self::Pattern(pattern) => pattern.topics(metadata),
            Self::BrokerPattern(_) => Topics::new(),
        }
    }
}
