use super::*;
use crate::{Cache, Config, Keytab};

fn short(bytes: &[u8]) -> Vec<u8> {
    [&(bytes.len() as u16).to_be_bytes(), bytes].concat()
}

fn long(bytes: &[u8]) -> Vec<u8> {
    [&(bytes.len() as u32).to_be_bytes(), bytes].concat()
}

fn texts(principal: &Principal, counted: fn(&[u8]) -> Vec<u8>) -> Vec<u8> {
    let texts = [&principal.realm].into_iter().chain(&principal.parts);
    texts.flat_map(|text| counted(text.as_bytes())).collect()
}

/// Each key is filled with its version, which is written in its short form alone.
pub(super) fn keytab(entries: &[(&str, u8)]) -> Vec<u8> {
    let entries = entries.iter().flat_map(|&(principal, version)| {
        let principal = name(principal);
        let count = [0, principal.parts.len() as u8];
        let key = short(&[version; 32]);
        long(&[&count[..], &texts(&principal, short), &[0; 8], &[version, 0, 18], &key].concat())
    });
    [5, 2].into_iter().chain(entries).collect()
}

/// A cache of alice's, with the server, the cipher and the seconds left of each ticket.
pub(super) fn cache(entries: &[(&str, u8, i64)]) -> Vec<u8> {
    let principal = |text| {
        [vec![0, 0, 0, 1, 0, 0, 0, name(text).parts.len() as u8], texts(&name(text), long)].concat()
    };
    let entries = entries.iter().flat_map(|&(server, cipher, left)| {
        let times = [0, 0, in_seconds(left).0 as u32, 0].map(u32::to_be_bytes).concat();
        let (key, names) = (long(&[1; 32]), [principal("alice@A"), principal(server)].concat());
        [names, vec![0, cipher], key, times, vec![0; 13], long(b"ticket"), long(b"")].concat()
    });
    [vec![5, 4, 0, 0], principal("alice@A"), entries.collect()].concat()
}

#[test]
fn a_name_in_another_case_finds_its_key_unless_the_exact_one_is_there() {
    let keytab = keytab(&[("ALICE@A", 9), ("alice@A", 3), ("alice@A", 2), ("Bob@A", 5)]);
    let (keytab, config) = (Keytab::parse(&keytab).unwrap(), Config::parse("").unwrap());
    for (wanted, sent, version) in [("alice@A", "alice@A", 3), ("bob", "bob@A", 5)] {
        let keys = keytab.keys_of(&name(wanted), &config).unwrap();
        assert_eq!((keys.principal, keys.keys.len()), (name(sent), 1));
        assert_eq!(keys.keys[0].expose(), [version; 32]);
    }
    assert_fails(keytab.keys_of(&name("alice@B"), &config), "ALICE@A, Bob@A, alice@A");
}

#[test]
fn the_longest_lasting_ticket_is_taken_even_while_another_is_being_added() {
    let entries = [("krbtgt/A@A", 18, -5), ("krbtgt/B@A", 18, 900), ("krbtgt/A@A", 18, 60)];
    let bytes = [cache(&entries), vec![0, 0, 0]].concat();
    let cache = Cache::parse(&bytes).unwrap();
    let left = |held| cache.ticket(None, held).unwrap().time_left().as_secs();
    assert!((30..=60).contains(&left(None)));

    let renewed = ticket("krbtgt/A@A");
    let of_another = Ticket { client: name("bob@A"), ..renewed.clone() };
    assert!(left(Some(&renewed)) > 60 && left(Some(&of_another)) <= 60);
}

#[test]
fn a_weak_session_key_is_refused_by_name() {
    let cache = Cache::parse(&cache(&[("krbtgt/A@A", 23, 60)])).unwrap();
    assert_fails(cache.ticket(None, None), "arcfour-hmac");
}
