//! Avro that is damaged, or is made to do harm.

use serde::Deserialize;

use crate::support::ErrorKind::*;
use crate::support::*;

#[tokio::test]
async fn a_malformed_record_names_its_place_and_its_schema() {
    let mock = Mock::start().await;
    let id = mock.add("AVRO", ORDER);
    let error = read(&mock.orders(), &framed(id, b"\x80")).await.unwrap_err();
    let expected = "t-3 at offset 17: cannot read the value: schema id 1: a number is cut off, or has over 64 bits";
    assert_eq!((error.kind(), &*error.to_string()), (Malformed, expected));
    assert_eq!((error.offset(), error.schema_id()), (Some(17), Some(SchemaId::Number(id))));
    assert_eq!(error.topic_partition(), Some(&("t", 3).into()));
}

#[tokio::test]
async fn a_small_record_cannot_ask_for_much() {
    let (mock, huge) = (Mock::start().await, varint(400 << 20));
    let array_of = |items| json!({"type": "array", "items": items});
    let long_name = json!({"type": "enum", "name": "E", "symbols": ["A".repeat(100_000)]});
    let cases: &[(Value, &[u8], ErrorKind, &str)] = &[
        (json!("string"), &huge, Malformed, "419430400 bytes are to follow, but 0 are left"),
        (json!("string"), b"\x01", Malformed, "negative"),
        (json!("string"), b"\x02\xff", Malformed, "UTF-8"),
        (json!("int"), &varint(1 << 31), Malformed, "32 bits"),
        (json!("int"), b"\x02\x02", Malformed, "1 bytes are left"),
        (json!("boolean"), b"\x02", Malformed, "boolean"),
        (json!(["null", "int"]), b"\x04", Malformed, "no index 2"),
        (json!({"type": "fixed", "name": "F", "size": 1_u64 << 40}), b"", Malformed, "to follow"),
        (array_of(json!("long")), &huge, Malformed, "cut off"),
        (array_of(json!("null")), &huge, LimitExceeded, "far more values than bytes"),
        (
            array_of(json!("null")),
            &[varint(i64::MIN), vec![0]].concat(),
            LimitExceeded,
            "far more values",
        ),
        (
            array_of(long_name),
            &[varint(100), vec![0; 101]].concat(),
            LimitExceeded,
            "its JSON is over",
        ),
        (record_of("R", json!([["r", "R"]])), b"", LimitExceeded, "nested over 100"),
        (decimal(10, 0), &[1; 50_000], LimitExceeded, "digits"),
        (decimal(1 << 30, 1 << 30), b"\x01", LimitExceeded, "digits"),
    ];
    for (schema, datum, kind, phrase) in cases {
        assert_fails(mock.as_json(&framed(mock.add("AVRO", schema), datum)).await, *kind, phrase);
    }
    let strings = Reader::<String>::avro(&mock.registry, &Schema::avro(r#""string""#)).unwrap();
    assert_fails(read(&strings, &framed(1, &huge)).await, Malformed, "are to follow");
    assert_eq!(read(&strings, &framed(1, b"\x02a\0\0")).await.unwrap(), "a");
}

#[tokio::test]
async fn the_deepest_datum_that_is_allowed_fits_the_stack() {
    #[derive(Debug, Deserialize)]
    struct Link {
        next: Option<Box<Link>>,
    }
    let (mock, schema) =
        (Mock::start().await, record_of("Link", json!([["next", ["null", "Link"]]])));
    let links = Reader::<Link>::avro(&mock.registry, &Schema::avro(schema.to_string())).unwrap();
    let id = mock.add("AVRO", schema);
    let chain = |length| framed(id, &[vec![2; length], vec![0]].concat());
    let longest = read(&links, &chain(49)).await.unwrap();
    assert_eq!(std::iter::successors(Some(&longest), |it| it.next.as_deref()).count(), 50);
    assert_eq!(mock.encode(&mock.as_json(&chain(49)).await.unwrap()).await.unwrap(), chain(49));
    assert_fails(read(&links, &chain(50)).await, LimitExceeded, "nested");
    assert_fails(read(&links, &chain(1_000_000)).await, LimitExceeded, "nested");
}

#[tokio::test]
async fn a_small_schema_cannot_ask_for_much() {
    let mock = Mock::start().await;
    let mut aliased = record_of("R", json!([["a", "int"]]));
    aliased["doc"] = "x".repeat(100_000).into();
    aliased["aliases"] = (0..10_000).map(|it| format!("A{it}")).collect();
    assert_fails(
        mock.as_json(&framed(mock.add("AVRO", aliased), b"\0")).await,
        LimitExceeded,
        "memory",
    );

    // Each type holds the one before it twice, so the last has 2^40 values and no bytes.
    let twice = |level: u32| {
        let field = |name| json!({"name": name, "type": format!("T{}", level - 1), "default": {}});
        record_of(&format!("T{level}"), json!([field("a"), field("b")]))
    };
    let levels = [record_of("T0", json!([]))].into_iter().chain((1..=40).map(twice));
    let id = mock.add("AVRO", Value::from_iter(levels));
    assert_fails(mock.as_json(&framed(id, &varint(40))).await, LimitExceeded, "far more values");
    assert_fails(mock.encode(r#"{"T40":{}}"#).await, LimitExceeded, "far more values");
}
