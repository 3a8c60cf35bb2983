//! Where the real crate panics, aborts, prints a pointer or has undefined behaviour.

use gracchus_mock::Record;
use rdkafka::message::{BorrowedMessage, Header, Headers, OwnedHeaders};
use rdkafka::{Message, Offset, TopicPartitionList};

use crate::support::PATIENCE;
use crate::values::fetched::with_records;

#[test]
fn borrowed_metadata_outlasts_a_change_through_another_element() {
    let mut list = TopicPartitionList::new();
    list.add_partition("t", 0).set_metadata("first");
    let (reader, mut writer) = (list.find_partition("t", 0).unwrap(), list.elements().remove(0));
    let first = reader.metadata();
    for later in ["second", "", "first", "third"] {
        writer.set_metadata(later);
        assert_eq!((first, reader.metadata(), writer.metadata()), ("first", later, later));
    }
}

#[test]
fn extreme_arguments_do_no_harm() {
    assert_eq!(Offset::OffsetTail(i64::MAX).to_raw(), None);
    let mut list = TopicPartitionList::with_capacity(usize::MAX);
    list.add_partition_range("a\0b", i32::MAX, i32::MAX);
    assert_eq!((list.count(), list.elements()[0].topic()), (1, "a\0b"));
    assert_eq!(OwnedHeaders::new_with_capacity(usize::MAX).count(), 0);
}

#[test]
fn headers_print_their_names_but_not_their_values() {
    let headers = OwnedHeaders::new().insert(Header { key: "token", value: Some("secret") });
    assert_eq!(format!("{headers:?}"), "OwnedHeaders([\"token\"])");
}

#[test]
fn a_borrowed_message_stays_small() {
    assert!(size_of::<BorrowedMessage<'_>>() <= 96, "{}", size_of::<BorrowedMessage<'_>>());
}

#[test]
fn a_name_that_is_not_utf8_is_mended() {
    let record = Record::new("secret").header(b"a\xffb", "1").header("c", "2");
    with_records(vec![record], |consumer| {
        let message = consumer.poll(PATIENCE).unwrap().unwrap();
        let read: Vec<_> = message.headers().unwrap().iter().map(|it| (it.key, it.value)).collect();
        assert_eq!(read, [("a\u{fffd}b", Some(&b"1"[..])), ("c", Some(b"2"))]);
        assert_eq!(format!("{message:?}"), "Message { topic: \"t\", partition: 1, offset: 0, .. }");
    });
}
