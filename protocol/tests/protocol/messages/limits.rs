use gracchus_protocol::messages::metadata::MetadataRequest;
use gracchus_protocol::messages::offset_fetch::OffsetFetchRequest;
use gracchus_protocol::messages::telemetry::{
    GetTelemetrySubscriptionsRequest, GetTelemetrySubscriptionsResponse,
};
use gracchus_protocol::{DecodeError, EncodeError, Field, Reader, Writer};

use super::*;

/// The error from a Metadata response that goes on with `brokers`, and the most memory it took.
fn refuse_brokers(version: i16, brokers: &[u8]) -> (DecodeError, u64) {
    let header_and_throttle = vec![0; when(version >= 9, 9, 8)];
    let frame = Bytes::from([&header_and_throttle, brokers].concat());
    let mut error = None;
    let heap = allocation_counter::measure(|| {
        error = decode_response::<MetadataRequest>(&frame, version).err();
    });
    (error.unwrap(), heap.bytes_max)
}

#[test]
fn a_huge_count_is_refused_without_allocating() {
    let refusal = |count| (DecodeError::CountTooLarge { count, remaining: 2 }, 0);
    assert_eq!(refuse_brokers(8, &[0x7f, 0xff, 0xff, 0xff, 0, 0]), refusal(0x7fff_ffff));
    assert_eq!(refuse_brokers(9, &[0xff, 0xff, 0xff, 0xff, 0x0f, 0, 0]), refusal(0xffff_fffe));
}

#[test]
fn a_large_count_that_fits_the_frame_reserves_little() {
    let mut brokers = 1_000_000i32.to_be_bytes().to_vec();
    brokers.extend([0, 0, 0, 1, 0, 1, 0xff]);
    brokers.resize(1_000_004, 0);
    let (error, allocated) = refuse_brokers(8, &brokers);
    assert_eq!(error, DecodeError::Invalid("a string that is not UTF-8"));
    assert!(allocated < 64 * 1024, "{allocated}");
}

#[test]
fn a_subscription_to_endless_metrics_is_refused_without_allocating() {
    let subscription = |prefixes| {
        let requested_metrics = vec![String::new(); prefixes];
        let mut w = Writer::new(0, true);
        GetTelemetrySubscriptionsResponse { requested_metrics, ..Default::default() }.write(&mut w);
        Bytes::from([vec![0; 5], w.finish().unwrap()].concat())
    };
    let decode = |frame: &Bytes| decode_response::<GetTelemetrySubscriptionsRequest>(frame, 0);
    assert!(decode(&subscription(1000)).is_ok());
    let (frame, mut error) = (subscription(200_000), None);
    let heap = allocation_counter::measure(|| error = decode(&frame).err());
    let refusal = DecodeError::Invalid("a subscription of more than 128 KiB");
    assert_eq!((error, heap.bytes_max), (Some(refusal), 0));
}

#[test]
fn an_endless_varint_is_refused() {
    assert_eq!(
        refuse_brokers(9, &[0x80; 20]).0,
        DecodeError::Invalid("a varint of over five bytes")
    );
}

#[test]
fn a_tagged_field_cannot_be_read_past_its_end() {
    let frame = Bytes::from_static(&[1, 0, 2, 9, 9, 9, 9]);
    let outcome = Reader::new(&frame, 0, true).tags(|_, field| field.i32().map(drop));
    assert_eq!(outcome, Err(DecodeError::Truncated));
}

#[test]
fn a_string_too_long_for_the_wire_is_an_error() {
    for version in 2..=9 {
        let encode = |len| {
            let request =
                OffsetFetchRequest { require_stable: true, group: &"g".repeat(len), topics: None };
            encode_request(&request, version, 1, "").err()
        };
        assert_eq!(encode(32_767), None);
        assert_eq!(encode(32_768), Some(EncodeError::TooLong { len: 32_768, limit: 32_767 }));
    }
}

#[test]
fn grouping_by_topic_keeps_the_order() {
    let (a, b) = ("a".into(), "b".into());
    let items = [(&a, 1), (&a, 0), (&b, 0), (&a, 2)];
    let topics = Topic::group(items);
    assert_eq!(each(&topics, |t| t.partitions.clone()), [vec![1, 0], vec![0], vec![2]]);
    assert!(Topic::flatten(topics).eq(items.map(|(name, partition)| (name.clone(), partition))));
}
