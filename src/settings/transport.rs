//! The keys that say how brokers are reached, and how connections are kept.

use std::time::Duration;

use super::Settings;
use super::values::{Reason, choice, millis};
use crate::{ClientBuilder, Result};

const MAX_IDLE: &str = "connections.max.idle.ms";
const KEEPALIVE: &str = "socket.keepalive.enable";
const PROXY: &str = "proxy.url";

impl Settings {
    pub(super) fn configure_transport(&self, builder: ClientBuilder) -> ClientBuilder {
        builder
    }

    pub(super) fn check_transport(&self) -> Result<()> {
        Ok(())
    }
}
