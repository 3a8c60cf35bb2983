//! One handler for each API.
//!
//! A handler holds its response back by awaiting, as that of Fetch does. It is dropped if its
//! client hangs up meanwhile.

mod admin;
pub(crate) mod api_versions;
mod classic_group;
mod consumer_group_heartbeat;
mod dispatch;
mod fetch;
mod find_coordinator;
mod init_producer_id;
mod list_offsets;
mod metadata;
mod offset_commit;
mod offset_fetch;
mod offset_for_leader_epoch;
mod produce;
mod share;
mod telemetry;
mod transactions;
mod txn_offset_commit;

pub(crate) use dispatch::{Reply, decoder};
use kafka_protocol::messages::{BrokerId, TopicName};
use kafka_protocol::protocol::StrBytes;

use crate::codes;
use crate::fault::Reaction;
use crate::net::NewerFields;
use crate::request::Subject;
use crate::shared::Shared;
use crate::state::Refusal;

pub(crate) trait Handler:
    kafka_protocol::protocol::Request<Response: Send> + Send + 'static
{
    /// What the request is about, for the log and for fault rules.
    fn subject(&self, _call: &Call<'_>) -> Subject {
        Subject::default()
    }

    fn handle(self, call: &Call<'_>) -> impl Future<Output = Self::Response> + Send;

    fn wants_response(&self) -> bool {
        true
    }

    /// A client that wants no response learns of a failure by losing its connection.
    fn has_failed(_response: &Self::Response) -> bool {
        false
    }
}

/// The circumstances of one request. Its `check` methods fail with the error that a rule injects.
pub(crate) struct Call<'a> {
    pub shared: &'a Shared,
    pub broker: i32,
    pub connection: u64,
    pub version: i16,
    pub client_id: &'a str,
    pub newer_fields: NewerFields,
    pub fault: Reaction,
}

impl Call<'_> {
    /// For responses that have only one place for an error.
    fn check(&self) -> Result<(), i16> {
        self.fault.error.map_or(Ok(()), Err)
    }

    fn check_top_level(&self) -> Result<(), i16> {
        if self.fault.error_is_top_level { self.check() } else { Ok(()) }
    }

    /// For an answer about a group, whose parts fail only if the rule names topics or partitions.
    fn check_group(&self) -> Result<(), i16> {
        if self.fault.scope.is_everything() { self.check() } else { self.check_top_level() }
    }

    fn check_topic(&self, topic: &str) -> Result<(), i16> {
        if self.fault.scope.covers(topic, None) { self.check() } else { self.check_top_level() }
    }

    fn check_partition(&self, topic: &str, partition: i32) -> Result<(), i16> {
        let covered = self.fault.scope.covers(topic, Some(partition));
        if covered { self.check() } else { self.check_top_level() }
    }

    fn throttle_ms(&self) -> i32 {
        self.fault.throttle.as_millis().try_into().unwrap_or(i32::MAX)
    }
}

fn code_of<T>(result: &Result<T, i16>) -> i16 {
    result.as_ref().err().copied().unwrap_or(codes::NONE)
}

fn text(text: &str) -> StrBytes {
    StrBytes::from_string(text.to_owned())
}

fn topic_name(name: &str) -> TopicName {
    TopicName(text(name))
}

/// The error code and the message that a response gives for a result.
fn outcome<T>(result: &Result<T, Refusal>) -> (i16, Option<StrBytes>) {
    match result {
        Ok(_) => (codes::NONE, None),
        Err(Refusal { code, reason }) => (*code, (!reason.is_empty()).then(|| text(reason))),
    }
}

fn broker_ids(ids: impl IntoIterator<Item = i32>) -> Vec<BrokerId> {
    ids.into_iter().map(BrokerId).collect()
}
