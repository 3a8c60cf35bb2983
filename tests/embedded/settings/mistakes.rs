//! Unknown keys, bad values and conflicts are named.

use gracchus::Settings;

use super::{assert_mentions, refusal};

#[test]
fn an_unknown_key_warns_with_the_nearest() {
    for key in ["auto.ofset.reset", "AUTO_OFFSET_RESET"] {
        let settings = Settings::from_properties(format!("\n{key}=latest")).unwrap();
        assert_mentions(settings.warnings().concat(), &[key, "line 2", "is auto.offset.reset"]);
        assert_eq!(settings.get("auto.offset.reset"), None);
    }
    let settings = Settings::from_pairs([("retries", "1")]).unwrap();
    assert_eq!(
        settings.warnings(),
        ["retries has no effect here: a record is retried until delivery.timeout.ms has passed"]
    );
}

#[test]
fn a_bad_value_names_its_key() {
    for (key, value) in [
        ("fetch.min.bytes", "-1"),
        ("fetch.max.bytes", "2147483648"),
        ("max.poll.records", "0"),
        ("request.timeout.ms", "5s"),
        ("linger.ms", "NaN"),
        ("check.crcs", "maybe"),
        ("group.id", " "),
        ("group.protocol", "share"),
        ("partition.assignment.strategy", ""),
        ("partition.assignment.strategy", "range,com.example.RangeAssignor"),
        ("auto.offset.reset", "by_duration:-PT1H"),
        ("auto.offset.reset", "by_duration:P1M"),
        ("defaults", "sarama"),
        ("scan.startup.mode", "earliest"),
        ("scan.startup.specific-offsets", "0:42"),
        ("scan.bounded.specific-offsets", "partition:0,offset:1;partition:0,offset:2"),
        ("scan.topic-partition-discovery.interval", "5 weeks"),
        ("ssl.enabled.protocols", "TLSv1.1"),
        ("sasl.jaas.config", "PlainLoginModule required username=\"a\""),
    ] {
        assert_mentions(Settings::new().set(key, value).unwrap_err(), &[key]);
    }
}

#[tokio::test]
async fn a_conflict_names_both_keys() {
    for lines in [
        ["acks=all", "request.required.acks=1"],
        ["enable.idempotence=true", "acks=1"],
        ["message.timeout.ms=5", "linger.ms=5"],
        ["heartbeat.interval.ms=9000", "session.timeout.ms=9000"],
        ["group.protocol=consumer", "heartbeat.interval.ms=9000"],
        ["group.protocol=classic", "group.remote.assignor=range"],
        ["sasl.username=a", "sasl.jaas.config=PlainLoginModule required username=b;"],
    ] {
        let keys = lines.map(|line| line.split('=').next().unwrap());
        assert_mentions(refusal(&lines.join("\n")).await, &keys);
    }
}

#[tokio::test]
async fn settings_without_brokers_say_so() {
    assert_mentions(Settings::new().client().connect().await.unwrap_err(), &["bootstrap.servers"]);
}
