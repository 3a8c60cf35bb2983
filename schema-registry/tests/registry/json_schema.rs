//! JSON, and what its schema may refer to.

use test_support::http_server::Server;

use crate::support::ErrorKind::*;
use crate::support::*;

const POSITIVE_ID: &str = r#"{"properties": {"id": {"minimum": 1}}}"#;

#[tokio::test]
async fn json_is_validated_when_written_and_on_request_when_read() {
    let mock = Mock::start().await;
    let writer = |registry: &Registry| Writer::json(registry, Schema::json(POSITIVE_ID)).unwrap();
    assert_fails(write(&writer(&mock.registry), &Order { id: 0 }).await, Mismatch, "refuses $/id");
    let invalid =
        write(&writer(&mock.with("json.fail.invalid.schema=false").unwrap()), &Order { id: 0 })
            .await
            .unwrap();
    assert_eq!(read(&Reader::<Order>::json(&mock.registry), &invalid).await.unwrap().id, 0);
    let strict = Reader::<Order>::json(&mock.with("json.fail.invalid.schema=true").unwrap());
    assert_fails(read(&strict, &invalid).await, Mismatch, "minimum of 1");
    assert_fails(read(&strict, &framed(1, b"{")).await, Malformed, "not JSON");
    assert_fails(
        read(&strict, &framed(mock.add("AVRO", ORDER), b"\0")).await,
        Mismatch,
        "is Avro, not JSON Schema",
    );
}

#[tokio::test]
async fn the_json_form_is_the_text_on_one_line() {
    let mock = Mock::start().await;
    let value = framed(
        mock.add("JSON", "{}"),
        b" {\"z \\\" \\\\\": 0.10000000000000000001,\r\n \"a\": [ ]}\n",
    );
    assert_eq!(mock.as_json(&value).await.unwrap(), r#"{"z \" \\":0.10000000000000000001,"a":[]}"#);
    assert_fails(mock.as_json(&framed(1, b"1 2")).await, Malformed, "trailing");
    assert_fails(mock.as_json(&framed(1, b"\"\xff\"")).await, Malformed, "not JSON");
}

#[tokio::test]
async fn a_ref_is_resolved_from_the_references_and_from_nowhere_else() {
    let (mock, elsewhere) = (Mock::start().await, Server::always(200, "{}"));
    let url = format!("{}/order.json", elsewhere.url);
    for (schema, name) in [
        (json!({"$ref": "order.json"}), "order.json"),
        (
            json!({"$id": format!("{}/a/b.json", elsewhere.url), "allOf": [{"$ref": "../order.json#"}]}),
            "../order.json",
        ),
        (json!({"$schema": "https://json-schema.org/draft/2020-12/schema", "$ref": url}), &url),
    ] {
        let schema = Schema::json(schema.to_string());
        assert_fails(
            Writer::<Order>::json(&mock.registry, schema.clone()),
            BadSchema,
            "not among the schema's references",
        );
        let writer =
            Writer::json(&mock.registry, schema.reference(name, Schema::json(POSITIVE_ID)))
                .unwrap();
        write(&writer, &Order { id: 1 }).await.unwrap();
        assert_fails(mock.encode(r#"{"id":0}"#).await, Mismatch, "minimum");
    }
    let file = concat!("file://", env!("CARGO_MANIFEST_DIR"), "/Cargo.toml");
    for schema in [json!({"$ref": file}), json!({"$schema": url})] {
        mock.add("JSON", schema);
        assert_fails(mock.encode("1").await, BadSchema, "");
    }
    assert!(elsewhere.take_requests().is_empty());
}

#[tokio::test]
async fn refs_cannot_exhaust_the_stack_or_the_time() {
    let mock = Mock::start().await;
    let linked = |count: usize, link: fn(Value) -> Value| {
        let next = |it: usize| json!({"$ref": format!("#/definitions/d{}", it + 1)});
        let mut all =
            serde_json::Map::from_iter((0..count).map(|it| (format!("d{it}"), link(next(it)))));
        all.insert(format!("d{count}"), json!({"type": "integer"}));
        json!({"definitions": all, "allOf": [{"$ref": "#/definitions/d0"}]})
    };
    mock.add("JSON", linked(45, |next| json!({"allOf": [next, next]})));
    mock.encode("1").await.unwrap();
    assert_fails(mock.encode("true").await, Mismatch, "integer");
    for schema in [linked(20_000, |next| json!({"allOf": [next]})), json!({"not": {"$ref": "#"}})] {
        mock.add("JSON", schema);
        assert_fails(mock.encode("1").await, LimitExceeded, "");
    }

    let mut lists = linked(8, |next| json!({"anyOf": [next]}));
    lists["definitions"]["d8"] = json!({"type": "array", "items": {"$ref": "#"}});
    mock.add("JSON", lists);
    let nested =
        |depth, innermost| format!("{}{innermost}{}", "[".repeat(depth), "]".repeat(depth));
    mock.encode(&nested(50, "")).await.unwrap();
    assert_fails(mock.encode(&nested(49, "1")).await, Mismatch, "refuses");
    assert_fails(mock.encode(&nested(51, "")).await, LimitExceeded, "too deeply");
}
