//! Brokers, replicas, features and the quorum.

mod brokers;
mod faults;
mod replicas;
