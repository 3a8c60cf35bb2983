//! Subscribing, which leaves the choice of partitions to the group.

use super::assignment::checked_topics;
use super::builder::ConsumerBuilder;
use super::consumer::Consumer;
use crate::consumer::config::{GroupProtocol, Start};
use crate::consumer::core::{GroupMember, Pattern, Subscription};
use crate::consumer::shared::Shared;
use crate::types::Shard;
use crate::{Error, Result};

/// As in Java, which keeps a broker's log lines short.
const MAX_REASON_CHARS: usize = 255;
const DEFAULT_REASON: &str = "the application asked for a rebalance";

impl Consumer {
    /// Joins the consumer's group, to read a share of these topics' partitions.
    ///
    /// Calling it again replaces the topics, and those that are dropped stop delivering at once.
    /// A topic that does not exist yet is waited for. No topics at all is
    /// [`unsubscribe`](Self::unsubscribe).
    pub fn subscribe(&self, topics: impl IntoIterator<Item: AsRef<str>>) -> Result<()> {
        let topics = checked_topics(topics)?;
        if topics.is_empty() {
            self.unsubscribe();
            return Ok(());
        }
        self.set_subscription(Subscription::Topics(topics))
    }

    /// Like [`subscribe`](Self::subscribe), for every topic whose whole name matches a regular
    /// expression, now or later. Kafka's internal topics never match.
    ///
    /// Unlike Java's, the syntax has no look-around, back-references or Unicode classes.
    pub fn subscribe_pattern(&self, pattern: impl AsRef<str>) -> Result<()> {
        self.set_subscription(Subscription::Pattern(Pattern::new(pattern.as_ref())?))
    }

    /// Like [`subscribe_pattern`](Self::subscribe_pattern), but the broker does the matching, in
    /// RE2 syntax. It needs [`GroupProtocol::Consumer`]. A poll reports a pattern that is refused.
    pub fn subscribe_broker_pattern(&self, pattern: impl AsRef<str>) -> Result<()> {
        if self.shared.config.membership.protocol != GroupProtocol::Consumer {
            return Err(Error::config(
                "only GroupProtocol::Consumer lets the broker match a pattern",
            )
            .with_advice("choose it, or use subscribe_pattern"));
        }
        if pattern.as_ref().is_empty() {
            return Err(Error::usage("the pattern is empty"));
        }
        self.set_subscription(Subscription::BrokerPattern(pattern.as_ref().into()))
    }

    /// Who the consumer is in its group, once it has joined.
    pub fn group_member(&self) -> Option<GroupMember> {
        self.shared.lock().group_member()
    }

    /// Has this member join its group again, which makes the whole group rebalance. Use it when
    /// something has changed that only your own [assignor](crate::assignor) knows of.
    ///
    /// It returns at once, and polls then give the events of any other rebalance. If a join is
    /// already on its way, one more follows. Kafka 3.2 and later log the first 255 characters of
    /// `reason`.
    ///
    /// It fails if the consumer has no group. It does nothing if the consumer is not subscribed.
    /// **Under [`GroupProtocol::Consumer`] it only logs a warning**, as Java's does, because a member
    /// has no way to ask for a rebalance there.
    pub fn enforce_rebalance(&self, reason: impl AsRef<str>) -> Result<()> {
        enforce_rebalance(&self.shared, reason.as_ref())
    }

    fn set_subscription(&self, subscription: Subscription) -> Result<()> {
        let config = &self.shared.config;
        if config.group.is_none() {
            return Err(Error::config("subscribing needs a group")
                .with_advice("give the consumer one, or use assign_topics"));
        }
        config.check_offsets_are_placed()?;
        if config.start != Start::Committed {
            let message = "a start other than Committed would rewind the group at every rebalance";
            return Err(Error::config(message).with_advice(
                "assign the partitions yourself, seek on Event::Assigned, or reset the group's \
                 offsets. In settings, the start is scan.startup.mode",
            ));
        }
        let conflict = match &subscription {
            _ if config.restored.is_some() => {
                Some("a restored checkpoint would rewind the group at every rebalance")
            }
            _ if config.shard != Shard::WHOLE => {
                Some("a group shares out partitions by itself, with no shards")
            }
            Subscription::BrokerPattern(_) if config.stop.is_some() => {
                Some("a bounded read must know its topics, which a broker's pattern hides")
            }
            _ => None,
        };
        if let Some(conflict) = conflict {
            return Err(
                Error::config(conflict).with_advice("assign the topics rather than subscribe")
            );
        }
        self.shared.lock().subscribe(subscription)
    }
}

pub(super) fn enforce_rebalance(shared: &Shared, reason: &str) -> Result<()> {
    if shared.config.group.is_none() {
        return Err(Error::config("a rebalance needs a group, and the consumer has none"));
    }
    shared.lock().check_not_ended()?;
    if shared.config.membership.protocol == GroupProtocol::Consumer {
        tracing::warn!(
            "enforce_rebalance does nothing under GroupProtocol::Consumer, where only the broker \
             starts rebalances"
        );
        return Ok(());
    }
    let reason = if reason.is_empty() { DEFAULT_REASON } else { reason };
    shared.lock().enforce_rebalance(reason.chars().take(MAX_REASON_CHARS).collect());
    Ok(())
}

impl ConsumerBuilder {
    /// A member of the group that reads these topics. See [`Consumer::subscribe`].
    pub fn subscribe(self, topics: impl IntoIterator<Item: AsRef<str>>) -> Result<Consumer> {
        self.build_with(|consumer| consumer.subscribe(topics))
    }

    /// A member of the group that reads all matching topics. See [`Consumer::subscribe_pattern`].
    pub fn subscribe_pattern(self, pattern: impl AsRef<str>) -> Result<Consumer> {
        self.build_with(|consumer| consumer.subscribe_pattern(pattern))
    }

    /// The same, matched by the broker. See [`Consumer::subscribe_broker_pattern`].
    pub fn subscribe_broker_pattern(self, pattern: impl AsRef<str>) -> Result<Consumer> {
        self.build_with(|consumer| consumer.subscribe_broker_pattern(pattern))
    }
}
