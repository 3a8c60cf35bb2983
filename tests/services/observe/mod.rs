//! Metrics and hooks.
