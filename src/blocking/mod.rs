//! The client for programs without tokio.
