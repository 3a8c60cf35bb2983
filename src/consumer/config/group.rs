//! The settings of a group member.

use std::collections::BTreeSet;
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use crate::assignor::{Assignor, CooperativeSticky, Range};
use crate::{Error, Result};

/// A KIP-848 member sends no heartbeats faster than this, whatever interval the broker asks for.
pub const MIN_HEARTBEAT_INTERVAL: Duration = Duration::from_millis(20);
/// Under KIP-848, a session must outlast two of those.
pub const MIN_SESSION_TIMEOUT: Duration = MIN_HEARTBEAT_INTERVAL.saturating_mul(2);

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
pub struct GroupConfig {
    pub protocol: GroupProtocol,
    pub assignors: Vec<Arc<dyn Assignor>>,
    /// The assignors that a settings file names. They count only if the code names none.
    pub default_assignors: Vec<Arc<dyn Assignor>>,
    pub remote_assignor: Option<String>,
    pub instance_id: Option<String>,
    pub session_timeout: Option<Duration>,
    pub heartbeat_interval: Option<Duration>,
    pub max_poll_interval: Option<Duration>,
    pub leave_on_close: Option<bool>,
    pub coordinates_only: bool,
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
            GroupProtocol::Consumer if self.session_timeout() < MIN_SESSION_TIMEOUT => {
                "under GroupProtocol::Consumer, session_timeout must be at least 40 ms"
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
