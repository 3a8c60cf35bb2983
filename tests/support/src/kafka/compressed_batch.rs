//! Encodes compressed batches, which the embedded broker stores but does not write.

use std::io::Write;

use bytes::{Bytes, BytesMut};
use kafka_protocol::records::{
    Compression, NO_PARTITION_LEADER_EPOCH, NO_PRODUCER_EPOCH, NO_PRODUCER_ID, NO_SEQUENCE, Record,
    RecordBatchEncoder, RecordEncodeOptions, TimestampType,
};

use super::NewRecord;
use super::oracle::now_millis;

type Compress = fn(&[u8]) -> Vec<u8>;

pub fn encode(codec: &str, records: &[NewRecord]) -> Vec<u8> {
    let (compression, compress): (_, Compress) = match codec {
        "gzip" => (Compression::Gzip, gzip),
        "snappy" => (Compression::Snappy, snappy),
        "lz4" => (Compression::Lz4, lz4),
        "zstd" => (Compression::Zstd, zstd),
        _ => panic!("no codec {codec:?}"),
    };
    let records: Vec<_> = (0..).zip(records).map(|(index, new)| numbered(index, new)).collect();
    let options = RecordEncodeOptions { version: 2, compression };
    let compressor = |plain: &mut BytesMut, batch: &mut BytesMut, _| {
        batch.extend_from_slice(&compress(plain));
        Ok(())
    };
    let mut batch = BytesMut::new();
    RecordBatchEncoder::encode_with_custom_compression(
        &mut batch,
        &records,
        &options,
        Some(compressor),
    )
    .unwrap();
    batch.into()
}

fn numbered(index: i32, new: &NewRecord) -> Record {
    let bytes = |field: &Option<Vec<u8>>| field.clone().map(Bytes::from);
    let headers = new.headers.iter().map(|(name, value)| (name.clone().into(), bytes(value)));
    let record = Record {
        transactional: false,
        control: false,
        delete_horizon: false,
        partition_leader_epoch: NO_PARTITION_LEADER_EPOCH,
        producer_id: NO_PRODUCER_ID,
        producer_epoch: NO_PRODUCER_EPOCH,
        timestamp_type: TimestampType::Creation,
        offset: index.into(),
        // The encoder starts a new batch wherever sequences and offsets fall out of step.
        sequence: NO_SEQUENCE + index,
        timestamp: new.timestamp.unwrap_or_else(now_millis),
        key: bytes(&new.key),
        value: bytes(&new.value),
        headers: headers.collect(),
    };
    assert_eq!(record.headers.len(), new.headers.len(), "this encoder cannot repeat a header");
    record
}

fn gzip(plain: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(plain).unwrap();
    encoder.finish().unwrap()
}

fn snappy(plain: &[u8]) -> Vec<u8> {
    snap::raw::Encoder::new().compress_vec(plain).unwrap()
}

fn lz4(plain: &[u8]) -> Vec<u8> {
    let mut encoder = lz4_flex::frame::FrameEncoder::new(Vec::new());
    encoder.write_all(plain).unwrap();
    encoder.finish().unwrap()
}

fn zstd(plain: &[u8]) -> Vec<u8> {
    zrip::compress(plain, 1).unwrap()
}
