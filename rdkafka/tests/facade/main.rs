//! What a program sees of the API. `judges/real` builds all these modules but `ours` against the
//! real rdkafka, so what they expect is known to be that crate's behaviour too.

extern crate gracchus_rdkafka as rdkafka;

mod admin;
mod client;
mod consumer;
mod ours;
mod producer;
mod support;
mod values;
