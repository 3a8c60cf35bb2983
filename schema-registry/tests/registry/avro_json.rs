//! Avro's JSON form, byte for byte.

use apache_avro::reader::datum::GenericDatumReader;
use apache_avro::writer::datum::GenericDatumWriter;
use fastrand::Rng;

use crate::support::ErrorKind::*;
use crate::support::*;

fn fixed(size: usize, more: Value) -> Value {
    let mut fixed = json!({"type": "fixed", "name": "F", "size": size});
    fixed.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    fixed
}

#[tokio::test]
async fn each_type_makes_the_round_trip() {
    let point = record_of("geo.Point", json!([["y", "int"], ["x", "int"]]));
    let of_ints = json!({"type": "map", "values": "int"});
    let money = fixed(3, json!({"logicalType": "decimal", "precision": 6, "scale": 2}));
    let uuid = [
        0x12, 0x3e, 0x45, 0x67, 0xe8, 0x9b, 0x12, 0xd3, 0xa4, 0x56, 0x42, 0x66, 0x14, 0x17, 0x40, 0,
    ];
    let cases: &[(Value, &str, &[u8])] = &[
        (json!("long"), "-9223372036854775808", &varint(i64::MIN)),
        (json!("float"), "0.1", &0.1_f32.to_le_bytes()),
        (json!("double"), r#""-Infinity""#, &f64::NEG_INFINITY.to_le_bytes()),
        (json!("double"), r#""NaN""#, &f64::NAN.to_le_bytes()),
        (json!("string"), r#""é\n""#, b"\x06\xc3\xa9\n"),
        // Alone, they have no length.
        (json!("bytes"), r#""/wA=""#, b"\xff\0"),
        (json!(["null", "bytes"]), r#""/wA=""#, b"\x02\x04\xff\0"),
        (json!(["string", "null"]), "null", b"\x02"),
        (json!(["null", "int", point]), r#"{"geo.Point":{"y":1,"x":2}}"#, b"\x04\x02\x04"),
        (json!(["int", "long"]), r#"{"long":1}"#, b"\x02\x02"),
        (json!(["null", of_ints]), r#"{"map":1}"#, b"\x02\x02\x06map\x02\0"),
        (json!({"type": "array", "items": "boolean"}), "[true,false]", b"\x04\x01\0\0"),
        (json!({"type": "enum", "name": "E", "symbols": ["A", "B"]}), r#""B""#, b"\x02"),
        (money.clone(), r#""-0.01""#, b"\xff\xff\xff"),
        (money, r#""12.50""#, b"\0\x04\xe2"),
        (decimal(30, 0), r#""18446744073709551616""#, b"\x01\0\0\0\0\0\0\0\0"),
        (logical("bytes", "big-decimal"), r#""1e3""#, b"\x02\x01\x05"),
        (logical("int", "date"), r#""1969-12-31""#, b"\x01"),
        (logical("int", "date"), "2147483647", &varint(i32::MAX.into())),
        (logical("int", "time-millis"), r#""00:00:01.5""#, &varint(1500)),
        (logical("long", "time-micros"), "86400000000", &varint(86_400_000_000)),
        (
            logical("long", "timestamp-millis"),
            r#""2024-05-01T12:00:00.25Z""#,
            &varint(1_714_564_800_250),
        ),
        (logical("long", "timestamp-micros"), r#""1969-12-31T23:59:59.999999Z""#, b"\x01"),
        (logical("long", "timestamp-millis"), "9223372036854775807", &varint(i64::MAX)),
        (logical("long", "local-timestamp-nanos"), r#""1970-01-01T00:00:00.000000001""#, b"\x02"),
        (logical("string", "uuid"), r#""No-UUID""#, b"\x0eNo-UUID"),
        (
            fixed(16, json!({"logicalType": "uuid"})),
            r#""123e4567-e89b-12d3-a456-426614174000""#,
            &uuid,
        ),
        (
            fixed(12, json!({"logicalType": "duration"})),
            r#"{"months":1,"days":2,"millis":3}"#,
            b"\x01\0\0\0\x02\0\0\0\x03\0\0\0",
        ),
    ];
    for (schema, json, datum) in cases {
        let mock = Mock::start().await;
        let value = framed(mock.add("AVRO", schema), datum);
        assert_eq!(mock.as_json(&value).await.unwrap(), *json, "{schema}");
        assert_eq!(mock.encode(json).await.unwrap(), value, "{schema}");
    }
}

#[tokio::test]
async fn other_spellings_are_taken_if_they_leave_no_doubt() {
    let with_default = record_of("R", json!([{"name": "a", "type": "bytes", "default": "\u{ff}"}]));
    for (schema, given, printed) in [
        (json!(["null", "string"]), r#"{"string": "x"}"#, r#""x""#),
        (json!(["null", "string", "double"]), "1", r#"{"double":1.0}"#),
        (json!("int"), "7.0", "7"),
        (decimal(30, 2), "1234567890123456789012.5", r#""1234567890123456789012.50""#),
        (logical("long", "timestamp-millis"), "1000", r#""1970-01-01T00:00:01Z""#),
        (
            logical("long", "timestamp-millis"),
            r#""1970-01-01 02:00:00+02:00""#,
            r#""1970-01-01T00:00:00Z""#,
        ),
        (with_default, "{}", r#"{"a":"/w=="}"#),
    ] {
        let mock = Mock::start().await;
        mock.add("AVRO", &schema);
        assert_eq!(mock.as_json(&mock.encode(given).await.unwrap()).await.unwrap(), printed);
    }
}

#[tokio::test]
async fn nothing_is_rounded_dropped_or_guessed() {
    let lines = record_of(
        "R",
        json!([["lines", {"type": "array", "items": record_of("L", json!([["n", "int"]]))}]]),
    );
    for (schema, given, phrase) in [
        (
            lines.clone(),
            r#"{"lines":[{"n":1},{"n":"2"}]}"#,
            "field lines: item 1: field n: expected a whole number",
        ),
        (lines.clone(), r#"{"lines":[],"line":[]}"#, r#"no field "line""#),
        (lines, "{}", "field lines: it is absent"),
        (json!("int"), "2147483648", "32 bits"),
        (json!("long"), "1.5", "whole number"),
        (json!("float"), "1e39", "range"),
        (json!(["int", "long"]), "1", "one of int, long"),
        (decimal(4, 2), r#""1.234""#, "does not fit"),
        (decimal(4, 2), "100", "does not fit"),
        (fixed(2, json!({})), r#""AA==""#, "2 bytes"),
        (logical("int", "date"), r#""2024-05-01T12:00""#, "too exact"),
        (logical("long", "timestamp-millis"), r#""2024-05-01T12:00:00.0001Z""#, "too exact"),
        (logical("long", "timestamp-millis"), r#""2024-05-01T12:00:00""#, "no timestamp-millis"),
        (
            logical("long", "local-timestamp-millis"),
            r#""2024-05-01T12:00:00+02:00""#,
            "no time zone",
        ),
        (logical("int", "time-millis"), r#""12:00:00+02:00""#, "no time zone"),
    ] {
        let mock = Mock::start().await;
        mock.add("AVRO", &schema);
        assert_fails(mock.encode(given).await, Mismatch, phrase);
    }
}

/// A schema, and a value of it in the JSON form. Its names end in `count`.
fn random(rng: &mut Rng, count: &mut u32, depth: u32) -> (Value, Value) {
    *count += 1;
    let name = format!("T{count}");
    match rng.u8(..if depth < 4 { 11 } else { 6 }) {
        0 => (json!("long"), json!(rng.i64(..) >> rng.u8(..64))),
        1 => (json!("double"), json!(f64::from_bits(rng.u64(..0x7fe0 << 48)))),
        2 => (json!("string"), json!(String::from_iter((0..rng.u8(..4)).map(|_| rng.char(..))))),
        3 => (json!("boolean"), json!(rng.bool())),
        4 => (
            json!({"type": "enum", "name": name, "symbols": ["A", "B"]}),
            json!(rng.choice(["A", "B"])),
        ),
        5 => (decimal(12, 3), json!(format!("{}.{:03}", rng.i32(..-1) / 3, rng.u16(..1000)))),
        6 => {
            let (items, item) = random(rng, count, depth + 1);
            (json!({"type": "array", "items": items}), json!(vec![item; rng.usize(..3)]))
        }
        7 => {
            let (values, value) = random(rng, count, depth + 1);
            (json!({"type": "map", "values": values}), json!({"map": value, "b": value}))
        }
        kind => {
            let (fields, values): (Vec<_>, serde_json::Map<_, _>) = (0..rng.u8(..4))
                .map(|index| (format!("f{index}"), random(rng, count, depth + 1)))
                .map(|(name, (schema, value))| (json!([name, schema]), (name, value)))
                .unzip();
            let record = record_of(&name, fields.into());
            match kind {
                8 => (record, values.into()),
                9 => (json!(["null", record]), values.into()),
                _ => (json!(["int", record, "null"]), json!({name: values})),
            }
        }
    }
}

#[tokio::test]
async fn random_values_survive_being_rewritten_by_apache_avro() {
    let (mock, mut rng) = (Mock::start().await, Rng::with_seed(1));
    for round in 0..60 {
        let (schema, value) = random(&mut rng, &mut 0, 0);
        let (schema, value) =
            (record_of(&format!("R{round}"), json!([["it", schema]])), json!({"it": value}));
        let id = mock.add("AVRO", &schema);
        let ours = mock.encode(&value.to_string()).await.unwrap();

        let parsed = apache_avro::Schema::parse(schema).unwrap();
        let theirs =
            GenericDatumReader::builder(&parsed).build().unwrap().read_value(&mut &ours[5..]);
        let theirs = GenericDatumWriter::builder(&parsed)
            .build()
            .unwrap()
            .write_value_to_vec(theirs.unwrap());
        let printed = mock.as_json(&framed(id, &theirs.unwrap())).await.unwrap();
        assert_eq!(serde_json::from_str::<Value>(&printed).unwrap(), value);
    }
}
