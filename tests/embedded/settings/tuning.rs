//! Compression levels, steering and socket buffers: every value loads, and none is changed in silence.

use gracchus::Settings;

use super::{assert_mentions, clean, connect};

#[track_caller]
fn only_warning(text: &str) -> String {
    let settings = Settings::from_properties(format!("{text}\ndefaults=java")).unwrap();
    let [warning] = settings.warnings() else { panic!("{text}: {:?}", settings.warnings()) };
    warning.clone()
}

#[tokio::test(start_paused = true)]
async fn a_value_that_is_honoured_gives_no_warning() {
    for text in [
        "compression.gzip.level=1\ncompression.lz4.level=9\ncompression.zstd.level=-7",
        "compression.gzip.level=-1\ncompression.zstd.level=0\ncompression.level=",
        "compression.codec=lz4\ncompression.level=2",
        "compression.codec=gzip\ncompression.level=0",
        "compression.codec=zstd\ncompression.level=12\ncompression.zstd.level=4",
        "partitioner.rack.aware=TRUE\nclient.rack=a",
        "partitioner.availability.timeout.ms=9223372036854775807",
        "send.buffer.bytes=-1\nreceive.buffer.bytes=0\nsocket.send.buffer.bytes=0",
        "send.buffer.bytes=2147483647\nsocket.send.buffer.bytes=1",
    ] {
        // A build may lack the codec.
        let (_cluster, client) = connect(text).await;
        client.producer().compression(gracchus::Compression::None).build().unwrap();
    }
}

#[test]
fn a_level_that_a_codec_lacks_gives_one_warning_with_the_level_that_is_used() {
    for (text, used) in [
        ("compression.zstd.level=22", "levels -7 to 4 here, so 4 is used"),
        ("compression.zstd.level=-131072", "so -7 is used"),
        ("compression.lz4.level=17", "only its fast mode"),
        ("compression.level=12\ncompression.codec=gzip", "so 9 is used"),
        ("compression.level=9\ncompression.codec=lz4", "only its fast mode"),
        ("compression.level=5\ncompression.codec=zstd", "so 4 is used"),
        ("compression.level=5\ncompression.codec=snappy", "has no effect"),
    ] {
        assert_mentions(only_warning(text), &[text.split('=').next().unwrap(), "line 1", used]);
    }
}

#[test]
fn a_bad_value_still_loads_and_its_warning_says_what_is_expected() {
    for (line, expected) in [
        ("compression.gzip.level=0", "from 1 to 9"),
        ("compression.lz4.level=18", "from 1 to 17"),
        ("compression.zstd.level=high", "from -131072 to 22"),
        ("compression.level=13", "from -1 to 12"),
        ("partitioner.adaptive.partitioning.enable=yes", "true, false"),
        ("partitioner.availability.timeout.ms=-1", "0 or more"),
        ("partitioner.rack.aware=rack-1", "true, false"),
        ("receive.buffer.bytes=-2", "from -1 to 2147483647"),
        ("socket.send.buffer.bytes=64k", "from -1 to 2147483647"),
    ] {
        let key = line.split('=').next().unwrap();
        assert_mentions(only_warning(line), &[key, expected, "its default is used"]);
    }
}

#[tokio::test(start_paused = true)]
async fn rack_awareness_without_a_rack_is_warned_of_until_one_is_given() {
    let text = "partitioner.rack.aware=true";
    assert_mentions(only_warning(text), &["no effect without client.rack"]);
    let settings = Settings::from_properties(text).unwrap();
    assert_eq!(settings.clone().merge(clean("client.rack=a")).warnings(), [""; 0]);

    let cluster = gracchus_mock::Cluster::in_memory(1);
    let settings = settings.set("bootstrap.servers", cluster.bootstrap()).unwrap();
    let client = settings.client().connector(cluster.connector()).connect().await.unwrap();
    client.producer().build().unwrap();
}
