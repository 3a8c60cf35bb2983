//! One connection to one broker: dialling, version negotiation, framing and deadlines.

mod address;
mod connection;
mod connector;
mod handshake;
mod link;
mod pipeline;
mod pool;

use std::sync::Arc;
use std::time::Duration;

pub(crate) use address::{Address, parse_bootstrap};
pub(crate) use connection::Answer;
pub(crate) use connector::{Connector, TcpConnector};
pub(crate) use link::{Link, Pipe};
use pool::BufferPool;

/// What every connection of a client is made with.
#[derive(Clone)]
pub(crate) struct Dialer {
    pub connector: Arc<dyn Connector>,
    pub client_id: String,
    pub connect_timeout: Duration,
    pub request_timeout: Duration,
    pub max_response_bytes: usize,
    pool: Arc<BufferPool>,
}

impl Default for Dialer {
    fn default() -> Self {
        Self {
            connector: Arc::new(TcpConnector),
            client_id: "gracchus".to_owned(),
            connect_timeout: Duration::from_secs(10),
            request_timeout: Duration::from_secs(30),
            max_response_bytes: 128 << 20,
            pool: Arc::default(),
        }
    }
}
