//! Each key by itself: its default, its bounds and how its values are read.

use rdkafka::ClientConfig;
use rdkafka::error::{KafkaError, KafkaResult};
use rdkafka::types::RDKafkaConfRes::{RD_KAFKA_CONF_INVALID, RD_KAFKA_CONF_UNKNOWN};

/// The kind, the name, and the default followed by the bounds or the other choices.
fn keys() -> impl Iterator<Item = (&'static str, &'static str, Vec<&'static str>)> {
    include_str!("keys.txt").lines().skip(1).map(|line| {
        let mut words = line.split(' ');
        (words.next().unwrap(), words.next().unwrap(), words.collect())
    })
}

fn set(key: &str, value: &str) -> KafkaResult<()> {
    ClientConfig::new().set(key, value).create_native_config().map(drop)
}

fn read_back(key: &str, value: &str) -> String {
    ClientConfig::new().set(key, value).create_native_config().unwrap().get(key).unwrap()
}

#[track_caller]
fn assert_invalid(key: &str, value: &str) {
    let outcome = set(key, value);
    let is_invalid = matches!(&outcome, Err(KafkaError::ClientConfig(RD_KAFKA_CONF_INVALID, _, named, _)) if named == key);
    assert!(is_invalid, "{key}={value:?} gives {outcome:?}");
}

/// The real crate refuses some keys, such as OIDC's, unless its C was built with more libraries.
#[track_caller]
fn assert_valid(key: &str, value: &str) {
    match set(key, value) {
        Err(KafkaError::ClientConfig(_, text, ..)) if text.contains("in this build") => {}
        outcome => assert_eq!(outcome, Ok(()), "{key}={value:?}"),
    }
}

#[test]
fn every_key_has_librdkafkas_default() {
    let config = ClientConfig::new().set("acks", "all").create_native_config().unwrap();
    let is_readable = |kind, name: &str| {
        let is_prefixed = name.starts_with("topic.") && !name.starts_with("topic.metadata");
        !["other", "unsettable"].contains(&kind) && !is_prefixed
    };
    for (_, name, values) in keys().filter(|(kind, name, _)| is_readable(*kind, name)) {
        assert_eq!(config.get(name).ok().as_deref(), values.first().copied(), "{name}");
    }
    assert_eq!(config.get("client.rack").unwrap(), "");
    assert_eq!(config.get("debug").unwrap(), "");
    assert!(config.get("builtin.features").unwrap().starts_with("gzip,snappy,ssl,sasl,regex,lz4,"));
    assert!(config.get("sasl.kerberos.kinit.cmd").unwrap().starts_with("kinit -R -t"));
}

#[test]
fn every_key_takes_librdkafkas_values_and_no_others() {
    for (kind, name, values) in keys() {
        values.iter().for_each(|value| assert_valid(name, value));
        match kind {
            "integer" => {
                let [least, most] = [values[1], values[2]].map(|it| it.parse::<i64>().unwrap());
                [least - 1, most + 1].iter().for_each(|it| assert_invalid(name, &it.to_string()));
                ["", "x"].iter().for_each(|value| assert_invalid(name, value));
            }
            "flag" => {
                ["TRUE", "t", "1", "False", "F", "0"].iter().for_each(|it| assert_valid(name, it));
                ["", "yes", "2", " true"].iter().for_each(|value| assert_invalid(name, value));
            }
            "choice" => {
                assert_valid(name, &format!(" {}", values[1].to_uppercase()));
                ["", "x", &format!("{} ", values[0])]
                    .iter()
                    .for_each(|it| assert_invalid(name, it));
            }
            "text" if values.is_empty() => assert_valid(name, ""),
            "unsettable" => assert_invalid(name, "1"),
            _ => {}
        }
    }
}

#[test]
fn values_are_read_as_c_reads_them() {
    for (key, given, read) in [
        ("retries", " +12 apples", "12"),
        ("retries", "010", "8"),
        ("retries", "09", "0"),
        ("retries", "0x1f", "31"),
        ("retries", "0x", "0"),
        ("retries", "1.9", "1"),
        ("retries", "4294967297", "1"),
        ("retries", "-99999999999999999999999", "0"),
        ("acks", "ALL", "-1"),
        ("linger.ms", "0.25ms", "0.25"),
        ("linger.ms", "1e2", "100"),
        ("linger.ms", "1234.56789", "1234.57"),
        ("enable.auto.commit", "F", "false"),
        ("auto.offset.reset", "Earliest", "smallest"),
        ("auto.offset.reset", "end", "largest"),
        ("security.protocol", "SASL_PLAINTEXT", "sasl_plaintext"),
        ("client.id", "", "rdkafka"),
        ("client.id", " a\\n${env:HOME} ", "a\\n${env:HOME} "),
        ("client.rack", " a ", " a "),
        ("debug", "topic, +Broker,,msg,-msg", "broker,topic"),
        ("partitioner", " fnv1a_random", "fnv1a_random"),
    ] {
        assert_eq!(read_back(key, given), read, "{key}={given}");
    }
    assert!(read_back("debug", "all").ends_with(",telemetry,all"));
    assert!(read_back("debug", "all,-telemetry").ends_with(",conf"));
    for (key, value) in [
        ("retries", "99999999999999999999999"),
        ("debug", "broker,nothing"),
        ("builtin.features", "teleportation"),
        ("partitioner", "Murmur2"),
        ("partitioner", "random_random"),
        ("partitioner", ""),
        ("sasl.mechanism", "PLAIN,GSSAPI"),
        ("broker.version.fallback", "0.7.0"),
        ("auto.offset.reset", "none"),
        ("compression.type", "inherit"),
    ] {
        assert_invalid(key, value);
    }
}

#[test]
fn keys_for_topics_may_have_a_prefix_and_are_read_once_one_is_set() {
    let mut config = ClientConfig::new();
    assert!(config.create_native_config().unwrap().get("acks").is_err());
    config.set("topic.acks", "1").set("topic.auto.commit.interval.ms", "77");
    let checked = config.create_native_config().unwrap();
    assert_eq!(checked.get("request.required.acks").unwrap(), "1");
    assert_eq!(checked.get("auto.commit.interval.ms").unwrap(), "5000");
    assert!(checked.get("topic.acks").is_err());
}

#[test]
fn errors_name_the_key_and_the_value() {
    for key in ["nothing", "topic.linger.ms", " acks", "ACKS", "defaults", "max.request.size"] {
        let text =
            format!("No such configuration property: \"{}\"", key.trim_start_matches("topic."));
        let error = KafkaError::ClientConfig(RD_KAFKA_CONF_UNKNOWN, text, key.into(), "1".into());
        assert_eq!(set(key, "1"), Err(error));
    }
    let text = "Configuration property \"request.required.acks\" value -2 is outside allowed range -1..1000\n";
    let error =
        KafkaError::ClientConfig(RD_KAFKA_CONF_INVALID, text.into(), "acks".into(), "-2".into());
    assert_eq!(set("acks", "-2"), Err(error));
    assert!(matches!(set("client.id", "a\0"), Err(KafkaError::Nul(_))));
    assert!(matches!(set("a\0", "a"), Err(KafkaError::Nul(_))));
}
