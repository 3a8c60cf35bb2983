use serde::{Deserialize, Serialize};

use super::*;

test_support::real_only!(with_a_prefix, with_a_header);

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
struct Customer {
    name: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename = "Order")]
struct Old {
    id: i64,
    customer: Customer,
    placed: i64,
    #[serde(with = "apache_avro::serde::bytes")]
    total: Vec<u8>,
    retired: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename = "Order")]
struct New {
    customer: Customer,
    id: i64,
    placed: i64,
    #[serde(with = "apache_avro::serde::bytes")]
    total: Vec<u8>,
    note: Option<String>,
}

fn order(fields: Value) -> (Value, Schema) {
    let customer = record_of("shop.Customer", json!([["name", "string"]])).to_string();
    describe(
        Format::Avro,
        &record_of("shop.Order", fields).to_string(),
        ("shop.Customer", &customer),
        "",
    )
}

async fn with_a_prefix(kafka: RealKafka) {
    evolution(Court::open(&kafka, Framing::Prefix).await).await;
    logical_types(Court::open(&kafka, Framing::Prefix).await).await;
}

async fn with_a_header(kafka: RealKafka) {
    evolution(Court::open(&kafka, Framing::Header).await).await;
}

async fn evolution(court: Court) {
    let (id, customer) = (json!(["id", "long"]), json!(["customer", "shop.Customer"]));
    let (placed, total) =
        (json!(["placed", logical("long", "timestamp-millis")]), json!(["total", decimal(9, 2)]));
    let (their_old, our_old) = order(
        json!([id, customer, placed, total, {"name": "retired", "type": "boolean", "default": false}]),
    );
    let (their_new, our_new) = order(
        json!([customer, id, placed, total, {"name": "note", "type": ["null", "string"], "default": null}]),
    );
    let python = |more: &str| {
        format!(
            "dict(id=7, customer={{'name': 'Åsa'}}, placed=datetime(2024, 5, 1, 12, tzinfo=timezone.utc), total=Decimal('-12.50'), {more})"
        )
    };
    let [retired, not_retired, noted, not_noted] =
        ["retired=True", "retired=False", "note='hi'", "note=None"].map(python);
    let (customer, placed, total) =
        (Customer { name: "Åsa".into() }, 1_714_564_800_000, vec![0xfb, 0x1e]);
    let old = |retired| {
        Some(Old { id: 7, customer: customer.clone(), placed, total: total.clone(), retired })
    };
    let new = |note: Option<&str>| {
        Some(New {
            id: 7,
            customer: customer.clone(),
            placed,
            total: total.clone(),
            note: note.map(Into::into),
        })
    };

    court
        .write(0, Writer::avro(&court.registry(), our_old.clone()).unwrap(), &[old(true), None])
        .await;
    court
        .write(2, Writer::avro(&court.registry(), our_new.clone()).unwrap(), &[new(Some("hi"))])
        .await;
    let steps: &[(_, _, _, &[&str])] = &[
        (READS, 0, &their_old, &[&retired, "None", &not_retired]),
        (READS, 0, &their_new, &[&not_noted, "None", &noted]),
        (WRITES, 3, &their_old, &[&retired, "None"]),
        (WRITES, 5, &their_new, &[&noted]),
    ];
    court.python(steps).await;
    let as_old = court.read_all(Reader::avro(&court.registry(), &our_old).unwrap()).await;
    assert_eq!(as_old, [old(true), None, old(false), old(true), None, old(false)]);
    let as_new = court.read_all(Reader::avro(&court.registry(), &our_new).unwrap()).await;
    assert_eq!(as_new, [new(None), None, new(Some("hi")), new(None), None, new(Some("hi"))]);
}

async fn logical_types(court: Court) {
    let (theirs, _) = order(json!([
        ["day", logical("int", "date")],
        ["at", logical("long", "time-micros")],
        ["placed", logical("long", "timestamp-micros")],
        ["local", logical("long", "local-timestamp-millis")],
        ["key", logical("string", "uuid")],
        ["total", {"type": "fixed", "name": "Money", "size": 16, "logicalType": "decimal", "precision": 30, "scale": 4}],
        ["raw", "bytes"],
        ["payer", ["null", "long", "shop.Customer"]],
        ["lines", {"type": "map", "values": {"type": "array", "items": ["null", "double"]}}],
    ]));
    let python = "dict(day=date(1960, 2, 29), at=time(23, 59, 59, 1), placed=datetime(2024, 5, 1, 12, 0, 0, 5, timezone.utc), \
        local=datetime(2024, 5, 1, 12), key=UUID(int=1), total=Decimal('-12345678901234567890.0001'), raw=b'\\xff\\0', \
        payer={'name': 'Bo'}, lines={'a': [0.1, None]})";
    let ours = json!({
        "day": "1960-02-29", "at": "23:59:59.000001", "placed": "2024-05-01T12:00:00.000005Z", "local": "2024-05-01T12:00:00",
        "key": "00000000-0000-0000-0000-000000000001", "total": "-12345678901234567890.0001", "raw": "/wA=",
        "payer": {"shop.Customer": {"name": "Bo"}}, "lines": {"a": [0.1, null]},
    });
    court.python(&[(WRITES, 0, &theirs, &[python])]).await;
    assert_eq!(court.read_all_as_json().await, json!([ours]));
    court.write(1, Writer::dynamic(&court.registry()), &[Some(ours)]).await;
    court.python(&[(READS, 1, &theirs, &[python])]).await;
}
