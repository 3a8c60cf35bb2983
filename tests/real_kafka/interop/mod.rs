//! Groups on real Kafka, in which our members work beside Java's and librdkafka's. Every member
//! reports what it does, and one checker judges them all.

mod checker;
mod churn;
mod coordinator;
mod events;
mod feed;
mod group;
mod members;
mod mixed;
mod protocol;
