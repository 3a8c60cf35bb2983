//! Producer ids and transactions.

use std::ops::RangeInclusive;
use std::time::Duration;

use super::Member;
use super::offset_commit::{CommitOutcome, PartitionCommit};
use crate::{ApiKey, DecodeError, ErrorCode, Reader, Request, Topic, Writer};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Identity {
    pub producer_id: i64,
    pub epoch: i16,
}

impl Identity {
    fn encode(identity: Option<Self>, w: &mut Writer) {
        w.i64(identity.map_or(-1, |identity| identity.producer_id));
        w.i16(identity.map_or(-1, |identity| identity.epoch));
    }

    fn decode(r: &mut Reader<'_>) -> Result<Option<Self>, DecodeError> {
        let (producer_id, epoch) = (r.optional_i64()?, r.i16()?);
        Ok(producer_id.filter(|_| epoch >= 0).map(|producer_id| Self { producer_id, epoch }))
    }
}

fn outcomes(r: &mut Reader<'_>) -> Result<Vec<Topic<CommitOutcome>>, DecodeError> {
    r.throttle(0, 1)?;
    r.topics(|r| Ok(CommitOutcome { partition: r.i32()?, error: r.error()? }))
}

/// ApiVersions again, for the cluster's finalized `transaction.version`.
#[derive(Debug, Clone)]
pub struct TransactionVersionRequest;

impl Request for TransactionVersionRequest {
    const KEY: ApiKey = ApiKey::ApiVersions;
    type Response = Result<i16, ErrorCode>;

    fn versions(&self) -> RangeInclusive<i16> {
        3..=4
    }

    fn encode(&self, w: &mut Writer) {
        w.str("gracchus");
        w.str(env!("CARGO_PKG_VERSION"));
        w.no_tags();
    }

    fn decode(r: &mut Reader<'_>) -> Result<Self::Response, DecodeError> {
        const FINALIZED_FEATURES: usize = 2;
        if let Some(code) = r.error()? {
            return Ok(Err(code));
        }
        let _api_ranges = r.structs(|r| r.take(6).map(drop))?;
        r.throttle(1, 2)?;
        let mut version = 0;
        r.tags(|tag, r| {
            if tag == FINALIZED_FEATURES {
                let features = r.structs(|r| Ok((r.str()?, r.i16()?, r.i16()?)))?;
                let own = features.into_iter().find(|(name, ..)| *name == "transaction.version");
                version = own.map_or(0, |(_, level, _)| level);
            }
            Ok(())
        })?;
        Ok(Ok(version))
    }
}

#[derive(Debug, Clone)]
pub struct InitProducerIdRequest<'a> {
    pub transactional_id: Option<&'a str>,
    pub transaction_timeout: Duration,
    /// Asks for the next epoch only if this one is still current (KIP-360).
    pub current: Option<Identity>,
}

impl Request for InitProducerIdRequest<'_> {
    const KEY: ApiKey = ApiKey::InitProducerId;
    type Response = Result<Identity, ErrorCode>;

    fn versions(&self) -> RangeInclusive<i16> {
        0..=5
    }

    fn encode(&self, w: &mut Writer) {
        w.nullable_str(self.transactional_id);
        w.millis(self.transaction_timeout);
        w.since(3, |w| Identity::encode(self.current, w));
        w.no_tags();
    }

    fn decode(r: &mut Reader<'_>) -> Result<Self::Response, DecodeError> {
        r.throttle(0, 1)?;
        match (r.error()?, Identity::decode(r)?) {
            (Some(code), _) => Ok(Err(code)),
            (None, identity) => identity.map(Ok).ok_or(DecodeError::Invalid("no producer id")),
        }
    }
}

#[derive(Debug, Clone)]
pub struct AddPartitionsToTxnRequest<'a> {
    pub transactional_id: &'a str,
    pub identity: Identity,
    pub topics: Vec<Topic<i32>>,
}

