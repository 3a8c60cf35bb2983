//! Every response, in every version.
#![no_main]

use bytes::Bytes;
use gracchus_protocol::messages::*;
use gracchus_protocol::{Request, decode_response, with_declared_requests};

type Decoder = fn(&Bytes, u8);

fn decode<R: Request>(frame: &Bytes, version: u8, newest: i16) {
    drop(decode_response::<R>(frame, i16::from(version) % (newest + 1)));
}

fn declared<R: Request + Default>(frame: &Bytes, version: u8) {
    decode::<R>(frame, version, *R::default().versions().end());
}

macro_rules! decoders {
    ($($module:ident::$request:ident,)*) => {
        &[
            |frame, version| decode::<fetch::FetchRequest>(frame, version, 18),
            |frame, version| decode::<list_offsets::ListOffsetsRequest>(frame, version, 10),
            |frame, version| decode::<offset_commit::OffsetCommitRequest>(frame, version, 10),
            |frame, version| decode::<offset_fetch::OffsetFetchRequest>(frame, version, 10),
            |frame, version| decode::<produce::ProduceRequest>(frame, version, 13),
            $(declared::<$module::$request>,)*
        ]
    };
}

const DECODERS: &[Decoder] = with_declared_requests!(decoders);

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let [kind, version, frame @ ..] = input else { return };
    let frame = Bytes::copy_from_slice(frame);
    DECODERS[usize::from(*kind) % DECODERS.len()](&frame, *version);
    drop(fetch::FirstBatch::find(&frame, i16::from(version % 19)));
});
