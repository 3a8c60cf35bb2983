use prost::Message;

use super::*;

test_support::real_only!(with_a_prefix, with_a_header);

const MESSAGE: &str = "shop.Basket.Line";

#[derive(Clone, PartialEq, Message)]
struct Money {
    #[prost(sint64, tag = "1")]
    cents: i64,
}

#[derive(Clone, PartialEq, Message)]
struct Timestamp {
    #[prost(int64, tag = "1")]
    seconds: i64,
}

#[derive(Clone, PartialEq, Message)]
struct Old {
    #[prost(message, optional, tag = "1")]
    unit_price: Option<Money>,
    #[prost(message, optional, tag = "2")]
    added: Option<Timestamp>,
}

#[derive(Clone, PartialEq, Message)]
struct New {
    #[prost(message, optional, tag = "1")]
    unit_price: Option<Money>,
    #[prost(message, optional, tag = "2")]
    added: Option<Timestamp>,
    #[prost(string, tag = "3")]
    note: String,
}

/// The message is nested in the second, and behind the entry type of a map.
fn line(more_fields: &str) -> (Value, Schema) {
    let text = format!(
        r#"syntax = "proto3"; package shop; import "money.proto"; import "google/protobuf/timestamp.proto";
        message Other {{}}
        message Basket {{
            map<string, Line> lines = 1;
            message Line {{ Money unit_price = 1; google.protobuf.Timestamp added = 2; {more_fields} }}
        }}"#
    );
    let money = r#"syntax = "proto3"; package shop; message Money { sint64 cents = 1; }"#;
    describe(Format::Protobuf, &text, ("money.proto", money), MESSAGE)
}

async fn with_a_prefix(kafka: RealKafka) {
    evolution(Court::open(&kafka, Framing::Prefix).await).await;
}

async fn with_a_header(kafka: RealKafka) {
    evolution(Court::open(&kafka, Framing::Header).await).await;
}

async fn evolution(court: Court) {
    let ((their_old, our_old), (their_new, our_new)) = (line(""), line("string note = 3;"));
    let plain = "unit_price { cents: -5 } added { seconds: 60 }";
    let noted = &format!("{plain} note: 'hi'");
    let old =
        Some(Old { unit_price: Some(Money { cents: -5 }), added: Some(Timestamp { seconds: 60 }) });
    let new = |note: &str| {
        old.clone().map(|Old { unit_price, added }| New { unit_price, added, note: note.into() })
    };
    let as_json =
        json!({"unitPrice": {"cents": "-5"}, "added": "1970-01-01T00:01:00Z", "note": "hi"});

    court
        .write(
            0,
            Writer::protobuf(&court.registry(), our_old, MESSAGE).unwrap(),
            &[old.clone(), None],
        )
        .await;
    court
        .write(2, Writer::protobuf(&court.registry(), our_new, MESSAGE).unwrap(), &[new("hi")])
        .await;
    court
        .write(3, Writer::dynamic_message(&court.registry(), MESSAGE), &[Some(as_json.clone())])
        .await;
    let steps: &[(_, _, _, &[&str])] = &[
        (READS, 0, &their_old, &[plain, "None", plain, plain]),
        (READS, 0, &their_new, &[plain, "None", noted, noted]),
        (WRITES, 4, &their_old, &[plain, "None"]),
        (WRITES, 6, &their_new, &[noted]),
    ];
    court.python(steps).await;
    let as_old = court.read_all(Reader::<Old>::protobuf(&court.registry(), MESSAGE)).await;
    assert_eq!(as_old[4..], [old.clone(), None, old.clone()]);
    let as_new = court.read_all(Reader::protobuf(&court.registry(), MESSAGE)).await;
    assert_eq!(as_new, [new(""), None, new("hi"), new("hi"), new(""), None, new("hi")]);
    assert_eq!(court.read_all_as_json().await[6], as_json);
}
