//! What other members of a group send, and the records of `__consumer_offsets`.
#![no_main]

use bytes::Bytes;
use gracchus_protocol::member::{Assignment, CooperativeStickyData, StickyData, Subscription};

macro_rules! survives_a_round_trip {
    ($bytes:ident: $($format:ident),*) => {$(
        if let Ok(read) = $format::decode(&$bytes) {
            assert_eq!($format::decode(&read.encode().unwrap().into()).unwrap(), read);
        }
    )*};
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let [key_len, input @ ..] = input else { return };
    let bytes = Bytes::copy_from_slice(input);
    survives_a_round_trip!(bytes: Subscription, Assignment, StickyData);
    let _ = CooperativeStickyData::decode(&bytes);
    let (key, value) = input.split_at(input.len().min((*key_len).into()));
    let _ = gracchus::group_offsets::decode(Some(key), Some(value));
});
