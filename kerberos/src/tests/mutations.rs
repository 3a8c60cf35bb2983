//! No damage to a file or a message makes its reader panic.

use super::*;
use crate::{Cache, Config, Keytab, read_as_every_message};

fn mutants(sample: &[u8], count: usize) -> impl Iterator<Item = Vec<u8>> {
    let mut random = fastrand::Rng::with_seed(sample.len() as u64);
    (0..count).map(move |_| {
        let mut bytes = sample.to_vec();
        for _ in 0..random.u8(1..4) {
            let at = random.usize(..bytes.len());
            match random.u8(..8) {
                0 => bytes.truncate(at + 1),
                1 => bytes.insert(at, random.u8(..)),
                2 => bytes[at] = *random.choice(b"\x00\x7f\x80\xff{}=[\n").unwrap(),
                3 => bytes[at] = random.u8(..),
                _ => bytes[at] ^= 1 << random.u8(..8),
            }
        }
        bytes
    })
}

/// Both outcomes must occur, or else the damage never gets far into the reader.
fn assert_some_pass(sample: &[u8], count: usize, passes: impl Fn(&[u8]) -> bool) {
    assert!(passes(sample));
    let passed = mutants(sample, count).filter(|bytes| passes(bytes)).count();
    assert!((1..count).contains(&passed), "{passed} of {count}");
}

#[test]
fn damaged_files() {
    let empty = Config::parse("").unwrap();
    assert_some_pass(&files::keytab(&[("a/b@A", 1), ("a/b@A", 2)]), 3000, |bytes| {
        Keytab::parse(bytes).and_then(|it| it.keys_of(&name("a/b"), &empty)).is_ok()
    });
    assert_some_pass(&files::cache(&[("a/b@A", 18, 60), ("krbtgt/A@A", 18, 600)]), 3000, |bytes| {
        Cache::parse(bytes).and_then(|it| it.ticket(None, None)).is_ok()
    });
    assert_some_pass(config::SAMPLE.as_bytes(), 2000, |bytes| {
        Config::parse(&String::from_utf8_lossy(bytes)).is_ok_and(|config| {
            let _ = (config.realms_of("a.b.example", "A"), config.ticket_lifetime());
            config.kdcs("A.EXAMPLE").and(config.ciphers("default_tgs_enctypes")).is_ok()
        })
    });
}

#[test]
fn damaged_messages() {
    let (draft, proof) = (kdc::Draft::new(name("kafka/b@A"), 1), gssapi::start(18).1);
    let hints = kdc::hints(&[(2, vec![]), (133, vec![1])]);
    let answers = [draft.reply(Usage::TicketReply), kdc::refusal(25, "text", &hints)];
    let others = [draft.grant(), gssapi::reply(&key(1), &proof), proof, hints, gssapi::offer(1)];
    for sample in answers.iter().chain(&others) {
        mutants(sample, 2000).for_each(|bytes| read_as_every_message(&bytes));
    }
    for bytes in answers.iter().flat_map(|sample| mutants(sample, 150)) {
        assert!(kdc::ask(&kdc::Parrot(bytes)).iter().all(Result::is_err));
    }
}

#[test]
fn no_damaged_offer_passes() {
    let offer = gssapi::offer(1);
    // A rotation by a multiple of the length changes nothing, and is not signed.
    let differs =
        |it: &Vec<u8>| it.len() != offer.len() || it[..6] != offer[..6] || it[8..] != offer[8..];
    for bytes in mutants(&offer, 200).filter(differs) {
        assert!(gssapi::established().choose_no_layer(&bytes).is_err(), "{bytes:?}");
    }
}
