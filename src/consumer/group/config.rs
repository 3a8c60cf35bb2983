//! The settings of a group member.

use std::collections::BTreeSet;
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use crate::assignor::{Assignor, CooperativeSticky, Range};
use crate::runtime::FOREVER;
use crate::{ConsumerBuilder, Error, Result};

/// How a group's members agree on who reads what.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
#[non_exhaustive]
pub enum GroupProtocol {
    /// One of the members assigns, with an [`Assignor`]. Every broker speaks this.
    #[default]
    Classic,
    /// The broker assigns, and no member waits for all the others (KIP-848, from Kafka 4.0).
    Consumer,
}

#[derive(Clone, Default)]
pub(in crate::consumer) struct GroupConfig {
    pub protocol: GroupProtocol,
    assignors: Vec<Arc<dyn Assignor>>,
    /// Those that settings name, which give way to any from code.
    default_assignors: Vec<Arc<dyn Assignor>>,
    pub remote_assignor: Option<String>,
    pub instance_id: Option<String>,
    session_timeout: Option<Duration>,
    heartbeat_interval: Option<Duration>,
    max_poll_interval: Option<Duration>,
    leave_on_close: Option<bool>,
}

impl GroupConfig {
    pub fn assignors(&self) -> Vec<Arc<dyn Assignor>> {
        match [&self.assignors, &self.default_assignors].into_iter().find(|list| !list.is_empty()) {
            Some(chosen) => chosen.clone(),
            None => vec![Arc::new(Range), Arc::new(CooperativeSticky)],
        }
    }

    /// Under KIP-848 the broker has its own and does not tell, so this is its default.
    pub fn session_timeout(&self) -> Duration {
        self.session_timeout.unwrap_or(Duration::from_secs(45))
    }

    pub fn heartbeat_interval(&self) -> Duration {
        self.heartbeat_interval.unwrap_or(Duration::from_secs(3).min(self.session_timeout() / 3))
    }

    pub fn max_poll_interval(&self) -> Duration {
        self.max_poll_interval.unwrap_or(Duration::from_secs(5 * 60))
    }

    pub fn leaves_on_close(&self) -> bool {
        self.leave_on_close.unwrap_or(self.instance_id.is_none())
    }

    pub fn check(&self) -> Result<()> {
        Error::require_above_zero([
            ("session_timeout", self.session_timeout().is_zero()),
            ("heartbeat_interval", self.heartbeat_interval().is_zero()),
            ("max_poll_interval", self.max_poll_interval().is_zero()),
        ])?;
        let names: BTreeSet<_> = self.assignors.iter().map(|assignor| assignor.name()).collect();
        let has_classic_settings = !self.assignors.is_empty() || self.heartbeat_interval.is_some();
        let problem = match self.protocol {
            _ if self.instance_id.as_ref().is_some_and(|id| id.trim().is_empty()) => {
                "the instance id is empty"
            }
            GroupProtocol::Consumer if has_classic_settings => {
                "under GroupProtocol::Consumer the broker sets the assignor and heartbeat_interval"
            }
            GroupProtocol::Classic if self.remote_assignor.is_some() => {
                "remote_assignor needs GroupProtocol::Consumer"
            }
            _ if self.heartbeat_interval() >= self.session_timeout() => {
                "heartbeat_interval must be shorter than session_timeout"
            }
            _ if names.len() < self.assignors.len() => "two assignors have the same name",
            _ => return Ok(()),
        };
        Err(Error::config(problem))
    }
}

impl fmt::Debug for GroupConfig {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("GroupConfig")
            .field("protocol", &self.protocol)
            .field("instance_id", &self.instance_id)
            .finish_non_exhaustive()
    }
}

/// Settings for a consumer that subscribes.
impl ConsumerBuilder {
    /// Which group protocol is spoken. The default is [`GroupProtocol::Classic`], as in Java.
    pub fn group_protocol(mut self, protocol: GroupProtocol) -> Self {
        self.config.membership.protocol = protocol;
        self
    }

    /// Offers an assignor to a classic group. Call it for each, the most wanted first. The default
    /// is Java's: [`Range`], then [`CooperativeSticky`].
    ///
    /// A member keeps reading through a rebalance only if all that it offers are cooperative.
    pub fn assignor(mut self, assignor: impl Assignor) -> Self {
        self.config.membership.assignors.push(Arc::new(assignor));
        self
    }

    pub(crate) fn default_assignors(mut self, assignors: Vec<Arc<dyn Assignor>>) -> Self {
        self.config.membership.default_assignors = assignors;
        self
    }

    /// Under KIP-848, the broker's assignor to ask for, such as `uniform` or `range`.
    pub fn remote_assignor(mut self, name: impl Into<String>) -> Self {
        self.config.membership.remote_assignor = Some(name.into());
        self
    }

    /// Makes the consumer a static member (KIP-345): if it restarts within the session timeout, it
    /// gets its partitions back with no rebalance. The id must be unique in the group.
    pub fn instance_id(mut self, id: impl Into<String>) -> Self {
        self.config.membership.instance_id = Some(id.into());
        self
    }

    /// How long a classic group waits for a heartbeat before it drops the member. The default is
    /// 45 s.
    ///
    /// Under KIP-848 the broker sets that and does not tell it. Give its value here if it is another,
    /// so that a member that is cut off stops reading in time.
    pub fn session_timeout(mut self, timeout: Duration) -> Self {
        self.config.membership.session_timeout = Some(timeout.min(FOREVER));
        self
    }

    /// The time between a classic member's heartbeats, which is also how late it may learn of a
    /// rebalance. The default is 3 s, or a third of the session timeout if that is less.
    pub fn heartbeat_interval(mut self, interval: Duration) -> Self {
        self.config.membership.heartbeat_interval = Some(interval.min(FOREVER));
        self
    }

    /// How long the application may go without polling before the member gives up its partitions.
    /// It is also how long the group waits for it in a rebalance. The default is 5 minutes.
    pub fn max_poll_interval(mut self, interval: Duration) -> Self {
        self.config.membership.max_poll_interval = Some(interval.min(FOREVER));
        self
    }

    /// Whether `close` and `unsubscribe` leave the group. The default is to leave, unless the
    /// member is static. Under KIP-848 only a static member can stay.
    pub fn leave_on_close(mut self, leave: bool) -> Self {
        self.config.membership.leave_on_close = Some(leave);
        self
    }
}
