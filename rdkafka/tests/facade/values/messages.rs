use std::panic::catch_unwind;

use rdkafka::message::*;

/// Each name with its value.
pub fn pairs(headers: &impl Headers) -> Vec<(String, Option<Vec<u8>>)> {
    headers.iter().map(|header| (header.key.into(), header.value.map(Vec::from))).collect()
}

#[test]
fn random_headers_read_as_written_but_a_name_ends_at_a_nul() {
    for seed in 0..200 {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut headers = OwnedHeaders::new_with_capacity(random.usize(..3));
        let mut expected = Vec::new();
        for _ in 0..random.usize(..12) {
            let letters = 0..random.usize(..4);
            let name: String = letters.map(|_| ['a', 'é', '\0'][random.usize(..3)]).collect();
            let value: Vec<_> = (0..random.usize(..3).pow(7)).map(|_| random.u8(..)).collect();
            let value = random.bool().then_some(value);
            headers = headers.insert(Header { key: &name, value: value.as_ref() });
            expected.push((name.split('\0').next().unwrap().to_owned(), value));
        }
        let borrowed = headers.as_borrowed();
        for read in [pairs(&headers), pairs(borrowed), pairs(&borrowed.detach())] {
            assert_eq!(read, expected, "seed {seed}");
        }
        let longer = headers.clone().insert(Header { key: "more", value: Some(&()) });
        assert_eq!(longer.get(expected.len()), Header { key: "more", value: Some(&b""[..]) });
        assert_eq!((headers.count(), headers.try_get(expected.len())), (expected.len(), None));
    }
}

#[test]
fn a_header_is_read_as_a_type() {
    let headers = OwnedHeaders::default()
        .insert(Header { key: "text", value: Some("é") })
        .insert(Header { key: "null", value: None::<&str> })
        .insert(Header { key: "bytes", value: Some(&[0xff]) });
    assert_eq!(headers.get_as::<str>(0), Ok(Header { key: "text", value: Some("é") }));
    assert_eq!(headers.get_as::<str>(1), Ok(Header { key: "null", value: None }));
    assert!(headers.get_as::<str>(2).is_err());
    assert_eq!(headers.get_as::<[u8]>(2), Ok(headers.get(2)));
    assert_eq!(headers.try_get_as::<str>(3), None);
    assert!(catch_unwind(|| headers.get(3)).is_err());
    assert!(catch_unwind(|| headers.get_as::<str>(3)).is_err());
}

#[test]
fn strings_and_bytes_are_sent_as_they_are() {
    let all: [&dyn ToBytes; 4] = [&String::from("ab"), b"ab", &b"ab".to_vec(), &&b"ab"];
    assert_eq!(all.map(|it| it.to_bytes()), [b"ab"; 4]);
    assert_eq!([b"ab"[..].to_bytes(), "ab".to_bytes()], [b"ab"; 2]);
}

#[test]
fn an_owned_message_holds_what_it_is_given() {
    let (payload, key) = (Some(vec![0xff]), Some(b"k".to_vec()));
    let message = OwnedMessage::new(payload, key, "t".into(), 5.into(), 1, 2, None);
    let expected = "OwnedMessage { payload: Some([255]), key: Some([107]), topic: \"t\", \
                    timestamp: CreateTime(5), partition: 1, offset: 2, headers: None }";
    assert_eq!(format!("{message:?}"), expected);
    assert_eq!(message.key_view::<str>(), Some(Ok("k")));
    assert!(message.payload_view::<str>().unwrap().is_err());

    let message = message.set_payload(None).set_key(Some(vec![])).set_topic("u".into());
    let message = message.set_timestamp(Timestamp::NotAvailable).set_partition(3).set_offset(4);
    assert_eq!((message.payload_view::<str>(), message.key()), (None, Some(&b""[..])));
    assert_eq!((message.topic(), message.partition(), message.offset()), ("u", 3, 4));
    assert_eq!(message.timestamp(), Timestamp::NotAvailable);

    let mut message = message.replace_headers(Some(OwnedHeaders::new()));
    assert!(message.clone().replace_headers(None).headers().is_none());
    assert_eq!(message.detach_headers().map(|headers| headers.count()), Some(0));
    assert!(message.headers().is_none());
}
