//! Finding, replacing and removing headers by name.

use gracchus::{Header, OwnedRecord, ProducerRecord};

fn values<'a>(headers: impl Iterator<Item = Header<'a>>) -> Vec<Option<&'a [u8]>> {
    headers.map(|header| header.value()).collect()
}

#[test]
fn a_read_record_gives_the_last_header_of_a_name_or_all_of_them() {
    let builder = OwnedRecord::builder("orders", 0, 0).header("hop", "a").header("Hop", "other");
    let record = builder.header("hop", "").null_header("gone").build().unwrap();
    assert_eq!(record.last_header("hop").unwrap().value(), Some(&b""[..]));
    assert_eq!(values(record.headers_named("hop")), [Some(&b"a"[..]), Some(b"")]);
    assert_eq!(record.last_header("gone").unwrap().value(), None);
    assert_eq!(record.last_header("ho"), None);
}

#[test]
fn replacing_a_header_removes_all_of_its_name_and_keeps_the_order_of_the_rest() {
    let record = ProducerRecord::to("orders").header("hop", "a").header("v", "1");
    let record = record.null_header("hop").raw_header(b"\xff", Some(b"raw")).header("w", "2");
    assert_eq!(record.last_header("hop").unwrap().value(), None);

    let owned = record.clone().into_owned().replace_header("hop", "b").remove_header("w");
    let borrowed = record.replace_header("hop", "b").remove_header("w");
    for record in [borrowed, owned.as_record()] {
        assert_eq!(values(record.get_headers()), [Some(&b"1"[..]), Some(b"raw"), Some(b"b")]);
        assert_eq!(record.last_header("hop").unwrap().value(), Some(&b"b"[..]));
        assert_eq!(record.last_header("\u{fffd}"), None);
    }
}
