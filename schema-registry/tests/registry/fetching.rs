//! Framing, the cache, and what a registry's answers can mean.

use std::time::Duration;

use futures_util::future::join_all;
use gracchus::typed::Part;
use gracchus::{Deserializer, OwnedRecord};
use gracchus_mock::RegistryOutage;
use test_support::http_server::Server;
use test_support::ports::closed_port;

use crate::support::ErrorKind::*;
use crate::support::*;

#[tokio::test]
async fn many_records_with_one_new_id_cause_one_request() {
    let mock = Mock::start().await;
    let value = framed(mock.add("AVRO", ORDER), b"\x0e");
    let orders = mock.orders();
    assert_fails(orders.try_read(record(&value).as_record()), NotFetched, "schema id 1");
    let all = join_all(
        (0..500).map(|_| async { read(&mock.orders().clone(), &value).await.unwrap().id }),
    )
    .await;
    assert_eq!(all, [7; 500]);
    mock.set_outage(RegistryOutage::Silence);
    assert_eq!(orders.try_read(record(&value).as_record()).unwrap().id, 7);
    assert_eq!(mock.requests(), ["GET /schemas/ids/1"]);
}

#[tokio::test]
async fn either_kind_of_id_is_taken_in_either_place_and_the_header_comes_first() {
    let mock = Mock::start().await;
    let writer =
        Writer::avro(&mock.registry, Schema::avro(ORDER)).unwrap().framing(Framing::Header);
    let bare = write_record(&writer, &Order { id: 0 }).await.unwrap();
    let guid = bare.last_header("__value_schema_id").unwrap().value().unwrap();
    assert_eq!((guid.len(), guid[0], bare.value()), (17, 1, Some(&[0][..])));
    let new = || OwnedRecord::builder("t", 0, 0);
    for record in [
        new().header("__value_schema_id", guid).value(*b"\x0e"),
        new()
            .header("__value_schema_id", "stale")
            .header("__value_schema_id", framed(1, b""))
            .value(*b"\x0e"),
        new().value([guid, b"\x0e"].concat()),
        new()
            .null_header("__value_schema_id")
            .header("__key_schema_id", guid)
            .value(framed(1, b"\x0e")),
    ] {
        assert_eq!(mock.orders().read(record.build().unwrap().as_record()).await.unwrap().id, 7);
    }
    let bad_header =
        new().header("__value_schema_id", "x").value(framed(1, b"\x0e")).build().unwrap();
    assert_fails(
        mock.orders().read(bad_header.as_record()).await,
        NotFramed,
        "its header __value_schema_id",
    );
    for value in [&b""[..], b"\0\0\0\0", b"{\"id\":7}", &guid[..16]] {
        assert_fails(
            read(&mock.orders(), value).await,
            NotFramed,
            "does not begin with a schema id",
        );
    }
}

#[tokio::test]
async fn keys_and_tombstones() {
    let mock = Mock::start().await;
    let tombstone = OwnedRecord::builder("t", 0, 0)
        .key(framed(mock.add("AVRO", ORDER), b"\x0e"))
        .build()
        .unwrap();
    assert_fails(
        mock.orders().read(tombstone.as_record()).await,
        Null,
        "cannot read the value: it is null",
    );
    assert_eq!(mock.orders().keys().read(tombstone.as_record()).await.unwrap().id, 7);
    let mut both = mock.orders().with_values(mock.orders().optional());
    assert_eq!(both.deserialize(&tombstone).unwrap(), (Order { id: 7 }, None));
    assert_eq!(both.deserialize(&record(b"")).unwrap_err().part(), Some(Part::Key));
}

#[tokio::test]
async fn an_unknown_id_is_asked_for_twice_and_then_is_the_records_fault() {
    let mock = Mock::start().await;
    let (orders, value) = (mock.orders(), framed(1, b"\x0e"));
    let arrives_late = async {
        test_support::kafka::eventually("a request", async || !mock.requests().is_empty()).await;
        mock.add("AVRO", ORDER)
    };
    assert_eq!(tokio::join!(read(&orders, &value), arrives_late).0.unwrap().id, 7);
    for _ in 0..3 {
        assert_fails(read(&orders, &framed(2, b"")).await, NotFound, "schema id 2");
    }
    assert_eq!(mock.requests()[2..], ["GET /schemas/ids/2"; 2]);
}

