//! Old and new records, read as the reader's own schema has them.

use serde::{Deserialize, Serialize};

use crate::support::ErrorKind::*;
use crate::support::*;

async fn resolve(written: &Value, json: &str, read_as: &Value) -> Result<String> {
    let mock = Mock::start().await;
    mock.add("AVRO", written);
    let reader =
        Reader::<Box<RawValue>>::avro_dynamic(&mock.registry, &Schema::avro(read_as.to_string()))?;
    read(&reader, &mock.encode(json).await.unwrap()).await.map(|it| it.get().into())
}

fn symbols(symbols: &[&str]) -> Value {
    json!({"type": "enum", "name": "E", "symbols": symbols})
}

fn with(mut schema: Value, key: &str, value: Value) -> Value {
    schema[key] = value;
    schema
}

#[tokio::test]
async fn avros_rules_are_followed() {
    let abc = record_of(
        "R",
        json!([["a", "int"], ["b", {"type": "array", "items": "string"}], ["c", "float"]]),
    );
    let abc_value = r#"{"a":1,"b":["x"],"c":0.5}"#;
    let [created, deleted] =
        ["Created", "Deleted"].map(|name| record_of(name, json!([["id", "long"]])));
    let defaults = json!([
        {"name": "n", "type": ["null", "int"], "default": null},
        {"name": "s", "type": ["null", "string"], "default": "x"},
        {"name": "d", "type": decimal(4, 2), "default": "\u{4}\u{e2}"},
        {"name": "r", "type": record_of("I", json!([{"name": "i", "type": "int", "default": 3}])), "default": {}},
    ]);
    let list = |value| record_of("L", json!([["v", value], ["next", ["null", "L"]]]));
    let map_of = |values| json!({"type": "map", "values": values});
    for (written, json, read_as, expected) in [
        (abc.clone(), abc_value, record_of("R", json!([["c", "double"]])), r#"{"c":0.5}"#),
        (
            abc.clone(),
            abc_value,
            record_of("R", json!([["c", "float"], ["a", "double"]])),
            r#"{"c":0.5,"a":1.0}"#,
        ),
        (
            abc.clone(),
            abc_value,
            record_of("R", json!([{"name": "z", "type": "long", "aliases": ["a"], "default": 9}])),
            r#"{"z":1}"#,
        ),
        (
            abc.clone(),
            abc_value,
            record_of("other.R", defaults),
            r#"{"n":null,"s":"x","d":"12.50","r":{"i":3}}"#,
        ),
        (
            abc,
            abc_value,
            with(record_of("S", json!([["a", ["null", "long"]]])), "aliases", json!(["R"])),
            r#"{"a":1}"#,
        ),
        (
            json!([created, deleted]),
            r#"{"Deleted":{"id":1}}"#,
            json!(["null", created, deleted]),
            r#"{"Deleted":{"id":1}}"#,
        ),
        (json!("long"), "1", json!(["double", "long"]), r#"{"long":1}"#),
        (json!(["int", "string"]), r#"{"int":1}"#, json!("float"), "1.0"),
        (json!("bytes"), r#""YQ==""#, json!("string"), r#""a""#),
        (symbols(&["A", "B"]), r#""B""#, symbols(&["B", "A"]), r#""B""#),
        (
            symbols(&["A", "B"]),
            r#""B""#,
            with(symbols(&["X", "A"]), "default", json!("X")),
            r#""X""#,
        ),
        (
            list("int"),
            r#"{"v":1,"next":{"v":2,"next":null}}"#,
            list("double"),
            r#"{"v":1.0,"next":{"v":2.0,"next":null}}"#,
        ),
        (map_of("int"), r#"{"k":1}"#, map_of("double"), r#"{"k":1.0}"#),
        (decimal(4, 2), "1", decimal(9, 2), r#""1.00""#),
    ] {
        assert_eq!(
            resolve(&written, json, &read_as).await.unwrap(),
            expected,
            "{written} as {read_as}"
        );
    }
}

#[tokio::test]
async fn what_does_not_fit_says_where() {
    let of = |field: Value| record_of("R", json!([["a", field]]));
    let [millis, micros] = ["timestamp-millis", "timestamp-micros"].map(|it| logical("long", it));
    for (written, json, read_as, phrase) in [
        (of(json!("long")), r#"{"a":1}"#, of(json!("int")), "field a: long cannot be read as int"),
        (
            of(json!("int")),
            r#"{"a":1}"#,
            record_of("R", json!([["b", "int"]])),
            "field b: it is absent",
        ),
        (
            of(json!("int")),
            r#"{"a":1}"#,
            record_of("S", json!([["a", "int"]])),
            "R cannot be read as S",
        ),
        (json!(["int", "string"]), r#""x""#, json!(["null", "int"]), "no branch for string"),
        (symbols(&["A", "B"]), r#""B""#, symbols(&["A"]), "no symbol B"),
        (millis, "1", micros, "timestamp-millis cannot be read as timestamp-micros"),
        (decimal(4, 2), "1", decimal(4, 1), "decimal(4, 2) cannot"),
    ] {
        assert_fails(resolve(&written, json, &read_as).await, Mismatch, phrase);
    }
}

#[tokio::test]
async fn a_union_of_records_is_an_enum() {
    #[derive(Debug, PartialEq, Serialize, Deserialize)]
    enum Event {
        Created { id: i64 },
        Deleted { id: i64 },
    }
    let [created, deleted] =
        ["Created", "Deleted"].map(|name| record_of(name, json!([["id", "long"]])));
    let (mock, both) = (Mock::start().await, Schema::avro(json!([created, deleted]).to_string()));
    let events = Reader::<Event>::avro(&mock.registry, &both).unwrap();
    let alone = framed(mock.add("AVRO", &deleted), b"\x0e");
    assert_eq!(read(&events, &alone).await.unwrap(), Event::Deleted { id: 7 });
    let written =
        write(&Writer::avro(&mock.registry, both).unwrap(), &Event::Deleted { id: 8 }).await;
    assert_eq!(read(&events, &written.unwrap()).await.unwrap(), Event::Deleted { id: 8 });
}

#[tokio::test]
async fn a_type_that_does_not_fit_its_own_schema_is_refused_before_any_record() {
    let registry = Mock::start().await.registry;
    let reader =
        |schema: Value| Reader::<Order>::avro(&registry, &Schema::avro(schema.to_string()));
    assert_fails(reader(record_of("Value", json!([["id", "long"]]))), Config, "name: Order");
    assert_fails(reader(record_of("Order", json!([["id", ["null", "string"]]]))), Config, "i64");
    assert_fails(
        reader(record_of("Order", json!([["key", "long"]]))),
        Config,
        "missing field `id`",
    );
    assert_fails(reader(record_of("Order", json!([["id", "Other"]]))), BadSchema, "Other");
    assert_fails(Reader::<Order>::avro(&registry, &Schema::json("{}")), Mismatch, "not Avro");
}

#[tokio::test]
async fn a_schema_is_read_however_its_file_was_saved_and_whatever_its_defaults() {
    let mock = Mock::start().await;
    let saved = Schema::avro(format!("\u{feff}{}\r\n", ORDER.replace('\n', "\r\n")));
    let sloppy = record_of(
        "Order",
        json!([["id", "long"], {"name": "note", "type": "string", "default": null}]),
    );
    let value = framed(mock.add("AVRO", sloppy), b"\x02\0");
    assert_eq!(
        read(&Reader::<Order>::avro(&mock.registry, &saved).unwrap(), &value).await.unwrap().id,
        1
    );
}

#[tokio::test]
async fn names_that_only_java_allows_are_read() {
    let inner = json!({"type": "enum", "name": "Outer$Kind", "symbols": ["A"]});
    let mut schema =
        record_of("Value", json!([["a", inner], ["b", ["int", "my-server.2nd.Outer$Kind"]]]));
    schema["namespace"] = "my-server.2nd".into();
    let json = r#"{"a":"A","b":{"my-server.2nd.Outer$Kind":"A"}}"#;
    assert_eq!(resolve(&schema, json, &schema).await.unwrap(), json);
}
