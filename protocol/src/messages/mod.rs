//! Requests and their responses. Responses hold only the fields that the client uses, and the
//! wire's sentinel numbers become `Option`s here.

pub mod admin;
pub mod api_versions;
pub mod classic_group;
pub mod consumer_group_heartbeat;
pub mod fetch;
pub mod find_coordinator;
pub mod list_offsets;
pub mod metadata;
pub mod offset_commit;
pub mod offset_fetch;
pub mod offset_for_leader_epoch;
pub mod produce;
pub mod sasl;
pub mod transactions;

use kafka_protocol::protocol::StrBytes;

use crate::{DecodeError, Reader};

/// The replica id by which a broker knows a request to come from a client.
const CLIENT_REPLICA_ID: i32 = -1;

/// Who a request to a group is from.
#[derive(Debug, Clone, Copy)]
pub struct Member<'a> {
    pub id: &'a str,
    pub instance_id: Option<&'a str>,
    /// The classic generation, or the member epoch of KIP-848.
    pub generation: i32,
}

/// A broker and where it listens.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Endpoint {
    pub id: i32,
    pub host: String,
    pub port: i32,
}

impl Endpoint {
    fn decode(r: &mut Reader<'_>) -> Result<Self, DecodeError> {
        Ok(Self { id: r.i32()?, host: r.str()?.to_owned(), port: r.i32()? })
    }

    fn decode_with_rack(r: &mut Reader<'_>) -> Result<Self, DecodeError> {
        let endpoint = Self::decode(r)?;
        r.nullable_str()?;
        Ok(endpoint)
    }
}

fn text(value: &str) -> StrBytes {
    StrBytes::from_string(value.to_owned())
}
