use gracchus_mock::{Cluster, Record, codes};

use crate::support::*;

fn offsets(cluster: &Cluster) -> Vec<i64> {
    cluster.records(TOPIC, 0).iter().map(|record| record.offset).collect()
}

#[tokio::test]
async fn records_keep_repeated_headers_and_nulls() {
    let cluster = cluster(1, 1);
    let record = Record::tombstone().key("").header("h", "1").null_header("h").timestamp(9);
    assert_eq!(cluster.append(TOPIC, 0, [Record::new("first"), record]), 0..2);
    let stored = cluster.records(TOPIC, 0).remove(1);
    assert_eq!((stored.key, stored.value, stored.timestamp), (Some(Vec::new()), None, 9));
    assert_eq!(stored.headers, [("h".into(), Some(b"1".to_vec())), ("h".into(), None)]);
}

#[tokio::test]
async fn compaction_keeps_the_last_committed_record_of_each_key() {
    let cluster = cluster(1, 1);
    let keyed = |key| Record::new("value").key(key);
    cluster.append(TOPIC, 0, [keyed("a"), keyed("b")]);
    cluster.append(TOPIC, 0, [keyed("a"), Record::new("keyless"), keyed("a"), keyed("b")]);
    let (aborted, open) = (cluster.begin_transaction(), cluster.begin_transaction());
    aborted.append(TOPIC, 0, [keyed("a")]);
    aborted.abort();
    open.append(TOPIC, 0, [keyed("b")]);
    assert!(cluster.records(TOPIC, 0).iter().all(|record| record.aborted == (record.offset == 6)));

    cluster.compact(TOPIC, 0);
    let data = Peer::of(&cluster, 1).await.fetch(&fetch_of(&[(0, 0)])).await;
    assert_eq!(batches(&data[0]), [&[][..], &[3, 4, 5], &[], &[7], &[8]]);
}

#[tokio::test]
async fn truncation_cuts_inside_a_batch_and_begins_an_epoch() {
    let cluster = cluster(1, 1);
    cluster.append(TOPIC, 0, ["a", "b", "c"]);
    cluster.append(TOPIC, 0, ["d"]);
    cluster.truncate(TOPIC, 0, 2);
    assert_eq!(cluster.append(TOPIC, 0, ["e"]), 2..3);
    let epochs: Vec<_> = cluster.records(TOPIC, 0).iter().map(|it| it.leader_epoch).collect();
    assert_eq!(epochs, [0, 0, 1]);
    let data = Peer::of(&cluster, 1).await.fetch(&fetch_of(&[(0, 0)])).await;
    assert_eq!(batches(&data[0]), [vec![0, 1], vec![2]]);
}

#[tokio::test]
async fn a_batch_that_spans_the_start_of_the_log_is_served_whole() {
    let cluster = cluster(1, 1);
    cluster.append(TOPIC, 0, ["a"]);
    cluster.append(TOPIC, 0, ["b", "c"]);
    cluster.delete_records(TOPIC, 0, 2);
    assert_eq!(offsets(&cluster), [2]);
    let mut peer = Peer::of(&cluster, 1).await;
    assert_eq!(batches(&peer.fetch(&fetch_of(&[(0, 2)])).await[0]), [[1, 2]]);
    for offset in [1, 4] {
        let data = peer.fetch(&fetch_of(&[(0, offset)])).await;
        assert_eq!(data[0].error_code, codes::OFFSET_OUT_OF_RANGE);
    }
}

#[tokio::test]
async fn an_old_compressed_entry_takes_the_offset_of_its_last_record() {
    fn entry(offset: i64, codec: u8, value: &[u8]) -> Vec<u8> {
        let (crc, timestamp, null_key) = ([0; 4], [0; 8], [0xff; 4]);
        let len = (value.len() as u32).to_be_bytes();
        let message = [&crc[..], &[1, codec], &timestamp, &null_key, &len, value].concat();
        [&offset.to_be_bytes()[..], &(message.len() as u32).to_be_bytes(), &message].concat()
    }
    let inner = [entry(0, 0, b"b"), entry(1, 0, b"c")].concat();
    let wrapper = entry(0, 2, &snap::raw::Encoder::new().compress_vec(&inner).unwrap());
    let cluster = cluster(1, 1);
    assert_eq!(cluster.append_raw(TOPIC, 0, entry(0, 0, b"a")), 0..1);
    assert_eq!(cluster.append_raw(TOPIC, 0, &wrapper), 1..3);
    assert_eq!(offsets(&cluster), [0, 1, 2]);
    let data = Peer::of(&cluster, 1).await.fetch(&fetch_of(&[(0, 1)])).await;
    assert_eq!(data[0].records.as_deref().unwrap(), [&2_i64.to_be_bytes(), &wrapper[8..]].concat());
}

#[tokio::test]
#[should_panic(expected = "no partition 1 of topic \"t\"")]
async fn misuse_panics_with_its_cause() {
    cluster(1, 1).append(TOPIC, 1, ["a"]);
}
