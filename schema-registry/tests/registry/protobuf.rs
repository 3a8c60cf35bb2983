//! Message indexes, imports, and Protobuf that is made to do harm.

use prost::Message;

use crate::support::ErrorKind::*;
use crate::support::*;

const FILE: &str = r#"syntax = "proto3"; package shop;
    message First { int64 id = 1; }
    message Second { message Inner { int64 id = 1; string full_name = 2; } int64 id = 1; }"#;

#[derive(PartialEq, Message)]
struct WithId {
    #[prost(int64, tag = "1")]
    id: i64,
}

fn writer(mock: &Mock, message: &str) -> Writer<WithId> {
    Writer::protobuf(&mock.registry, Schema::protobuf(FILE), message).unwrap()
}

#[tokio::test]
async fn indexes_lead_to_the_message() {
    let mock = Mock::start().await;
    for (message, indexes) in
        [("shop.First", &[0][..]), ("shop.Second", &[2, 2]), ("shop.Second.Inner", &[4, 2, 0])]
    {
        let reader = Reader::<WithId>::protobuf(&mock.registry, message);
        let value = write(&writer(&mock, message), &WithId { id: 7 }).await.unwrap();
        assert_eq!(value, framed(1, &[indexes, b"\x08\x07"].concat()));
        assert_eq!(read(&reader, &value).await.unwrap().id, 7);

        let bare =
            write_record(&writer(&mock, message).framing(Framing::Header), &WithId { id: 8 })
                .await
                .unwrap();
        assert_eq!(bare.value(), Some(&b"\x08\x08"[..]));
        assert_eq!(&bare.last_header("__value_schema_id").unwrap().value().unwrap()[17..], indexes);
        assert_eq!(reader.read(bare.as_record()).await.unwrap().id, 8);
    }
    assert_eq!(
        mock.as_json(&framed(1, b"\x04\x02\0\x08\x07")).await.unwrap(),
        r#"{"id":"7","fullName":""}"#
    );
    let first = Reader::<WithId>::protobuf(&mock.registry, "shop.First");
    assert_eq!(read(&first, &framed(1, b"\x02\0\x08\x07")).await.unwrap().id, 7);
    assert_fails(
        read(&first, &framed(1, b"\x02\x02")).await,
        Mismatch,
        "is a shop.Second, not a shop.First",
    );
    assert_fails(
        read(&first, &framed(1, b"\x02\x04")).await,
        Malformed,
        "no message at the indexes [2]",
    );
    assert_fails(read(&first, &framed(1, b"\x02\x01")).await, Malformed, "indexes [-1]");
    assert_fails(read(&first, &framed(1, &varint(1 << 40))).await, Malformed, "claims to have");
    assert_fails(read(&first, &framed(1, b"")).await, Malformed, "message indexes");
    assert_fails(
        read(&first, &framed(1, b"\0\x12\xff\xff\xff\xff\x07")).await,
        Malformed,
        "underflow",
    );
}

#[tokio::test]
async fn a_schema_that_is_there_as_text_is_not_registered_again() {
    let mock = Mock::start().await;
    let id = mock.add("PROTOBUF", FILE);
    assert_eq!(
        write(&writer(&mock, "shop.First"), &WithId { id: 0 }).await.unwrap(),
        framed(id, &[0])
    );
}

#[tokio::test]
async fn the_latest_schema_gives_the_indexes_and_must_agree_on_the_fields() {
    let mock = Mock::start().await;
    let latest = || writer(&mock, "shop.First").schema_choice(SchemaChoice::Latest);
    let id = mock.add(
        "PROTOBUF",
        "syntax = 'proto3'; package shop; message New {} message First { int32 id = 1; }",
    );
    assert_eq!(write(&latest(), &WithId { id: 0 }).await.unwrap(), framed(id, &[2, 2]));
    mock.add("PROTOBUF", "syntax = 'proto3'; package shop; message First { sint64 id = 1; }");
    assert_fails(
        write(&latest(), &WithId { id: 0 }).await,
        Mismatch,
        "another type for shop.First.id",
    );
    let misnamed = Writer::<WithId>::protobuf(&mock.registry, Schema::protobuf(FILE), "First");
    assert_fails(misnamed, Mismatch, "no message First, but shop.First, shop.Second");
}

