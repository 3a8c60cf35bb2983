//! One table of start modes, commits and reset strategies, run through both consumers.

use gracchus::{Client, ErrorKind, OffsetResetStrategy, Start, TopicPartition};
use serde_json::json;
use test_support::kafka::*;

real_only!(every_start_and_strategy_leads_where_java_goes);

const LOG_START: i64 = 300;
const END: i64 = Timeline::DEPTH;

#[derive(Debug)]
struct Case {
    start: Start,
    committed: Option<i64>,
    strategy: OffsetResetStrategy,
}

/// The first offset that a consumer reads or waits for, or why it has none.
type Outcome = Result<i64, ErrorKind>;

fn cases(timeline: &Timeline) -> Vec<Case> {
    let at = |offset| Start::offsets([(timeline.topic.partition(0), offset)]);
    let elsewhere = Start::offsets([(timeline.topic.partition(1), 1_000)]);
    let starts = [
        (Start::Committed, None),
        (Start::Committed, Some(500)),
        (Start::Committed, Some(LOG_START - 1)),
        (Start::Committed, Some(END + 1)),
        (Start::Earliest, Some(500)),
        (Start::Latest, Some(500)),
        (Start::Timestamp(timeline.time_of(10)), None),
        (Start::Timestamp(timeline.time_of(900) + 1), Some(500)),
        (Start::Timestamp(timeline.time_of(END)), None),
        (at(1_000), Some(500)),
        (at(LOG_START - 1), Some(500)),
        (at(END + 1), None),
        (elsewhere.clone(), Some(500)),
        (elsewhere, None),
    ];
    let strategies = [
        OffsetResetStrategy::Earliest,
        OffsetResetStrategy::Latest,
        OffsetResetStrategy::ByDuration(timeline.age_of(1_500)),
        OffsetResetStrategy::None,
    ];
    let with_each_strategy = |(start, committed): (Start, _)| {
        strategies.map(|strategy| Case { start: start.clone(), committed, strategy })
    };
    starts.into_iter().flat_map(with_each_strategy).collect()
}

async fn every_start_and_strategy_leads_where_java_goes(kafka: RealKafka) {
    let timeline = kafka.timeline(1).await;
    let partition = timeline.topic.partition(0);
    kafka.delete_records(&partition, LOG_START).await;
    let client = kafka.client().await;

    for case in cases(&timeline) {
        let group = kafka.unique_group();
        let expected = outcome_in_java(&kafka, &group, &partition, &case).await;
        let actual = patiently("a start", our_outcome(&client, &group, &partition, &case)).await;
        assert_eq!(actual, expected, "{case:?}");
    }
}

async fn our_outcome(
    client: &Client,
    group: &str,
    partition: &TopicPartition,
    case: &Case,
) -> Outcome {
    let builder = client.consumer().group(group).auto_commit(false);
    let builder = builder.start(case.start.clone()).reset(case.strategy);
    let mut consumer = builder.assign([partition]).unwrap();
    while consumer.position(partition).await.map_err(|error| error.kind())? != END {
        let brief = std::time::Duration::from_millis(10);
        if let Ok(outcome) = tokio::time::timeout(brief, consumer.recv()).await {
            return outcome.map(|record| record.unwrap().offset()).map_err(|error| error.kind());
        }
    }
    Ok(END)
}

/// Also makes the case's commit.
async fn outcome_in_java(
    kafka: &RealKafka,
    group: &str,
    partition: &TopicPartition,
    case: &Case,
) -> Outcome {
    let strategy = match case.strategy {
        OffsetResetStrategy::ByDuration(age) => format!("by_duration:PT{}S", age.as_secs()),
        named => format!("{named:?}").to_lowercase(),
    };
    let java = kafka.java_consumer(json!({"group.id": group, "auto.offset.reset": strategy})).await;
    if let Some(offset) = case.committed {
        java.commit_offset(partition, &offset.into()).await;
    }
    start_java(&java, partition, &case.start).await;
    let outcome = patiently("Java's start", first_offset_in_java(&java, partition)).await;
    java.close().await;
    outcome.map_err(|exception| match exception.split(':').next() {
        Some("NoOffsetForPartitionException") => ErrorKind::NoOffset,
        Some("OffsetOutOfRangeException") => ErrorKind::OffsetOutOfRange,
        _ => panic!("Java threw {exception} for {case:?}"),
    })
}

/// Java has no start modes, so this makes the calls that a Java program would.
async fn start_java(java: &JavaConsumer, partition: &TopicPartition, start: &Start) {
    let partitions = std::slice::from_ref(partition);
    java.assign(partitions).await;
    match start {
        Start::Earliest => java.seek_to_beginning(partitions).await,
        Start::Latest => java.seek_to_end(partitions).await,
        Start::Timestamp(millis) => match java.offset_for_time(partition, *millis).await {
            Some(offset) => java.seek(partition, offset).await,
            None => java.seek_to_end(partitions).await,
        },
        Start::Offsets(offsets) if offsets.contains_key(partition) => {
            java.seek(partition, offsets[partition]).await;
        }
        _ => {}
    }
}

async fn first_offset_in_java(
    java: &JavaConsumer,
    partition: &TopicPartition,
) -> Result<i64, String> {
    while java.try_position(partition).await? != END {
        if let Some(record) = java.poll_briefly().await? {
            return Ok(record.offset);
        }
    }
    Ok(END)
}
