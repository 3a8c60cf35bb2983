//! What becomes of keys and values that the other clients take.

use std::time::Duration;

use gracchus::Settings;
use gracchus_mock::Api;
use test_support::trace::Trace;
use tokio::time::sleep;

use super::{assert_mentions, clean, connect, refusal};

fn warnings(text: &str) -> String {
    Settings::from_properties(text).unwrap().warnings().concat()
}

#[tokio::test(start_paused = true)]
async fn keys_that_ask_for_no_security_do_not_stop_a_plain_connection() {
    for line in [
        "sasl.kerberos.min.time.before.relogin=0",
        "sasl.login.retry.backoff.ms=100",
        "sasl.username=\nsasl.password=\nsasl.mechanism=\nsasl.jaas.config=",
        "ssl.ca.location=\nssl.key.pem=\nssl.keystore.password=\nssl.cipher.suites=",
        "ssl.endpoint.identification.algorithm=",
        "ssl.endpoint.identification.algorithm=none",
        "enable.ssl.certificate.verification=true",
        "enable.ssl.certificate.verification=false",
        "enable.sasl.oauthbearer.unsecure.jwt=false\nsasl.oauthbearer.method=default",
    ] {
        for protocol in ["", "security.protocol=PLAINTEXT"] {
            let (_cluster, client) = connect(&format!("defaults=java\n{protocol}\n{line}")).await;
            assert_eq!(client.partitions_for("orders").await.unwrap().len(), 1);
        }
    }
}

#[tokio::test]
async fn no_key_that_bears_on_safety_is_ignored_in_silence() {
    for line in [
        "transactional.id=billing",
        "transaction.two.phase.commit.enable=true",
        "enable.gapless.guarantee=true",
        "retries=0",
        "max.in.flight=1",
        "interceptor.classes=com.example.Encrypting",
        "topic.blacklist=private",
        "offset.store.method=file",
        "ssl.provider=BCFIPS",
        "ssl.trustmanager.algorithm=SPIFFE",
        "sasl.oauthbearer.expected.audience=kafka",
    ] {
        assert_mentions(warnings(line), &[line.split('=').next().unwrap(), "no effect here: "]);
    }
    let plain = "security.protocol=PLAINTEXT";
    assert_mentions(warnings(&format!("{plain}\nssl.keystore.password=x")), &["is ignored"]);
    assert_mentions(warnings("sasl.oauthbearer.scopes=x"), &["is sasl.oauthbearer.scope"]);
    for line in ["sasl.oauthbearer.token.endpoint.url=x", "sasl.login.callback.handler.class=x"] {
        assert_mentions(refusal(&format!("{plain}\n{line}")).await, &["would be ignored"]);
    }
}

#[cfg(feature = "tls")]
#[tokio::test]
async fn a_blank_or_doubled_certificate_is_an_error_where_tls_is_used() {
    for lines in [
        &["ssl.ca.location="][..],
        &["ssl.keystore.location=me.p12", "ssl.certificate.location=me.pem"],
        &["ssl.keystore.location=me.p12", "ssl.keystore.certificate.chain=x"],
        &["ssl.truststore.location=trust.jks", "ssl.truststore.certificates=x"],
    ] {
        let keys = Vec::from_iter(lines.iter().map(|line| line.split('=').next().unwrap()));
        assert_mentions(
            refusal(&format!("{}\nsecurity.protocol=SSL", lines.join("\n"))).await,
            &keys,
        );
    }
}

#[test]
fn real_keys_are_known_and_only_a_near_one_is_suggested() {
    assert_eq!(warnings("metadata.recovery.strategy=rebootstrap\nsend.buffer.bytes=-1"), "");
    for line in ["log_level=3", "metadata.recovery.strategy=none", "max.block.ms=9"] {
        assert_mentions(warnings(line), &["no effect here: "]);
    }
    assert_mentions(warnings("sql_key=id"), &["unknown setting"]);
    assert_eq!(warnings("defaults=java\nenable.auto.offset.store=\nscan.startup.mode="), "");
    assert_eq!(warnings("billing.topic=orders"), "unknown setting billing.topic (line 1)");
}

