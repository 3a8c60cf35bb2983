//! Groups, their members and their offsets.

mod committed;
mod describe;
mod find;
mod info;
mod lag;
mod list;
mod members;
mod offsets;
mod reset;
mod share;

use std::collections::BTreeMap;

pub use committed::GroupOffsetsQuery;
pub use info::{GroupInfo, MemberInfo};
pub use lag::Lag;
pub use list::{GroupFilter, GroupListing, GroupType};
pub use reset::{OffsetChange, ResetPlan};
pub use share::{ShareGroupInfo, ShareMemberInfo, ShareOffset};

use crate::cluster::{CoordinatorKey, Target};
use crate::{CommittedOffset, Error, Result, TopicPartition};

type Offsets = BTreeMap<TopicPartition, CommittedOffset>;

fn coordinator_of(group: &str) -> Result<Target> {
    if group.is_empty() {
        return Err(Error::usage("a group id cannot be empty"));
    }
    Ok(Target::Coordinator(CoordinatorKey::group(group)))
}
