//! The builder's settings for a member of a group.

use std::sync::Arc;
use std::time::Duration;

use super::builder::ConsumerBuilder;
use crate::assignor::Assignor;
use crate::consumer::config::GroupProtocol;
use crate::runtime::FOREVER;

/// Settings for a consumer that subscribes.
impl ConsumerBuilder {
    /// Which group protocol is spoken. The default is [`GroupProtocol::Classic`], as in Java.
    pub fn group_protocol(mut self, protocol: GroupProtocol) -> Self {
        self.config.membership.protocol = protocol;
        self
    }

    /// Offers an assignor to a classic group. Call it for each, the most wanted first. The default
    /// is Java's: [`Range`](crate::assignor::Range), then
    /// [`CooperativeSticky`](crate::assignor::CooperativeSticky).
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

    /// Makes a member that reads nothing, for a program that reads its share by other means, such
    /// as a consumer that it assigns by hand. The default is off.
    ///
    /// Polls then give only the group's events, and [`Event::Assigned`](crate::Event::Assigned)
    /// comes after every rebalance, even with no partitions. The partitions have no position, so
    /// only [`commit_offsets`](crate::Consumer::commit_offsets) stores anything. It takes any
    /// partition, since only the program knows what it reads.
    pub fn coordinate_only(mut self, enabled: bool) -> Self {
        self.config.membership.coordinates_only = enabled;
        self
    }
}
