//! Pushing metrics to the brokers (KIP-714).
