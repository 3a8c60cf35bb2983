//! Java's and librdkafka's names and values mean the same.

use gracchus::Settings;

use super::clean;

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
        ("max.request.size=9", "message.max.bytes=9"),
        ("security.protocol=SASL_SSL", "security.protocol=sasl_ssl"),
        ("sasl.mechanism=SCRAM-SHA-512", "sasl.mechanisms=scram-sha-512"),
        ("ssl.endpoint.identification.algorithm=", "ssl.endpoint.identification.algorithm=none"),
        (
            "partition.assignment.strategy=org.apache.kafka.clients.consumer.RangeAssignor,\
             org.apache.kafka.clients.consumer.CooperativeStickyAssignor",
            "partition.assignment.strategy=range, cooperative-sticky,range",
        ),
    ] {
        let (key, value) = java.split_once('=').unwrap();
        assert_eq!(clean(java).get(key).as_deref(), Some(value));
        assert_eq!(clean(librdkafka).get(key).as_deref(), Some(value));
    }
}

#[test]
fn letter_case_and_stray_spaces_do_not_matter_except_in_text() {
    let settings = Settings::from_pairs([
        (" isolation.level ", " READ_Committed "),
        ("auto.offset.reset", "BY_DURATION:P1DT2H"),
        ("client.id", " Mixed=Case, kept "),
    ]);
    let get = |key| settings.as_ref().unwrap().get(key).unwrap();
    assert_eq!(get("isolation.level"), "read_committed");
    assert_eq!(get("auto.offset.reset"), "by_duration:PT93600S");
    assert_eq!(get("client.id"), "Mixed=Case, kept");
}

#[test]
fn a_later_source_wins_under_any_name() {
    let merged = clean("acks=all\nclient.id=first").merge(clean("request.required.acks=1"));
    assert_eq!(merged.get("acks").unwrap(), "1");
    assert_eq!(merged.get("client.id").unwrap(), "first");
    assert_eq!(merged.set("acks", "0").unwrap().get("request.required.acks").unwrap(), "0");
}

#[test]
fn keys_of_the_jvm_and_of_a_schema_registry_are_passed_over() {
    let settings = clean(
        "key.deserializer=org.apache.kafka.common.serialization.StringDeserializer
         metric.reporters=com.example.Reporter
         client.dns.lookup=use_all_dns_ips
         schema.registry.url=https://registry.example
         schema.registry.ssl.truststore.location=registry.jks
         basic.auth.credentials.source=USER_INFO
         basic.auth.user.info=name:password",
    );
    assert_eq!(settings.get("key.deserializer"), None);
}
