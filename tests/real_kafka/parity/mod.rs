//! Our consumer beside Kafka's own, on the same data.

mod groups;
mod records;
mod sequences;
mod starts;
