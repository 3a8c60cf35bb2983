//! OffsetCommit, versions 2 to 9.

use std::ops::RangeInclusive;

use super::Member;
use crate::{ApiKey, DecodeError, ErrorCode, Reader, Request, Topic, Writer};

#[derive(Debug, Clone)]
pub struct OffsetCommitRequest<'a> {
    pub group: &'a str,
    /// `None` commits without being a member, as a manual assignment does.
    pub member: Option<Member<'a>>,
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
        if is_static { 7..=9 } else { 2..=9 }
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
        w.topics(&self.topics, |w, commit| {
            w.i32(commit.partition);
            w.i64(commit.offset);
            w.since(6, |w| w.optional_i32(commit.leader_epoch));
            w.str(commit.metadata);
        });
        w.no_tags();
    }

    fn decode(r: &mut Reader<'_>) -> Result<Self::Response, DecodeError> {
        r.throttle(3, 4)?;
        r.topics(|r| Ok(CommitOutcome { partition: r.i32()?, error: r.error()? }))
    }
}
