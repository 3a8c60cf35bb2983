//! The crate as a user meets it: against the embedded registry, scripted servers and real judges.

mod avro_bounds;
mod avro_json;
mod avro_resolution;
mod fetching;
mod json_schema;
mod judges;
mod logins;
mod outages;
mod protobuf;
mod settings;
mod support;
mod writing;
