//! Pushing metrics to the brokers.
