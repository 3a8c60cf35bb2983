//! The keys that say how brokers are reached, and how connections are kept.

use std::time::Duration;

use super::Settings;
use super::values::{Reason, choice};
use crate::{ClientBuilder, Result};

const PROXY: &str = "proxy.url";

impl Settings {
    pub(super) fn configure_transport(&self, mut builder: ClientBuilder) -> ClientBuilder {
        if let Some(limit) = self.parsed_or_warned_of("connections.max.idle.ms", max_idle) {
            builder = builder.max_idle(limit);
        }
        if self.parsed_or_warned_of("socket.keepalive.enable", choice) == Some(false) {
            builder = builder.tcp_keepalive(None);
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

    /// Released versions took any value for these keys, and such files must go on working.
    fn parsed_or_warned_of<T>(
        &self,
        name: &str,
        parse: fn(&str) -> Result<T, Reason>,
    ) -> Option<T> {
        let outcome = self.parsed(name, parse);
        outcome.inspect_err(|error| tracing::warn!("{error}; its default is used")).ok()?
    }
}

/// "Never" is a negative number in Java, and 0 in librdkafka.
fn max_idle(value: &str) -> Result<Option<Duration>, Reason> {
    let millis: i64 =
        value.trim().parse().map_err(|_| "expected a whole number of milliseconds")?;
    Ok((millis > 0).then(|| Duration::from_millis(millis as u64)))
}
