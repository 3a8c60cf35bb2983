//! The bootstrap list as librdkafka reads it, where a bad entry never stops a client being created.

use std::future::ready;
use std::io;
use std::net::Ipv6Addr;

use gracchus::ClientBuilder;
use tokio::net::{TcpSocket, TcpStream, lookup_host};

use super::Notices;
use crate::config::{NativeClientConfig, RDKafkaLogLevel};
use crate::error::RDKafkaErrorCode;

/// The native client needs an address. This one is never looked up, and shows only in errors.
const NOWHERE: &str = "bootstrap.servers:9092";

pub(super) struct Bootstrap(Vec<String>);

impl Bootstrap {
    /// Reads `replacement` if there is one, or else the key. It posts what is wrong with an entry.
    pub fn parse(
        replacement: Option<&str>,
        config: &NativeClientConfig,
        notices: &Notices,
    ) -> Self {
        let Some(list) = replacement.or(config.text("bootstrap.servers")) else {
            return Self(Vec::new());
        };
        let protocol = config.text("security.protocol").unwrap_or_default();
        let mut addresses = Vec::new();
        let entries = list.split(',').map(|entry| entry.trim_start_matches(' '));
        // An entry is named by its place, since a malformed one may hold a password.
        for (place, entry) in (1..).zip(entries.filter(|entry| !entry.is_empty())) {
            let entry = match entry.split_once("://") {
                Some((scheme, rest)) if scheme.eq_ignore_ascii_case(protocol) => {
                    rest.split_once('/').map_or(rest, |(address, _)| address)
                }
                Some(_) => {
                    let message = format!(
                        "entry {place} of bootstrap.servers names another protocol than {protocol}, \
                         which security.protocol has, so it and those after it are passed over"
                    );
                    notices.log(RDKafkaLogLevel::Warning, "BROKER", message);
                    break;
                }
                None => entry,
            };
            match address(entry) {
                Ok(address) => addresses.push(address),
                Err((code, fault)) => {
                    let reason = format!("entry {place} of bootstrap.servers {fault}");
                    notices.log(RDKafkaLogLevel::Error, "FAIL", reason.clone());
                    notices.error(code, reason);
                }
            }
        }
        if addresses.is_empty() {
            let reason = "bootstrap.servers has no address that can be used".to_owned();
            notices.error(RDKafkaErrorCode::AllBrokersDown, reason);
        }
        Self(addresses)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn list(&self) -> String {
        if self.is_empty() { NOWHERE.to_owned() } else { self.0.join(",") }
    }

    /// Replaces the native client's way of opening streams, where it does not serve.
    pub fn route(&self, builder: ClientBuilder, config: &NativeClientConfig) -> ClientBuilder {
        if self.is_empty() {
            let unset = || io::Error::other("it names no broker");
            return builder.connector(move |_, _| ready(Err::<TcpStream, _>(unset())));
        }
        let keeps_alive = config.flag("socket.keepalive.enable");
        let is_ipv4 = match config.text("broker.address.family") {
            Some("v4") => true,
            Some("v6") => false,
            _ => return builder,
        };
        builder.connector(move |host, port| connect_in_family(host, port, is_ipv4, keeps_alive))
    }
}

fn address(entry: &str) -> Result<String, (RDKafkaErrorCode, &'static str)> {
    let (host, port) = match entry.rsplit_once(':') {
        Some((host, port)) if host.ends_with(']') || !host.contains(':') => {
            (host, port.trim_start())
        }
        _ => (entry, "9092"),
    };
    let host = if host.is_empty() { "localhost" } else { host };
    let bare = host.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')).unwrap_or(host);
    let (ip, zone) = bare.split_once('%').unwrap_or((bare, ""));
    let is_plain = |text: &str| text.chars().all(|c| c.is_alphanumeric() || "._-".contains(c));
    let host = if ip.parse::<Ipv6Addr>().is_ok() && is_plain(zone) {
        format!("[{bare}]")
    } else if is_plain(host) && !host.chars().all(|c| c.is_ascii_digit()) {
        host.to_owned()
    } else {
        return Err((RDKafkaErrorCode::Resolve, "has no host that could be resolved"));
    };
    let digits = port.split(|c: char| !c.is_ascii_digit()).next().unwrap_or_default();
    match digits.parse::<u16>() {
        Ok(port @ 1..) => Ok(format!("{host}:{port}")),
        _ => Err((RDKafkaErrorCode::BrokerTransportFailure, "has no port from 1 to 65535")),
    }
}

async fn connect_in_family(
    host: String,
    port: u16,
    is_ipv4: bool,
    keeps_alive: bool,
) -> io::Result<TcpStream> {
    let unresolved = |cause: String| io::Error::new(io::ErrorKind::NotFound, cause);
    let addresses = lookup_host((host, port)).await.map_err(|it| unresolved(it.to_string()))?;
    let mut outcome = Err(unresolved("it has no address in broker.address.family".to_owned()));
    for address in addresses.filter(|address| address.is_ipv4() == is_ipv4) {
        let socket = if is_ipv4 { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
        socket.set_nodelay(true)?;
        socket.set_keepalive(keeps_alive)?;
        outcome = socket.connect(address).await;
        if outcome.is_ok() {
            break;
        }
    }
    outcome
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn whatever_is_taken_for_an_address_is_one_to_the_native_client() {
        let pieces =
            ["localhost", "::1", "1", "0", ":", "[", "]", "%", ".", " ", "é", "/", "=", "٣"];
        let mut rng = fastrand::Rng::with_seed(1);
        let mut entry =
            || String::from_iter((0..rng.usize(..7)).filter_map(|_| rng.choice(pieces)));
        let addresses = Vec::from_iter((0..20_000).filter_map(|_| address(&entry()).ok()));
        assert!(addresses.len() > 1000);
        for address in std::collections::BTreeSet::from_iter(addresses) {
            // This opens no connection.
            let outcome = gracchus::Client::builder(&address).connect_lazily().await;
            assert!(outcome.is_ok(), "{address}: {outcome:?}");
        }
    }

    #[test]
    fn an_entry_gets_librdkafkas_host_and_port_or_its_error() {
        use RDKafkaErrorCode::{BrokerTransportFailure, Resolve};
        for (entry, expected) in [
            ("localhost", Ok("localhost:9092")),
            (":1", Ok("localhost:1")),
            ("127.0.0.1:1 \r\n", Ok("127.0.0.1:1")),
            ("::1", Ok("[::1]:9092")),
            ("[::1]", Ok("[::1]:9092")),
            ("[::1%lo]:1", Ok("[::1%lo]:1")),
            ("localhost:1;localhost:2", Err(Resolve)),
            ("${BROKERS}", Err(Resolve)),
            ("alice@localhost", Err(Resolve)),
            ("9092", Err(Resolve)),
            ("localhost:", Err(BrokerTransportFailure)),
            ("localhost:0", Err(BrokerTransportFailure)),
        ] {
            assert_eq!(address(entry).as_deref().map_err(|(code, _)| *code), expected, "{entry}");
        }
    }
}
