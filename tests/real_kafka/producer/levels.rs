//! Compression levels change what is sent, and Java reads each.

use std::time::Duration;

use gracchus::Compression::{Gzip, Lz4, Snappy, Zstd};
use gracchus::{ErrorKind, Settings};
use serde_json::json;
use test_support::kafka::*;

use super::*;

real_only!(
    java_reads_every_level_and_higher_ones_are_smaller,
    keys_choose_the_same_levels_as_the_builder,
    a_level_that_is_lacking_is_warned_of_once_and_one_outside_kafkas_is_refused
);

fn text() -> String {
    let mut rng = fastrand::Rng::with_seed(1);
    let words = ["order", "paid", "shipped", "customer", "returned", "invoice", "basket"];
    let mut line = || format!("{{\"{}\": {}}}", words[rng.usize(..words.len())], rng.u16(..500));
    (0..2_000).map(|_| line()).collect()
}

/// Writes one record, and gives the size of its batch.
async fn size_with(builder: ProducerBuilder, topic: &Topic) -> u64 {
    let (producer, text) = (builder.linger(Duration::ZERO).build().unwrap(), text());
    outcome(&producer, ProducerRecord::to(&topic.name).value(&text).timestamp(1)).await.unwrap();
    producer.metrics().total().bytes()
}

async fn java_reads_every_level_and_higher_ones_are_smaller(kafka: RealKafka) {
    let topic = kafka.empty_topic(1).await;
    let (builder, mut count) = (producer_builder(&kafka).await, 0);
    for (codec, levels) in [(Gzip, 1..=9), (Zstd, -7..=4), (Lz4, 9..=9)] {
        let mut sizes = Vec::new();
        for level in levels {
            let builder = builder.clone().compression(codec).compression_level(level);
            sizes.push(size_with(builder, &topic).await);
        }
        println!("{codec:?}: {sizes:?} of {}", text().len());
        assert!(sizes[0] < text().len() as u64);
        assert!(codec == Lz4 || 10 * sizes[sizes.len() - 1] < 9 * sizes[0]);
        count += sizes.len();
    }

    let java = kafka.java_consumer(json!({"auto.offset.reset": "earliest"})).await;
    java.assign(&topic.partitions()).await;
    assert!(java.read(count).await.into_iter().all(|record| record.value == Some(text().into())));
    java.close().await;
}

async fn builder_of(kafka: &RealKafka, settings: &str) -> ProducerBuilder {
    let settings = Settings::from_properties(format!("{settings}\ndefaults=java")).unwrap();
    let settings = settings.set("bootstrap.servers", kafka.bootstrap()).unwrap();
    settings.client().connect().await.unwrap().producer()
}

async fn keys_choose_the_same_levels_as_the_builder(kafka: RealKafka) {
    let (topic, plain) = (kafka.empty_topic(1).await, producer_builder(&kafka).await);
    for (settings, codec, level) in [
        ("", Gzip, 6),
        ("", Zstd, 3),
        ("compression.gzip.level=1\ncompression.zstd.level=2", Gzip, 1),
        ("compression.zstd.level=-1\ncompression.level=1", Zstd, -1),
        ("compression.zstd.level=0", Zstd, 3),
        ("compression.zstd.level=19", Zstd, 4),
        ("compression.zstd.level=23", Zstd, 3),
        ("compression.level=-1", Zstd, 3),
        ("compression.level=1", Zstd, 1),
        ("compression.level=12", Gzip, 9),
    ] {
        let by_key = builder_of(&kafka, settings).await.compression(codec);
        let by_call = plain.clone().compression(codec).compression_level(level);
        assert_eq!(size_with(by_key, &topic).await, size_with(by_call, &topic).await, "{settings}");
    }
    let overruled = builder_of(&kafka, "compression.type=gzip\ncompression.gzip.level=1").await;
    let size = size_with(overruled.compression_level(6), &topic).await;
    assert_eq!(size, size_with(plain.compression(Gzip), &topic).await);
}

async fn a_level_that_is_lacking_is_warned_of_once_and_one_outside_kafkas_is_refused(
    kafka: RealKafka,
) {
    let plain = producer_builder(&kafka).await;
    for (codec, level, range) in
        [(Gzip, 0, "1 to 9"), (Lz4, 18, "1 to 17"), (Zstd, i32::MIN, "-131072 to 22")]
    {
        let error = plain.clone().compression_level(level).compression(codec).build().unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Config);
        assert_mentions(&error, range);
    }

    // The span marks this test's lines in the log, which all tests share.
    for (settings, codec, level, warning) in [
        ("", Zstd, Some(22), "so 4 is used"),
        ("", Snappy, Some(1), "has no effect"),
        ("compression.zstd.level=22", Zstd, None, "so 4 is used"),
        ("compression.level=9\ncompression.codec=lz4", Lz4, None, "only its fast mode"),
        ("compression.level=12", Gzip, None, "so 9 is used"),
    ] {
        let mark = kafka.unique_group();
        let building = async {
            let builder = builder_of(&kafka, settings).await.compression(codec);
            level.into_iter().fold(builder, ProducerBuilder::compression_level).build().unwrap()
        };
        tracing::Instrument::instrument(building, tracing::warn_span!("case", mark)).await;
        let mut lines = logged_lines_with(&mark);
        lines.retain(|line| line.contains("WARN") && line.contains("compression"));
        assert!(matches!(&lines[..], [line] if line.contains(warning)), "{settings}: {lines:?}");
    }
}
