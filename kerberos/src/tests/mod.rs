//! What a real KDC or broker would never send. `tests/logins` has the tests against those.

mod config;
mod files;
mod gssapi;
mod kdc;
mod mutations;

use crate::clock::{Clock, Time};
use crate::crypto::{Cipher, Key, Usage};
use crate::{Principal, Result, Ticket};

fn name(text: &str) -> Principal {
    Principal::parse(text).unwrap()
}

fn key(byte: u8) -> Key {
    Key::new(Cipher::Aes256Sha1.number(), &[byte; 32]).unwrap()
}

fn in_seconds(seconds: i64) -> Time {
    Time(Clock::default().now().0 + seconds)
}

fn ticket(server: &str) -> Ticket {
    Ticket {
        client: name("alice@A"),
        server: name(server),
        session_key: key(1),
        start: in_seconds(0),
        end: in_seconds(600),
        renew_until: None,
        clock: Clock::default(),
        encoded: crate::asn1::application(1, b""),
    }
}

#[track_caller]
fn assert_fails<T: std::fmt::Debug>(outcome: Result<T>, phrase: &str) {
    let message = outcome.unwrap_err().to_string();
    assert!(message.contains(phrase), "{message}");
}

#[test]
fn a_message_opens_only_whole_and_with_its_own_key_and_usage() {
    for cipher in Cipher::ALL {
        let (key, other) = (Key::random(cipher).unwrap(), Key::random(cipher).unwrap());
        for length in [1, 15, 16, 17, 32, 33] {
            let sealed = key.encrypt(Usage::Timestamp, &vec![7; length]).unwrap();
            assert_eq!(key.decrypt(Usage::Timestamp, &sealed), Some(vec![7; length]));
            assert_eq!(key.decrypt(Usage::TicketReply, &sealed), None);
            assert_eq!(other.decrypt(Usage::Timestamp, &sealed), None);
            for at in 0..sealed.len() {
                let mut damaged = sealed.clone();
                damaged[at] ^= 1;
                assert_eq!(key.decrypt(Usage::Timestamp, &damaged), None);
                assert_eq!(key.decrypt(Usage::Timestamp, &sealed[..at]), None);
            }
        }
    }
}

#[test]
fn debug_shows_no_key() {
    let ticket = Ticket { session_key: key(201), ..ticket("kafka/b@A") };
    let text = format!("{ticket:?} {:?}", ticket.session_key);
    assert_eq!(text, "Ticket(alice@A for kafka/b@A) Key { cipher: Aes256Sha1, .. }");
}

#[test]
fn principals_are_split_where_no_backslash_forbids_it() {
    for (text, parts, realm) in [
        (" alice ", &["alice"][..], ""),
        ("kafka/b.example@EXAMPLE", &["kafka", "b.example"], "EXAMPLE"),
        (r"alice\@mail.example@A/B", &["alice@mail.example"], "A/B"),
    ] {
        assert_eq!(
            (name(text).parts, &*name(text).realm),
            (parts.iter().map(|it| it.to_string()).collect(), realm)
        );
    }
    for text in ["", "@A", "alice@", "a//b", "a@B@C", "a\\", "a\nb", &"a".repeat(2000)] {
        assert_fails(Principal::parse(text), "not of the form");
    }
}
