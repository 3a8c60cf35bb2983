//! The keys that say how brokers are reached, and how connections are kept.

use std::time::Duration;

use super::Settings;
use super::values::{Reason, choice, within};
use crate::{ClientBuilder, Result};

const PROXY: &str = "proxy.url";
const MAX_IDLE: &str = "connections.max.idle.ms";
const KEEPALIVE: &str = "socket.keepalive.enable";
const SEND_BUFFER: [&str; 2] = ["send.buffer.bytes", "socket.send.buffer.bytes"];
const RECEIVE_BUFFER: [&str; 2] = ["receive.buffer.bytes", "socket.receive.buffer.bytes"];

impl Settings {
    pub(super) fn configure_transport(&self, mut builder: ClientBuilder) -> ClientBuilder {
        if let Some(limit) = self.valid(MAX_IDLE, max_idle) {
            builder = builder.max_idle(limit);
        }
        if self.valid(KEEPALIVE, choice) == Some(false) {
            builder = builder.tcp_keepalive(None);
        }
        if let Some(bytes) = self.buffer_bytes(SEND_BUFFER) {
            builder = builder.send_buffer_bytes(bytes);
        }
        if let Some(bytes) = self.buffer_bytes(RECEIVE_BUFFER) {
            builder = builder.receive_buffer_bytes(bytes);
        }
        #[cfg(feature = "proxy")]
        let builder = self.given(PROXY).into_iter().fold(builder, ClientBuilder::proxy);
        builder
    }

    #[cfg(feature = "proxy")]
    pub(super) fn check_transport(&self) -> Result<()> {
        self.parsed(PROXY, |url| Ok(crate::transport::Proxy::parse(url)?)).map(drop)
    }

    #[cfg(not(feature = "proxy"))]
    pub(super) fn check_transport(&self) -> Result<()> {
        let Some(_) = self.given(PROXY) else { return Ok(()) };
        let message = format!("{} asks for a proxy, which this build lacks", self.label(PROXY));
        Err(crate::Error::config(message).with_advice("enable the feature \"proxy\""))
    }

    pub(super) fn doubts_about_transport(&self) -> impl Iterator<Item = String> {
        let buffers = SEND_BUFFER.into_iter().chain(RECEIVE_BUFFER);
        (buffers.filter_map(|key| self.doubt_about_value(key, buffer_size)))
            .chain(self.doubt_about_value(MAX_IDLE, max_idle))
            .chain(self.doubt_about_value(KEEPALIVE, choice::<bool>))
    }

    /// The size under the first of the keys that gives one.
    fn buffer_bytes(&self, keys: [&str; 2]) -> Option<usize> {
        keys.into_iter().find_map(|key| self.valid(key, buffer_size)?)
    }
}

/// The system's own tuning is -1 in Java, and 0 in librdkafka.
fn buffer_size(value: &str) -> Result<Option<usize>, Reason> {
    within(value, -1..=i32::MAX).map(|bytes| (bytes > 0).then_some(bytes as usize))
}

/// "Never" is a negative number in Java, and 0 in librdkafka.
fn max_idle(value: &str) -> Result<Option<Duration>, Reason> {
    let millis: i64 =
        value.trim().parse().map_err(|_| "expected a whole number of milliseconds")?;
    Ok((millis > 0).then(|| Duration::from_millis(millis as u64)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_dialects_size_the_buffers_or_leave_them_to_the_system() {
        for (text, expected) in [
            ("", (None, None)),
            ("send.buffer.bytes=1\nreceive.buffer.bytes=2", (Some(1), Some(2))),
            ("socket.send.buffer.bytes=3\nsocket.receive.buffer.bytes=4", (Some(3), Some(4))),
            ("send.buffer.bytes=-1\nsocket.receive.buffer.bytes=0", (None, None)),
            ("socket.send.buffer.bytes=3\nsend.buffer.bytes=5", (Some(5), None)),
        ] {
            let settings = Settings::from_properties(text).unwrap();
            let sizes = (settings.buffer_bytes(SEND_BUFFER), settings.buffer_bytes(RECEIVE_BUFFER));
            assert_eq!(sizes, expected, "{text}");
        }
    }
}
