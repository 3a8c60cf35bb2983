//! The kinds of value in `krb5.conf`.

use super::Address;
use super::profile::words;
use crate::crypto::Cipher::{self, Aes128Sha1, Aes128Sha256, Aes256Sha1, Aes256Sha384};

const KDC_PORT: u16 = 88;

/// There is none for a KDC behind HTTPS or a Unix socket.
pub(super) fn address(entry: &str) -> Option<Address> {
    // Heimdal names the transport.
    let entry = entry.strip_prefix("tcp/").unwrap_or(entry);
    let (host, port) = match entry.strip_prefix('[') {
        Some(rest) => rest.split_once(']')?,
        None => entry.split_at(entry.find(':').unwrap_or(entry.len())),
    };
    let port = if port.is_empty() { KDC_PORT } else { port.strip_prefix(':')?.parse().ok()? };
    (!host.is_empty() && !host.contains('/')).then(|| Address { host: host.to_owned(), port })
}

/// A list of names and families, where a minus takes away. Those that are not AES add nothing.
pub(super) fn ciphers(list: &str) -> Vec<Cipher> {
    let mut ciphers = Vec::new();
    for word in words(list) {
        let named: &[Cipher] = match &*word.trim_start_matches(['+', '-']).to_ascii_lowercase() {
            "default" | "aes" => &Cipher::ALL,
            "aes-sha1" => &[Aes256Sha1, Aes128Sha1],
            "aes-sha2" => &[Aes256Sha384, Aes128Sha256],
            "aes128-cts-hmac-sha1-96" | "aes128-cts" | "aes128-sha1" | "17" => &[Aes128Sha1],
            "aes256-cts-hmac-sha1-96" | "aes256-cts" | "aes256-sha1" | "18" => &[Aes256Sha1],
            "aes128-cts-hmac-sha256-128" | "aes128-sha2" | "19" => &[Aes128Sha256],
            "aes256-cts-hmac-sha384-192" | "aes256-sha2" | "20" => &[Aes256Sha384],
            _ => &[],
        };
        for cipher in named {
            if word.starts_with('-') {
                ciphers.retain(|it| it != cipher);
            } else if !ciphers.contains(cipher) {
                ciphers.push(*cipher);
            }
        }
    }
    ciphers
}

/// A time such as `36000`, `10:00`, `1-10:00:00`, `1d 2h 30m` or, as Heimdal has it, `10 hours`.
pub(super) fn seconds(value: &str) -> Option<i64> {
    let text = String::from_iter(words(value)).to_ascii_lowercase();
    let times = |count: &str, unit: i64| Some(i64::from(count.parse::<u32>().ok()?) * unit);
    if text.contains(':') {
        let (days, time) = text.split_once('-').unwrap_or(("0", &text));
        let parts = [days].into_iter().chain(time.splitn(3, ':'));
        return parts.zip([86_400, 3600, 60, 1]).map(|(it, unit)| times(it, unit)).sum();
    }
    let (mut rest, mut total) = (text.as_str(), 0_i64);
    loop {
        let (count, after) = rest.split_at(rest.find(char::is_alphabetic).unwrap_or(rest.len()));
        rest = after.trim_start_matches(char::is_alphabetic);
        let unit = match &after[..after.len() - rest.len()] {
            "d" | "day" | "days" => 86_400,
            "h" | "hr" | "hrs" | "hour" | "hours" => 3600,
            "m" | "min" | "mins" | "minute" | "minutes" => 60,
            "" | "s" | "sec" | "secs" | "second" | "seconds" => 1,
            _ => return None,
        };
        total = (total + times(count, unit)?).min(i32::MAX.into());
        if rest.is_empty() {
            return Some(total);
        }
    }
}
