use super::*;

fn settings(assignments: &[&str]) -> Settings {
    let mut settings = Settings::default();
    for assignment in assignments {
        let (key, value) = split_assignment(assignment).unwrap();
        assert_eq!(settings.set(key, value), Ok(None), "{assignment}");
    }
    settings
}

fn set(key: &str, value: &str) -> Result<Option<String>, String> {
    Settings::default().set(key, value)
}

#[test]
fn both_dialects_mean_the_same() {
    for (java, librdkafka) in [
        ("bootstrap.servers=a:1", "metadata.broker.list=a:1"),
        ("fetch.max.wait.ms=20", "fetch.wait.max.ms=20"),
        ("max.partition.fetch.bytes=9", "fetch.message.max.bytes=9"),
        ("auto.offset.reset=earliest", "auto.offset.reset=smallest"),
        ("auto.offset.reset=latest", "topic.auto.offset.reset=end"),
        ("auto.offset.reset=none", "auto.offset.reset=error"),
        ("check.crcs=false", "check.crcs=0"),
        ("acks=all", "request.required.acks=-1"),
        ("linger.ms=20", "queue.buffering.max.ms=20.0"),
        ("compression.type=zstd", "compression.codec=zstd"),
        ("delivery.timeout.ms=900", "message.timeout.ms=900"),
        ("buffer.memory=2048", "queue.buffering.max.kbytes=2"),
        ("max.request.size=9", "message.max.bytes=9"),
        ("group.protocol=CONSUMER", "group.protocol=consumer"),
        (
            "partition.assignment.strategy=org.apache.kafka.clients.consumer.RangeAssignor, \
             org.apache.kafka.clients.consumer.CooperativeStickyAssignor",
            "partition.assignment.strategy=range,cooperative-sticky,range",
        ),
        (
            "partition.assignment.strategy=RoundRobinAssignor,StickyAssignor",
            "partition.assignment.strategy=roundrobin,sticky",
        ),
    ] {
        assert_eq!(settings(&[java]), settings(&[librdkafka]));
        assert_ne!(settings(&[java]), Settings::default());
    }
}

#[test]
fn case_and_stray_spaces_do_not_matter() {
    let settings = settings(&[
        " isolation.level = READ_Committed ",
        "auto.offset.reset=BY_DURATION:P1DT2H",
        "security.protocol=plainText",
        "client.id= Mixed=Case, kept ",
    ]);
    assert_eq!(settings.isolation, Some(Isolation::ReadCommitted));
    let age = Duration::from_secs(26 * 3600);
    assert_eq!(settings.reset, Some(OffsetResetStrategy::ByDuration(age)));
    assert_eq!(settings.client_id.as_deref(), Some("Mixed=Case, kept"));
}

#[test]
fn the_last_value_wins() {
    let settings = settings(&["queued.max.messages.kbytes=1", "queued.max.messages.kbytes=2"]);
    assert_eq!(settings.memory_budget, Some(2048));
}

#[test]
fn one_end_of_the_backoff_moves_the_other_if_it_must() {
    let range = |assignment| settings(&[assignment]).backoff_range().unwrap();
    let ms = Duration::from_millis;
    assert_eq!(range("retry.backoff.ms=5000"), (ms(5000), ms(5000)));
    assert_eq!(range("retry.backoff.max.ms=10"), (ms(10), ms(10)));
}

#[test]
fn a_bad_value_names_its_key() {
    for (key, value) in [
        ("fetch.min.bytes", "-1"),
        ("fetch.max.bytes", "2147483648"),
        ("max.poll.records", "0"),
        ("request.timeout.ms", "5s"),
        ("check.crcs", "maybe"),
        ("group.id", " "),
        ("group.protocol", "share"),
        ("partition.assignment.strategy", ""),
        ("partition.assignment.strategy", "range,com.example.RangeAssignor"),
        ("auto.offset.reset", "by_duration:-PT1H"),
        ("auto.offset.reset", "by_duration:P1M"),
    ] {
        assert!(set(key, value).unwrap_err().contains(key), "{key}={value}");
    }
}

#[test]
fn an_unknown_key_warns_with_the_nearest() {
    for key in ["auto.ofset.reset", "AUTO_OFFSET_RESET"] {
        let warning = set(key, "latest").unwrap().unwrap();
        assert!(warning.contains(key) && warning.ends_with("is auto.offset.reset"), "{warning}");
    }
    assert!(set("queued.min.messages", "1").unwrap().unwrap().contains("no effect"));
}

#[test]
fn security_is_never_downgraded() {
    for key in ["security.protocol", "security.protocl", "SECURITY_PROTOCOL"] {
        for value in ["SSL", "sasl_ssl", "SASL_PLAINTEXT", "tls", ""] {
            assert!(set(key, value).unwrap_err().contains("security.protocol"), "{key}={value}");
        }
    }
    assert!(set("ssl.ca.location", "ca.pem").unwrap().unwrap().contains("neither encrypted"));
}

#[test]
fn secrets_are_never_quoted() {
    for key in ["sasl.password", "sasl.jaas.config", "sals.password", "security.protocol"] {
        assert!(!format!("{:?}", set(key, "hunter2")).contains("hunter2"), "{key}");
    }
    for assignment in ["sasl.password hunter2", "sasl.password:hunter2==", "=hunter2"] {
        assert_eq!(split_assignment(assignment), None);
    }
}

#[test]
fn no_name_is_listed_twice() {
    let mut seen = std::collections::BTreeSet::new();
    for name in KEYS.iter().flat_map(|key| key.names).chain(WITHOUT_EFFECT) {
        assert!(seen.insert(name), "{name}");
    }
}
