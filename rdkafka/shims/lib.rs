//! `gracchus-rdkafka` under the name `rdkafka`, for dependencies that ask for that crate themselves.

pub use gracchus_rdkafka::*;
