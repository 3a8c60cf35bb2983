//! How a test sets up and watches share groups.

use std::time::Duration;

use super::configs::ShareConfigs;
use crate::Cluster;
use crate::state::configs::Kind;
use crate::state::features::SHARE_VERSION;

/// What has become of an offset in a share group.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ShareState {
    /// It waits to be delivered, for the first time or again.
    Available,
    /// A member holds its lock.
    Acquired,
    /// A member accepted it.
    Accepted,
    /// A member rejected it.
    Rejected,
    /// Its last delivery ended without its being accepted or rejected.
    OutOfDeliveries,
    /// The group passed over it. It lies before where the group started, was deleted or aborted, or
    /// was acknowledged as a gap, which is an offset without a record.
    Skipped,
}

/// An offset of a partition as a share group has it; see [`Cluster::share_records`].
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct ShareRecord {
    /// The offset.
    pub offset: i64,
    /// What has become of it.
    pub state: ShareState,
    /// How often it has been acquired. As in Kafka, a delivery does not count if its lock was lost
    /// with its leader.
    pub delivery_count: u32,
    /// The id of the member that holds its lock.
    pub member_id: Option<String>,
}

/// Share groups.
impl Cluster {
    /// Changes a setting of a group, which need not exist yet. Any is stored, but only those of
    /// share groups have an effect. Panics if one of those cannot have the value.
    ///
    /// ```
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() {
    /// let cluster = gracchus_mock::Cluster::in_memory(1);
    /// cluster.set_group_config("workers", "share.auto.offset.reset", "earliest");
    /// # }
    /// ```
    pub fn set_group_config(&self, group: &str, key: &str, value: &str) {
        let result = self.shared.change(|state| {
            let mut settings = state.settings(Kind::Group, group)?;
            settings.insert(key.to_owned(), value.to_owned());
            ShareConfigs::check(&settings)?;
            state.store_settings(Kind::Group, group, settings).map_err(crate::state::Refusal::from)
        });
        if let Err(refusal) = result {
            panic!("cannot configure group {group:?}: {}", refusal.reason);
        }
    }

    /// Every offset of a partition from 0 to its end, so that an offset is also an index. Until the
    /// group has a [start offset](Self::share_start_offset), all are available.
    pub fn share_records(&self, group: &str, topic: &str, partition: i32) -> Vec<ShareRecord> {
        let state = self.shared.state();
        let end = state.topics.expect(topic, partition).log.end();
        let id = state.topics.get(topic).ok().map(|it| (it.id, partition));
        let shared = id.and_then(|id| state.shares.get(group, id));
        let records = (0..end).map(|offset| {
            let delivery = shared.and_then(|it| it.deliveries.get(&offset));
            let is_passed = shared.is_some_and(|it| offset < it.start);
            let untouched = if is_passed { ShareState::Skipped } else { ShareState::Available };
            ShareRecord {
                offset,
                state: delivery.map_or(untouched, |it| it.state),
                delivery_count: delivery.map_or(0, |it| it.count as u32),
                member_id: delivery.and_then(|it| Some(it.lock.as_ref()?.member.to_string())),
            }
        });
        records.collect()
    }

    /// The offset below which a share group has finished with every record. There is none before
    /// the group's first fetch from the partition, or once the topic is gone.
    pub fn share_start_offset(&self, group: &str, topic: &str, partition: i32) -> Option<i64> {
        let state = self.shared.state();
        Some(state.shares.get(group, (state.topics.get(topic).ok()?.id, partition))?.start)
    }

    /// Waits until a share group's [start offset](Self::share_start_offset) is `offset` or more. It
    /// waits for ever if that never happens, and is safe to cancel.
    pub async fn wait_for_share_offset(
        &self,
        group: &str,
        topic: &str,
        partition: i32,
        offset: i64,
    ) {
        while self.share_start_offset(group, topic, partition) < Some(offset) {
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
    }

    /// How many share sessions the brokers hold. As in Kafka, one ends with its connection.
    pub fn share_sessions(&self) -> usize {
        self.shared.state().shares.sessions.len()
    }

    /// Changes the level of the feature `share.version`: 0 refuses the requests of share groups, 1
    /// serves them, and 2, the default, adds dead letters. Panics on a level that the cluster's
    /// [versions](crate::Versions) lack.
    pub fn set_share_version(&self, level: i16) {
        if let Err(refusal) = self.shared.state().features.update(SHARE_VERSION, level, true) {
            panic!("{}", refusal.reason);
        }
    }
}