#[tokio::test]
async fn imports_that_registries_know_need_no_reference_and_no_other_is_looked_for() {
    let mock = Mock::start().await;
    let text = r#"syntax = "proto3";
        import "confluent/meta.proto"; import "confluent/type/decimal.proto"; import "google/type/date.proto";
        message M {
            confluent.type.Decimal total = 1 [(confluent.field_meta) = { params: [{ key: "scale", value: "2" }] }];
            google.type.Date day = 2 [json_name = "on"];
        }"#;
    mock.registry.register("t-value", &Schema::protobuf(text)).await.unwrap();
    let json = r#"{"total":{"value":"BOI=","precision":0,"scale":2},"on":{"year":2024,"month":5,"day":1}}"#;
    assert_eq!(mock.as_json(&mock.encode(json).await.unwrap()).await.unwrap(), json);
    assert_fails(mock.encode(r#"{"totl":{}}"#).await, Mismatch, "totl");
    mock.add("PROTOBUF", text);
    assert_eq!(mock.as_json(&mock.encode(json).await.unwrap()).await.unwrap(), json);

    let id = mock.add("PROTOBUF", "syntax = 'proto3'; import 'Cargo.toml'; message M {}");
    assert_fails(mock.as_json(&framed(id, &[0])).await, BadSchema, "import 'Cargo.toml' not found");
}

fn wrapped(field: u8, inner: &[u8]) -> Vec<u8> {
    let mut bytes = vec![field << 3 | 2];
    prost::encoding::encode_varint(inner.len() as u64, &mut bytes);
    [&bytes, inner].concat()
}

#[tokio::test]
async fn depth_and_growth_are_bounded() {
    let mock = Mock::start().await;
    let wide = String::from_iter(
        (4..1000).map(|it| format!("int32 a_field_with_the_number_{it} = {it};")),
    );
    let text = format!(
        "syntax = 'proto3'; import 'google/protobuf/any.proto';
         message M {{ M next = 1; google.protobuf.Any any = 2; repeated Wide wide = 3; }} message Wide {{ {wide} }}"
    );
    let id = mock.add("PROTOBUF", text);
    let json =
        async |message: Vec<u8>| mock.as_json(&framed(id, &[vec![0], message].concat())).await;
    let chain = |length| (0..length).fold(Vec::new(), |inner, _| wrapped(1, &inner));
    let deepest = json(chain(99)).await.unwrap();
    assert_eq!(mock.encode(&deepest).await.unwrap()[6..], chain(99));
    assert_fails(json(chain(5000)).await, Malformed, "recursion limit");
    let in_any = |inner: Vec<u8>, _| {
        wrapped(2, &[wrapped(1, b"type.googleapis.com/M"), wrapped(2, &inner)].concat())
    };
    assert_fails(json((0..2000).fold(Vec::new(), in_any)).await, LimitExceeded, "nested over 100");
    let any_in_any = |inner: Vec<u8>, _| {
        [wrapped(1, b"type.googleapis.com/google.protobuf.Any"), wrapped(2, &inner)].concat()
    };
    assert_fails(
        json(wrapped(2, &(0..2000).fold(Vec::new(), any_in_any))).await,
        LimitExceeded,
        "nested over 100",
    );
    assert_fails(json(wrapped(3, &[]).repeat(100)).await, LimitExceeded, "its JSON is over");
}

#[tokio::test]
async fn a_schema_cannot_exhaust_the_stack_or_the_memory() {
    let mock = Mock::start().await;
    let json = async |text: String| mock.as_json(&framed(mock.add("PROTOBUF", text), &[0])).await;
    assert_fails(json("message M {".repeat(50_000)).await, BadSchema, "recursion limit");
    assert_fails(
        json(format!("message M {{ {}", "optional group G = 1 {".repeat(50_000))).await,
        BadSchema,
        "recursion limit",
    );
    let deep_option = format!(
        "import 'google/protobuf/descriptor.proto'; message M {{ optional M m = 1; }}
         extend google.protobuf.FileOptions {{ optional M o = 5000; }} option (o) = {{ {}{} }};",
        "m {".repeat(50_000),
        "}".repeat(50_000)
    );
    assert_eq!(json(deep_option).await.unwrap(), "{}");
    let messages = String::from_iter((0..1000).map(|it| format!("message M{it} {{}}")));
    assert_fails(
        json(format!("package {}; {messages}", "p".repeat(100_000))).await,
        LimitExceeded,
        "memory",
    );
}

#[tokio::test]
async fn indexes_count_the_nested_messages_that_the_text_declares() {
    let mock = Mock::start().await;
    // Confluent's registry writes the second form for a descriptor that it was given.
    let spelt_out = "repeated MEntry m = 1; message MEntry { option map_entry = true; string key = 1; int32 value = 2; }";
    for (map, index) in [("map<string, int32> m = 1;", 0), (spelt_out, 2)] {
        let id = mock.add(
            "PROTOBUF",
            format!(
                "syntax = 'proto3'; message Outer {{ {map} message Inner {{ int64 id = 1; }} }}"
            ),
        );
        assert_eq!(mock.as_json(&framed(id, &[4, 0, index, 8, 7])).await.unwrap(), r#"{"id":"7"}"#);
        assert_eq!(
            mock.as_json(&mock.encode(r#"{"m":{"a":1}}"#).await.unwrap()).await.unwrap(),
            r#"{"m":{"a":1}}"#
        );
    }
}

#[tokio::test]
async fn an_any_of_a_type_that_is_not_imported_keeps_its_bytes() {
    let mock = Mock::start().await;
    mock.add("PROTOBUF", "syntax = 'proto3'; import 'google/protobuf/any.proto'; message M { google.protobuf.Any a = 1; }");
    for json in [
        r#"{"a":{"@type":"type.googleapis.com/M"}}"#,
        r#"{"a":{"@type":"type.googleapis.com/Other","value":"CAc="}}"#,
    ] {
        assert_eq!(mock.as_json(&mock.encode(json).await.unwrap()).await.unwrap(), json);
    }
}

#[tokio::test]
async fn a_descriptor_that_protoc_would_never_make_is_an_error() {
    let mock = Mock::start().await;
    let with_entry = |fields| {
        format!(
            "syntax = 'proto3'; message M {{ repeated E e = 1; message E {{ option map_entry = true; {fields} }} }}"
        )
    };
    for (schema, phrase) in [
        ("YgF4".into(), "its syntax"),
        ("UAc=".into(), "an import that it does not have"),
        ("package google.protobuf; message Timestamp {}".into(), "the package"),
        (with_entry(""), "M.E is no entry of a map"),
        (with_entry("double key = 1; int32 value = 2;"), "M.E is no entry of a map"),
    ] {
        assert_fails(
            mock.as_json(&framed(mock.add("PROTOBUF", schema), b"\0\x0a\0")).await,
            BadSchema,
            phrase,
        );
    }
}