#[tokio::test]
async fn a_404_is_an_outage_unless_a_registry_gives_it() {
    let schema = async |server: &Server, id| Registry::new(&server.url).unwrap().schema(id).await;
    let bare_404 = r#"{"error_code": 404, "message": "Not Found"}"#;
    for (status, body) in [
        (404, bare_404),
        (404, "<html>"),
        (200, "<html>"),
        (200, "{}"),
        (302, ""),
        (429, ""),
        (0, ""),
    ] {
        assert_fails(
            schema(&Server::always(status, body), SchemaId::Number(1)).await,
            Unavailable,
            "127.0.0.1",
        );
    }
    // Otherwise, any bytes that begin with a one would stop its readers for good.
    let without_guids = Server::start(move |request| match &*request.path {
        "/schemas/types" => (200, r#"["AVRO"]"#.into()),
        _ => (404, bare_404.into()),
    });
    assert_fails(
        schema(&without_guids, SchemaId::Guid([7; 16])).await,
        NotFound,
        "07070707-0707-0707-0707-070707070707",
    );
    // Only some of the nodes behind a load balancer may be answering.
    assert_fails(schema(&without_guids, SchemaId::Number(1)).await, Unavailable, "404");
}

#[tokio::test]
async fn the_next_url_takes_over_and_an_outage_costs_few_requests() {
    let (mock, down) = (Mock::start().await, Mock::start().await);
    down.set_outage(RegistryOutage::Status(503));
    let value = framed(mock.add("AVRO", ORDER), b"\x0e");
    let (_reserved, closed) = closed_port();
    let registry =
        Registry::new(format!("http://{closed}, {}/ ,{}", down.url(), mock.url())).unwrap();
    for _ in 0..2 {
        assert_eq!(registry.latest("t-value").await.unwrap().version(), Some(1));
    }
    assert_eq!((down.requests().len(), registry.outage().is_none()), (1, true));

    let orders = down.orders();
    let readers = join_all((0..200).map(|_| read(&orders, &value)));
    assert!(tokio::time::timeout(Duration::from_secs(1), readers).await.is_err());
    assert!((2..=6).contains(&down.requests().len()), "{:?}", down.requests());
    assert!(down.registry.outage().unwrap().to_string().contains("503"));
}

#[tokio::test]
async fn the_cache_is_bounded() {
    let mock = Mock::start().await;
    let reader = Reader::<Value>::dynamic(&mock.with("cache.capacity=2").unwrap());
    let values = ["int", "long", "boolean"].map(|it| framed(mock.add("AVRO", json!(it)), b"\0"));
    for value in &values {
        read(&reader, value).await.unwrap();
    }
    let is_cached = values.map(|value| reader.try_read(record(&value).as_record()).is_ok());
    assert_eq!(is_cached, [false, true, true]);
}

#[tokio::test]
async fn references_are_bounded_and_stay_within_the_registry() {
    let refer = |subjects: Vec<String>| {
        let references = Vec::from_iter(
            subjects.iter().map(|it| json!({"name": it, "subject": it, "version": 1})),
        );
        (200, json!({"schema": "\"int\"", "references": references}).to_string())
    };
    let server = Server::start(move |request| match &*request.path {
        "/schemas/ids/1" | "/subjects/circle/versions/1" => refer(vec!["circle".into()]),
        "/schemas/ids/2" => refer((0..600).map(|it| it.to_string()).collect()),
        "/schemas/ids/3" => refer(vec!["../../a?b#c d".into()]),
        "/schemas/ids/4" => refer(vec!["..".into()]),
        "/schemas/ids/5" => (200, json!({"schema": " ".repeat(9 << 20)}).to_string()),
        "/schemas/ids/6" => (200, json!({"schema": "", "schemaType": "THRIFT"}).to_string()),
        "/schemas/ids/7" => (200, " ".repeat(17 << 20)),
        _ => refer(Vec::new()),
    });
    let registry = Registry::new(&server.url).unwrap();
    let schema = async |id| registry.schema(SchemaId::Number(id)).await;
    assert_fails(schema(1).await, LimitExceeded, "run in a circle");
    assert_fails(schema(2).await, LimitExceeded, "over 500 references");
    assert_fails(schema(5).await, LimitExceeded, "bytes");
    assert_fails(schema(7).await, LimitExceeded, "an answer is over");
    assert_fails(schema(6).await, Unsupported, "THRIFT");
    server.take_requests();
    assert_fails(schema(4).await, Config, "cannot be a subject");
    assert!(schema(3).await.is_ok());
    let paths = Vec::from_iter(server.take_requests().into_iter().map(|it| it.path));
    assert_eq!(paths[1..], ["/schemas/ids/3", "/subjects/..%2F..%2Fa%3Fb%23c%20d/versions/1"]);
}
