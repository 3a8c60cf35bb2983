//! Broker addresses, and bootstrap lists as people paste them.

use std::fmt;
use std::net::Ipv6Addr;
use std::sync::Arc;

use gracchus_protocol::messages::Endpoint;

use crate::{Error, Result};

const DEFAULT_PORT: u16 = 9092;

/// A name and a port. The name is resolved anew for each connection.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Address {
    pub host: Arc<str>,
    pub port: u16,
}

impl Address {
    /// Where a broker says that it listens, if that is anywhere.
    pub(crate) fn of(endpoint: &Endpoint) -> Option<Self> {
        let host = endpoint.host.trim_start_matches('[').trim_end_matches(']');
        let port = u16::try_from(endpoint.port).ok()?;
        (!host.is_empty()).then(|| Self { host: host.into(), port })
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { host, port } = self;
        if host.contains(':') { write!(f, "[{host}]:{port}") } else { write!(f, "{host}:{port}") }
    }
}

#[derive(Debug, Clone, Default)]
pub(crate) struct Bootstrap {
    pub addresses: Vec<Address>,
    /// What the listener names before the addresses ask for.
    pub asks_for_tls: bool,
    pub asks_for_sasl: bool,
}

/// Takes commas, semicolons or white space between addresses, quotes or a list's brackets around
/// them, a listener name before each, and a missing port.
pub(crate) fn parse_bootstrap(list: &str) -> Result<Bootstrap> {
    if list.contains('@') {
        // The text stays out of the message, as it may hold a password.
        return Err(Error::config("the bootstrap list holds '@', as if with credentials")
            .with_advice("give only host:port"));
    }
    let is_separator = |c: char| c.is_whitespace() || ",;\"'\u{feff}".contains(c);
    let list = list.trim_matches(is_separator);
    let bracketed = list.strip_prefix('[').and_then(|rest| rest.strip_suffix(']'));
    let list = bracketed.filter(|_| split_ipv6(list).is_none()).unwrap_or(list);

    let mut bootstrap = Bootstrap::default();
    for entry in list.split(is_separator).filter(|entry| !entry.is_empty()) {
        let (scheme, address) = parse_entry(entry)?;
        bootstrap.asks_for_tls |= ["ssl", "tls", "https"].iter().any(|word| scheme.contains(word));
        bootstrap.asks_for_sasl |= scheme.contains("sasl");
        if !bootstrap.addresses.contains(&address) {
            bootstrap.addresses.push(address);
        }
    }
    if bootstrap.addresses.is_empty() {
        return Err(Error::config("the bootstrap list is empty")
            .with_advice("give one or more addresses, such as localhost:9092"));
    }
    Ok(bootstrap)
}

/// Gives the listener name, in lower case, and the address.
fn parse_entry(entry: &str) -> Result<(String, Address)> {
    let invalid = |reason: &str| {
        Error::config(format!("{entry:?} is not a broker address: {reason}"))
            .with_advice("write host:port, or [address]:port for IPv6")
    };
    let (scheme, rest) = entry.split_once("://").unwrap_or(("", entry));
    let rest = rest.trim_end_matches('/');
    let (host, port) = match split_ipv6(rest) {
        Some(parts) => parts,
        None => {
            let (host, port) = rest.split_at(rest.find(':').unwrap_or(rest.len()));
            if port.matches(':').count() > 1 {
                return Err(invalid("it has several colons"));
            }
            if !host.chars().all(|c| c.is_alphanumeric() || "._-".contains(c)) {
                return Err(invalid("that is not a host name"));
            }
            if host.chars().all(|c| c.is_ascii_digit()) {
                return Err(invalid("it has no host"));
            }
            (host, port)
        }
    };
    let port = match port {
        "" => Some(DEFAULT_PORT),
        port => port.strip_prefix(':').and_then(|port| port.parse().ok()).filter(|port| *port > 0),
    };
    let port = port.ok_or_else(|| invalid("its port is not a number from 1 to 65535"))?;
    Ok((scheme.to_ascii_lowercase(), Address { host: host.into(), port }))
}

/// Splits `[::1]:9092` into `::1` and `:9092`.
fn split_ipv6(text: &str) -> Option<(&str, &str)> {
    let (host, rest) = text.strip_prefix('[')?.split_once(']')?;
    let without_zone = host.split('%').next()?;
    without_zone.parse::<Ipv6Addr>().ok().map(|_| (host, rest))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parsed(list: &str) -> String {
        let addresses = parse_bootstrap(list).unwrap().addresses;
        addresses.iter().map(Address::to_string).collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn lists_parse_as_people_paste_them() {
        for list in [
            "a:1,b:9092",
            " a:1 , b:9092 ,\r\n",
            "\u{feff}a:1;b",
            "a:1\nb:9092\na:1",
            "PLAINTEXT://a:1,internal://b:9092/",
            "\"a:1,b:9092\"",
            "[\"a:1\", \"b:9092\"]",
            "['a:1','b']",
            "[a:1,\u{a0}b:9092]",
        ] {
            assert_eq!(parsed(list), "a:1 b:9092", "{list:?}");
        }
    }

    #[test]
    fn ipv6_addresses_keep_their_brackets_apart_from_a_lists() {
        assert_eq!(parsed("[::1]"), "[::1]:9092");
        assert_eq!(parsed("[::1]:1,[::2]"), "[::1]:1 [::2]:9092");
        assert_eq!(parsed("[\"[::1]:1\", \"a.example.:2\"]"), "[::1]:1 a.example.:2");
        assert_eq!(
            &*parse_bootstrap("[fe80::1%eth0]:1").unwrap().addresses[0].host,
            "fe80::1%eth0"
        );
    }

    #[test]
    fn bad_entries_name_the_cause() {
        for (list, cause) in [
            (" , ", "empty"),
            ("a:0", "port"),
            ("a:65536", "port"),
            ("a:", "port"),
            ("::1:9092", "several colons"),
            ("a 9092", "no host"),
            (":9092", "no host"),
            ("${BROKERS}", "not a host name"),
        ] {
            let message = parse_bootstrap(list).unwrap_err().to_string();
            assert!(message.contains(cause), "{list:?}: {message}");
        }
    }

    #[test]
    fn credentials_are_refused_without_being_shown() {
        let error = parse_bootstrap("kafka://alice:hunter2@a:9092").unwrap_err();
        assert!(!format!("{error:?}").contains("hunter2"));
    }
}