impl Request for AddPartitionsToTxnRequest<'_> {
    const KEY: ApiKey = ApiKey::AddPartitionsToTxn;
    type Response = Vec<Topic<CommitOutcome>>;

    /// Later versions are for brokers.
    fn versions(&self) -> RangeInclusive<i16> {
        0..=3
    }

    fn encode(&self, w: &mut Writer) {
        w.str(self.transactional_id);
        Identity::encode(Some(self.identity), w);
        w.partition_lists(&self.topics);
        w.no_tags();
    }

    fn decode(r: &mut Reader<'_>) -> Result<Self::Response, DecodeError> {
        outcomes(r)
    }
}

#[derive(Debug, Clone)]
pub struct AddOffsetsToTxnRequest<'a> {
    pub transactional_id: &'a str,
    pub identity: Identity,
    pub group: &'a str,
}

impl Request for AddOffsetsToTxnRequest<'_> {
    const KEY: ApiKey = ApiKey::AddOffsetsToTxn;
    type Response = Option<ErrorCode>;

    fn versions(&self) -> RangeInclusive<i16> {
        0..=4
    }

    fn encode(&self, w: &mut Writer) {
        w.str(self.transactional_id);
        Identity::encode(Some(self.identity), w);
        w.str(self.group);
        w.no_tags();
    }

    fn decode(r: &mut Reader<'_>) -> Result<Self::Response, DecodeError> {
        r.throttle(0, 1)?;
        r.error()
    }
}

#[derive(Debug, Clone)]
pub struct TxnOffsetCommitRequest<'a> {
    pub transactional_id: &'a str,
    pub identity: Identity,
    pub group: &'a str,
    pub member: Option<Member<'a>>,
    pub topics: Vec<Topic<PartitionCommit<'a>>>,
    pub kip_890: bool,
}

impl Request for TxnOffsetCommitRequest<'_> {
    const KEY: ApiKey = ApiKey::TxnOffsetCommit;
    type Response = Vec<Topic<CommitOutcome>>;

    /// Before version 3 a group cannot refuse a member that it has dropped (KIP-447).
    fn versions(&self) -> RangeInclusive<i16> {
        match (self.kip_890, self.member) {
            (true, _) => 5..=5,
            (false, Some(_)) => 3..=4,
            (false, None) => 0..=4,
        }
    }

    fn encode(&self, w: &mut Writer) {
        w.str(self.transactional_id);
        w.str(self.group);
        Identity::encode(Some(self.identity), w);
        w.since(3, |w| {
            w.optional_i32(self.member.map(|member| member.generation));
            w.str(self.member.map_or("", |member| member.id));
            w.nullable_str(self.member.and_then(|member| member.instance_id));
        });
        w.topics(&self.topics, |w, commit| {
            w.i32(commit.partition);
            w.i64(commit.offset);
            w.since(2, |w| w.optional_i32(commit.leader_epoch));
            w.str(commit.metadata);
        });
        w.no_tags();
    }

    fn decode(r: &mut Reader<'_>) -> Result<Self::Response, DecodeError> {
        outcomes(r)
    }
}

#[derive(Debug, Clone)]
pub struct EndTxnRequest<'a> {
    pub transactional_id: &'a str,
    pub identity: Identity,
    pub commit: bool,
    pub kip_890: bool,
}

impl Request for EndTxnRequest<'_> {
    const KEY: ApiKey = ApiKey::EndTxn;
    /// Under KIP-890, the identity for the next transaction.
    type Response = Result<Option<Identity>, ErrorCode>;

    fn versions(&self) -> RangeInclusive<i16> {
        if self.kip_890 { 5..=5 } else { 0..=4 }
    }

    fn encode(&self, w: &mut Writer) {
        w.str(self.transactional_id);
        Identity::encode(Some(self.identity), w);
        w.bool(self.commit);
        w.no_tags();
    }

    fn decode(r: &mut Reader<'_>) -> Result<Self::Response, DecodeError> {
        r.throttle(0, 1)?;
        let (error, next) = (r.error()?, r.since(5, Identity::decode)?);
        Ok(error.map_or(Ok(next), Err))
    }
}
