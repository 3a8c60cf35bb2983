use serde::{Deserialize, Serialize};

use super::*;

test_support::real_only!(with_a_prefix, with_a_header);

#[derive(Debug, PartialEq, Serialize, Deserialize)]
struct Old {
    customer: Value,
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
struct New {
    customer: Value,
    note: Option<String>,
}

fn order(properties: Value) -> (Value, Schema) {
    let customer =
        json!({"type": "object", "properties": {"name": {"type": "string"}}, "required": ["name"]});
    let order = json!({"title": "Order", "type": "object", "properties": properties});
    describe(Format::Json, &order.to_string(), ("customer.json", &customer.to_string()), "")
}

async fn with_a_prefix(kafka: RealKafka) {
    evolution(Court::open(&kafka, Framing::Prefix).await).await;
}

async fn with_a_header(kafka: RealKafka) {
    evolution(Court::open(&kafka, Framing::Header).await).await;
}

async fn evolution(court: Court) {
    let (their_old, our_old) = order(json!({"customer": {"$ref": "customer.json"}}));
    let (their_new, our_new) =
        order(json!({"customer": {"$ref": "customer.json"}, "note": {"type": "string"}}));
    let (plain, noted) =
        ("dict(customer={'name': 'Åsa'})", "dict(customer={'name': 'Åsa'}, note='hi')");
    let old = || Some(Old { customer: json!({"name": "Åsa"}) });
    let new = |note: Option<&str>| {
        old().map(|Old { customer }| New { customer, note: note.map(Into::into) })
    };

    court.write(0, Writer::json(&court.registry(), our_old).unwrap(), &[old(), None]).await;
    court.write(2, Writer::json(&court.registry(), our_new).unwrap(), &[new(Some("hi"))]).await;
    let steps: &[(_, _, _, &[&str])] = &[
        (READS, 0, &their_old, &[plain, "None", noted]),
        (READS, 0, &their_new, &[plain, "None", noted]),
        (WRITES, 3, &their_old, &[plain, "None"]),
        (WRITES, 5, &their_new, &[noted]),
    ];
    court.python(steps).await;
    let validating = Registry::builder(&court.url).validate_json(true).build().unwrap();
    assert_eq!(
        court.read_all(Reader::json(&validating)).await,
        [old(), None, old(), old(), None, old()]
    );
    assert_eq!(
        court.read_all(Reader::json(&validating)).await[3..],
        [new(None), None, new(Some("hi"))]
    );
    assert_eq!(court.read_all_as_json().await[5], json!(new(Some("hi"))));
}
