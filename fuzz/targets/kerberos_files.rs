//! A keytab, a ticket cache or a `krb5.conf`, and the first request that is made from it.
#![no_main]

use std::pin::pin;
use std::task::{Context, Waker};

use gracchus_kerberos::{Address, Cache, Client, Config, Keytab, Network, Principal, Result};

const CONFIG: &str = "[realms]\nA = {\nkdc = a\n}";

struct Mute;

impl Network for Mute {
    async fn ask(&self, _: &[Address], _: &[u8]) -> Result<Vec<u8>> {
        Ok(Vec::new())
    }
}

fn assert_fails<T>(work: impl Future<Output = Result<T>>) {
    let outcome = pin!(work).poll(&mut Context::from_waker(Waker::noop()));
    assert!(matches!(outcome, std::task::Poll::Ready(Err(_))));
}

fn log_in(keytab: &[u8], config: &Config) {
    let name = Principal::parse("a").unwrap();
    if let Ok(keys) = Keytab::parse(keytab).and_then(|it| it.keys_of(&name, config)) {
        assert_fails(Client::new(config, &Mute).log_in(&keys));
    }
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let config = Config::parse(CONFIG).unwrap();
    log_in(input, &config);
    if let Ok(ticket) = Cache::parse(input).and_then(|it| it.ticket(None, None)) {
        let _ = (ticket.is_half_spent(), gracchus_kerberos::Initiator::start(&ticket));
        assert_fails(Client::new(&config, &Mute).ticket_to("kafka", "b.a", &ticket));
    }
    let text = String::from_utf8_lossy(input);
    let _ = Principal::parse(&text);
    if let Ok(config) = Config::parse(&text) {
        let _ = Cache::default_name(&config);
        // One key of AES-128 for a@A.
        let entry = b"\x05\x02\0\0\0\x25\0\x01\0\x01A\0\x01a\0\0\0\x01\0\0\0\0\x01\0\x11\0\x10";
        log_in(&[&entry[..], &[0; 16]].concat(), &config);
    }
});
