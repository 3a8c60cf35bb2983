#![doc = include_str!("../README.md")]
#![warn(missing_docs)]
// With no format, it is only a client of the registry, and what the formats share goes unused.
#![cfg_attr(
    not(all(feature = "avro", feature = "protobuf", feature = "json-schema")),
    allow(dead_code, unused_variables)
)]

#[cfg(feature = "avro")]
mod avro;
mod client;
mod dynamic;
mod error;
mod framing;
#[cfg(feature = "json-schema")]
mod json_schema;
mod limits;
#[cfg(feature = "protobuf")]
mod protobuf;
mod reader;
mod schema;
#[cfg(any(feature = "avro", feature = "protobuf"))]
mod varint;
mod writer;

pub use client::{Registered, Registry, RegistryBuilder};
pub use error::{Error, ErrorKind, Result};
pub use framing::{Framing, SchemaId};
pub use reader::{KeyAndValue, Reader};
pub use schema::{Format, Schema};
pub use writer::{SchemaChoice, SubjectStrategy, Writer};
