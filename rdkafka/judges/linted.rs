//! Files that only a judge builds. As modules of an example, they are formatted and linted with the
//! workspace at almost no cost.

#![allow(dead_code, unused_imports)]

extern crate gracchus_rdkafka as rdkafka;

#[path = "upstream/containers.rs"]
mod containers;
#[path = "dependents/job.rs"]
mod job;
#[allow(unsafe_code)]
#[path = "upstream/rdkafka_sys.rs"]
mod rdkafka_sys;
#[path = "../shims/lib.rs"]
mod shim;
