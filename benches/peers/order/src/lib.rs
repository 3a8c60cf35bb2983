//! The struct that the Avro workloads read into. `java/AvroOrder.java` writes its records.

use peer::Sink;
use serde::Deserialize;

pub const SCHEMA: &str = include_str!("../order.avsc");

#[derive(Deserialize)]
pub struct Order {
    id: i64,
    customer: String,
    placed: i64,
    status: Status,
    note: Option<String>,
    /// No record has it. It is in the schema that `avro-evolved` reads with.
    #[serde(default)]
    discount: i64,
    items: Vec<Item>,
}

#[derive(Deserialize, Clone, Copy)]
enum Status {
    Open,
    Paid,
    Sent,
}

#[derive(Deserialize)]
struct Item {
    name: String,
    quantity: i32,
    cents: i64,
}

/// A later version of the schema, with one more field.
pub fn evolved_schema() -> String {
    let items = r#"{"name": "items""#;
    SCHEMA.replace(
        items,
        &format!(r#"{{"name": "discount", "type": "long", "default": 0}}, {items}"#),
    )
}

impl Order {
    /// The customer counts as the key, and the sum of all else as the value.
    #[inline]
    pub fn add_to(&self, sink: &mut Sink) {
        let items =
            self.items.iter().map(|it| it.name.len() as i64 + i64::from(it.quantity) + it.cents);
        let note = self.note.as_ref().map_or(0, String::len) as i64;
        let sum =
            self.id + self.placed + self.status as i64 + note + self.discount + items.sum::<i64>();
        sink.add(Some(self.customer.as_bytes()), Some(&sum.to_le_bytes()));
    }
}
