//! The client without tokio.