#[tokio::test(start_paused = true)]
async fn odd_but_valid_values_let_records_be_read() {
    for line in [
        "fetch.max.bytes=0\nmax.partition.fetch.bytes=0",
        "group.protocol=consumer\nsession.timeout.ms=30000",
        "compression.codec=inherit",
    ] {
        let file = format!("defaults=librdkafka\ngroup.id=g\nauto.offset.reset=earliest\n{line}");
        let (_cluster, client) = connect(&file).await;
        let mut consumer = client.consumer().subscribe(["orders"]).unwrap();
        assert_eq!(consumer.next_batch().await.unwrap().unwrap().len(), 3);
    }
    let inherited = clean("compression.type=lz4\ncompression.codec=inherit");
    assert_eq!(inherited.get("compression.type").unwrap(), "lz4");
}

#[tokio::test(start_paused = true)]
async fn a_commit_interval_of_0_means_always_to_java_and_never_to_librdkafka() {
    for (defaults, soon, later) in [("java", Some(3), Some(3)), ("librdkafka", None, None)] {
        let file =
            format!("defaults={defaults}\nauto.commit.interval.ms=0\nauto.offset.reset=earliest");
        let (cluster, client) = connect(&file).await;
        let mut consumer = client.consumer().group("g").assign_topics(["orders"]).unwrap();
        consumer.next_batch().await.unwrap();
        tokio::time::timeout(Duration::from_millis(100), consumer.recv()).await.unwrap_err();
        assert_eq!(cluster.committed("g", "orders", 0), soon);
        sleep(Duration::from_secs(60)).await;
        assert_eq!(cluster.committed("g", "orders", 0), later);
        consumer.close().await.unwrap();
        assert_eq!(cluster.committed("g", "orders", 0), Some(3));
    }
    assert_mentions(warnings("auto.commit.interval.ms=0"), &["as in Java", "defaults=librdkafka"]);
}

#[tokio::test(start_paused = true)]
async fn a_refresh_interval_of_0_is_off() {
    let (cluster, client) = connect("defaults=java\ntopic.metadata.refresh.interval.ms=0").await;
    let _consumer = client.consumer().assign_topics(["orders"]).unwrap();
    sleep(Duration::from_secs(3)).await;
    cluster.clear_requests();
    sleep(Duration::from_secs(400)).await;
    assert!(cluster.requests().iter().all(|request| request.api() != Api::Metadata));
}

#[tokio::test(start_paused = true)]
async fn librdkafkas_dialect_is_warned_of_until_the_defaults_are_chosen() {
    let settings = Settings::from_properties("\nqueue.buffering.max.ms=5").unwrap();
    let phrases = ["(line 2)", "partitioner", "isolation.level", "defaults=librdkafka"];
    assert_mentions(settings.warnings().concat(), &phrases);
    for later in ["defaults=java", "partitioner=murmur2_random\nisolation.level=read_committed"] {
        let later = Settings::from_properties(later).unwrap();
        assert_eq!(settings.clone().merge(later).warnings(), [""; 0]);
    }

    let trace = Trace::default();
    let _guard = tracing::dispatcher::set_default(&trace.dispatch());
    let cluster = gracchus_mock::Cluster::in_memory(1);
    let builder = settings.set("bootstrap.servers", cluster.bootstrap()).unwrap().client();
    let client = builder.connector(cluster.connector()).connect().await.unwrap();
    let _ = (client.consumer(), client.producer());
    assert_eq!(trace.text().matches("defaults=librdkafka").count(), 1);
}

#[tokio::test(start_paused = true)]
async fn librdkafkas_defaults_offer_its_assignors_and_retry_for_five_minutes() {
    let (cluster, client) =
        connect("defaults=librdkafka\ngroup.id=g\nauto.offset.reset=earliest").await;
    let mut theirs =
        client.consumer().assignor(gracchus::assignor::RoundRobin).subscribe(["orders"]).unwrap();
    theirs.recv().await.unwrap();
    // Java's default assignors would be turned away by this group.
    let mut ours = client.consumer().subscribe(["orders"]).unwrap();
    let polling = async |consumer: &mut gracchus::Consumer| loop {
        consumer.poll().await.unwrap();
    };
    let both = async { tokio::join!(polling(&mut theirs), polling(&mut ours)) };
    let _ = tokio::time::timeout(Duration::from_secs(30), both).await;
    assert_eq!(cluster.members("g").len(), 2);

    let (producer, began) = (client.producer().build().unwrap(), tokio::time::Instant::now());
    cluster.remove_leader("orders", 0);
    let record = gracchus::ProducerRecord::to("orders").value("d");
    producer.send(record).await.unwrap().await.unwrap_err();
    assert_eq!(began.elapsed().as_secs(), 300);
}
