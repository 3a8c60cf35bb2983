//! Every version of every message, with `kafka-protocol` playing the broker.

mod declared;
mod fetch;
mod limits;
mod member;
mod offsets;
mod produce;
mod special_cases;

use std::collections::BTreeMap;
use std::fmt::Debug;
use std::ops::RangeInclusive;
use std::time::Duration;

use bytes::{Buf, Bytes};
use gracchus_protocol::messages::Endpoint;
use gracchus_protocol::{ErrorCode, Request, Topic, TopicId, decode_response, encode_request};
use kafka_protocol::messages::{RequestHeader, ResponseHeader, TopicName};
use kafka_protocol::protocol::{Decodable, Encodable, HeaderVersion, StrBytes};
use proptest::collection::{btree_map, vec};
use proptest::option;
use proptest::prelude::*;
use uuid::Uuid;

use crate::support::{for_all, mutate};

type Tags = BTreeMap<i32, Bytes>;

fn at_every_version<S: Strategy>(
    versions: RangeInclusive<i16>,
    strategy: impl Fn(i16) -> S,
    test: impl Fn(i16, S::Value),
) {
    for version in versions {
        for_all(24, (Just(version), strategy(version)), |(version, value)| test(version, value));
    }
}

/// Checks the size and the header of our frame, and that the body is `expected` and no more.
fn assert_broker_reads<R: Request, T>(request: &R, version: i16, expected: T)
where
    T: kafka_protocol::protocol::Request + Debug + PartialEq,
{
    assert!(request.versions().contains(&version));
    let mut frame = Bytes::from(encode_request(request, version, 0x0102_0304, "clïent").unwrap());
    assert_eq!(frame.get_i32() as usize, frame.len());
    let header = RequestHeader::default()
        .with_request_api_key(T::KEY)
        .with_request_api_version(version)
        .with_correlation_id(0x0102_0304)
        .with_client_id(Some(text("clïent")));
    assert_eq!(RequestHeader::decode(&mut frame, T::header_version(version)).unwrap(), header);
    assert_eq!(T::decode(&mut frame, version).unwrap(), expected);
    assert_eq!(frame, Bytes::new());
}

fn response_frame<T: Encodable + HeaderVersion>(response: &T, version: i16, tags: &Tags) -> Bytes {
    let mut frame = Vec::new();
    let header =
        ResponseHeader::default().with_correlation_id(9).with_unknown_tagged_fields(tags.clone());
    header.encode(&mut frame, T::header_version(version)).unwrap();
    response.encode(&mut frame, version).unwrap();
    frame.into()
}

/// Checks that `frame` reads as `expected`, that no part of it reads as anything else, and that
/// no damage to it causes a panic.
fn assert_we_read<R: Request>(frame: Bytes, version: i16, expected: R::Response, throttled: bool)
where
    R::Response: Debug + PartialEq,
{
    let reply = decode_response::<R>(&frame, version).unwrap();
    assert_eq!(reply.response, expected);
    let throttle = if throttled { THROTTLE_MS as u64 } else { 0 };
    assert_eq!(reply.throttle, Duration::from_millis(throttle));

    for len in 0..frame.len() {
        // The last fields may be ones that we never read.
        if let Ok(reply) = decode_response::<R>(&frame.slice(..len), version) {
            assert_eq!(reply.response, expected, "cut off at {len}");
        }
    }
    let mut rng = fastrand::Rng::with_seed(frame.len() as u64);
    for _ in 0..40 {
        let _ = decode_response::<R>(&mutate(&frame, &mut rng).into(), version);
    }
}

const THROTTLE_MS: i32 = 250;

/// `value` if the version has the field, and otherwise what its absence stands for.
fn when<T>(present: bool, value: T, absent: T) -> T {
    if present { value } else { absent }
}

fn text(value: &str) -> StrBytes {
    StrBytes::from_string(value.to_owned())
}

fn name<P>(topic: &Topic<P>) -> TopicName {
    text(&topic.name).into()
}

fn uuid(id: Option<TopicId>) -> Uuid {
    Uuid::from_u128(id.map_or(0, TopicId::get))
}

fn code(error: Option<ErrorCode>) -> i16 {
    error.map_or(0, |error| error.code())
}

fn each<T, U>(items: &[T], convert: impl Fn(&T) -> U) -> Vec<U> {
    items.iter().map(convert).collect()
}

/// Some are long enough for a compact length of two bytes.
fn any_text() -> impl Strategy<Value = String> {
    let short = vec(any::<char>(), 0..6).prop_map(String::from_iter);
    prop_oneof![9 => short, 1 => (125..130usize).prop_map(|len| "x".repeat(len))]
}

fn any_bytes() -> impl Strategy<Value = Bytes> {
    vec(any::<u8>(), 0..12).prop_map(Bytes::from)
}

/// Tags that no version defines.
fn any_tags() -> impl Strategy<Value = Tags> {
    btree_map(10..300, any_bytes(), 0..3)
}

/// A value or none, and always none if the version lacks the field.
fn maybe<S: Strategy>(present: bool, value: S) -> impl Strategy<Value = Option<S::Value>> {
    option::of(value).prop_map(move |value| value.filter(|_| present))
}

fn any_id(present: bool) -> impl Strategy<Value = Option<i32>> {
    maybe(present, prop_oneof![Just(0), 0..=i32::MAX])
}

fn any_offset(present: bool) -> impl Strategy<Value = Option<i64>> {
    maybe(present, prop_oneof![Just(0), 0..=i64::MAX])
}

/// Includes codes that are yet to be defined.
fn any_error(present: bool) -> impl Strategy<Value = Option<ErrorCode>> {
    maybe(present, -1..200i16).prop_map(|code| code.and_then(ErrorCode::try_from_code))
}

fn any_endpoint() -> impl Strategy<Value = Endpoint> {
    (any::<i32>(), any_text(), any::<i32>()).prop_map(|(id, host, port)| Endpoint {
        id,
        host,
        port,
        rack: (id % 2 == 0).then(|| "rack".to_owned()),
    })
}

fn any_topics<P: Strategy>(
    by_id: bool,
    partition: P,
) -> impl Strategy<Value = Vec<Topic<P::Value>>> {
    let topic = (any_text(), 1..=u128::MAX, vec(partition, 0..3));
    let topic = topic.prop_map(move |(name, id, partitions)| Topic {
        name: when(by_id, "", &name).into(),
        id: TopicId::new(id).filter(|_| by_id),
        partitions,
    });
    vec(topic, 0..3)
}
