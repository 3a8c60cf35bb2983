//! Real Kafka, with something broken: nodes, the network or the bytes.

mod admin;
mod corruption;
mod network;
mod nodes;
