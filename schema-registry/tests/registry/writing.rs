//! Which schema a writer takes, and from which subject.

use std::time::Duration;

use futures_util::future::join_all;
use gracchus::typed::{Part, Raw};
use gracchus_mock::{Cluster, RegistryOutage};
use test_support::http_server::Server;
use test_support::kafka::eventually;

use crate::support::ErrorKind::*;
use crate::support::*;

const SEVEN: &Order = &Order { id: 7 };

fn orders(registry: &Registry) -> Writer<Order> {
    Writer::avro(registry, Schema::avro(ORDER)).unwrap()
}

fn with_a_note() -> Value {
    record_of(
        "shop.Order",
        json!([{"name": "note", "type": "string", "default": "-"}, ["id", "long"]]),
    )
}

#[tokio::test]
async fn the_settings_choose_the_schema() {
    let mock = Mock::start().await;
    let written = async |lines: &str| write(&orders(&mock.with(lines).unwrap()), SEVEN).await;
    let manual = "auto.register.schemas=false";
    assert_fails(written(manual).await, NotFound, r#"subject "t-value""#);
    assert!(mock.subjects().is_empty());
    assert_eq!(written("").await.unwrap(), framed(1, b"\x0e"));
    mock.add("AVRO", with_a_note());
    assert_eq!(written(manual).await.unwrap(), framed(1, b"\x0e"));
    let latest = format!("{manual}\nuse.latest.version=TRUE ");
    assert_eq!(written(&latest).await.unwrap(), framed(2, b"\x02-\x0e"));
    mock.add("AVRO", record_of("shop.Order", json!([["id", "int"]])));
    assert_fails(
        written(&latest).await,
        Mismatch,
        "schema id 3: field id: long cannot be read as int",
    );
    assert_eq!(
        written(&format!("{latest}\nuse.schema.id=2")).await.unwrap(),
        framed(2, b"\x02-\x0e")
    );
    assert_fails(
        written("use.latest.version=true").await,
        Config,
        "need auto.register.schemas=false",
    );
    assert_fails(written("use.latest.with.metadata=a=b").await, Unsupported, "use.schema.id");
}

#[tokio::test]
async fn the_settings_choose_the_subject() {
    let class = "io.confluent.kafka.serializers.subject";
    for (lines, subjects) in [
        (String::new(), ["t-key", "t-value"]),
        (
            format!("value.subject.name.strategy={class}.RecordNameStrategy"),
            ["shop.Order", "t-key"],
        ),
        (
            format!("key.subject.name.strategy={class}.TopicRecordNameStrategy"),
            ["t-shop.Order", "t-value"],
        ),
        ("subject.name.strategy.type=associated".into(), ["t-key", "t-value"]),
    ] {
        let mock = Mock::start().await;
        let writer = orders(&mock.with(&lines).unwrap());
        for part in [Part::Key, Part::Value] {
            writer.prepare("t", part).await.unwrap();
        }
        assert_eq!(mock.subjects(), subjects);
    }
    let nameless = Writer::<Value>::dynamic(&Mock::start().await.registry)
        .subject_strategy(SubjectStrategy::Record);
    assert_fails(nameless.prepare("t", Part::Value).await, Config, "record's name");
}

#[tokio::test]
async fn an_associated_subject_is_asked_with_the_flag_to_normalize() {
    let server = Server::start(|request| match request.path.starts_with("/associations") {
        true => (200, r#"[{"subject": ":.shop:orders"}]"#.into()),
        false => (200, r#"{"id": 5}"#.into()),
    });
    let writer = orders(&Registry::new(&server.url).unwrap()).normalize(true);
    let writer = writer.subject_strategy(SubjectStrategy::Associated(Some("lkc-1".into())));
    assert_eq!(write(&writer, SEVEN).await.unwrap(), framed(5, b"\x0e"));
    let [association, lookup] = &server.take_requests()[..] else { panic!() };
    assert_eq!(
        (&*association.path, &*association.parameters["associationType"]),
        ("/associations/resources/lkc-1/t", "value")
    );
    assert_eq!(
        (&*lookup.path, &*lookup.parameters["normalize"]),
        ("/subjects/%3A.shop%3Aorders", "true")
    );
    assert_fails(write(&writer.framing(Framing::Header), SEVEN).await, Unsupported, "no GUID");
}

#[tokio::test]
async fn a_refusal_is_passed_on_and_a_data_contract_is_not_written_in_the_clear() {
    let refusing = Server::start(|request| match request.path.ends_with("/versions") {
        true => (409, r#"{"error_code": 409, "message": "incompatible\u001b"}"#.into()),
        false => (404, r#"{"error_code": 40403}"#.into()),
    });
    let error = write(&orders(&Registry::new(&refusing.url).unwrap()), SEVEN).await.unwrap_err();
    assert_eq!(error.code(), Some(409));
    assert_fails(Err::<(), _>(error), Refused, "409 Conflict: incompatible ");
    let encrypting =
        Server::always(200, json!({"id": 1, "ruleSet": {"domainRules": [{"type": "ENCRYPT"}]}}));
    assert_fails(
        write(&orders(&Registry::new(&encrypting.url).unwrap()), SEVEN).await,
        Unsupported,
        "rules",
    );
}

#[tokio::test]
async fn first_sends_share_their_requests_and_wait_through_an_outage() {
    let (mock, cluster) = (Mock::start().await, Cluster::start(1).await.unwrap());
    cluster.create_topic("t", 1);
    let producer =
        gracchus::Client::connect(cluster.bootstrap()).await.unwrap().producer().build().unwrap();
    let typed = producer.typed::<str, _>("t", Raw, orders(&mock.registry));
    assert_eq!(cause(&typed.record().value(SEVEN).try_send().unwrap_err()).kind(), NotFetched);
    mock.set_outage(RegistryOutage::HangUp);
    assert_fails(orders(&mock.registry).prepare("t", Part::Value).await, Unavailable, "cannot ask");
    let mending = async {
        eventually("a retry", async || mock.requests().len() > 2).await;
        mock.set_outage(None);
        mock.requests().len()
    };
    let (sent, failed) =
        tokio::join!(join_all((0..100).map(|_| typed.send_and_wait("k", SEVEN))), mending);
    assert!(sent.iter().all(Result::is_ok));
    typed.record().value(SEVEN).try_send().unwrap().await.unwrap();
    assert_eq!(
        mock.requests()[failed..],
        ["POST /subjects/t-value", "POST /subjects/t-value/versions"]
    );
}

#[tokio::test]
async fn the_latest_schema_is_renewed_and_no_send_waits_for_that() {
    let mock = Mock::start().await;
    let registry = Registry::builder(mock.url()).latest_ttl(Duration::ZERO).build().unwrap();
    let writer = orders(&registry).schema_choice(SchemaChoice::Latest);
    let first = framed(mock.add("AVRO", ORDER), b"\x0e");
    assert_eq!(write(&writer, SEVEN).await.unwrap(), first);
    let second = framed(mock.add("AVRO", with_a_note()), b"\x02-\x0e");
    eventually("the new schema", async || write(&writer, SEVEN).await.unwrap() == second).await;
    mock.set_outage(RegistryOutage::Status(500));
    eventually("the outage", async || {
        assert_eq!(write(&writer, SEVEN).await.unwrap(), second);
        registry.outage().is_some()
    })
    .await;
}
