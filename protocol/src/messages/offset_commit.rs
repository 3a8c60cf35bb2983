//! OffsetCommit, versions 2 to 10.

use std::ops::RangeInclusive;

use super::Member;
use crate::{ApiKey, DecodeError, ErrorCode, Reader, Request, Topic, Writer};

pub const FIRST_VERSION_WITH_TOPIC_IDS: i16 = 10;

#[derive(Debug, Clone)]
pub struct OffsetCommitRequest<'a> {
    pub group: &'a str,
    /// `None` commits without being a member, as a manual assignment does.
    pub member: Option<Member<'a>>,
    /// They are named by id only if every one of them has an id.
    pub topics: Vec<Topic<PartitionCommit<'a>>>,
}

#[derive(Debug, Clone)]
pub struct PartitionCommit<'a> {
    pub partition: i32,
    pub offset: i64,
    pub leader_epoch: Option<i32>,
    pub metadata: &'a str,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct CommitOutcome {
    pub partition: i32,
    pub error: Option<ErrorCode>,
}

impl Request for OffsetCommitRequest<'_> {
    const KEY: ApiKey = ApiKey::OffsetCommit;
    type Response = Vec<Topic<CommitOutcome>>;

    fn versions(&self) -> RangeInclusive<i16> {
        let is_static = self.member.is_some_and(|member| member.instance_id.is_some());
        let oldest = if is_static { 7 } else { 2 };
        if Topic::all_have_ids(&self.topics) { oldest..=10 } else { oldest..=9 }
    }

    fn encode(&self, w: &mut Writer) {
        w.str(self.group);
        w.optional_i32(self.member.map(|member| member.generation));
        w.str(self.member.map_or("", |member| member.id));
        w.since(7, |w| w.nullable_str(self.member.and_then(|member| member.instance_id)));
        if w.version() <= 4 {
            // Leaves the retention time to the broker.
            w.i64(-1);
        }
        w.structs(&self.topics, |w, topic| {
            w.name_or_id_since(FIRST_VERSION_WITH_TOPIC_IDS, topic);
            w.structs(&topic.partitions, |w, commit| {
                w.i32(commit.partition);
                w.i64(commit.offset);
                w.since(6, |w| w.optional_i32(commit.leader_epoch));
                w.str(commit.metadata);
            });
        });
        w.no_tags();
    }

    fn decode(r: &mut Reader<'_>) -> Result<Self::Response, DecodeError> {
        r.throttle(3, 4)?;
        r.topics_with_ids_since(FIRST_VERSION_WITH_TOPIC_IDS, |r| {
            Ok(CommitOutcome { partition: r.i32()?, error: r.error()? })
        })
    }
}
