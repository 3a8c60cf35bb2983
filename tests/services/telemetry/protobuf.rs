//! Reads the pushes that the embedded broker keeps. Java's own parser is the judge in `exporter`.

use std::collections::BTreeMap;

use gracchus_mock::MetricsPush;

pub type Labels = BTreeMap<String, String>;

#[derive(Debug)]
pub struct Point {
    pub name: String,
    pub value: f64,
    /// Of a sum: 1 for a delta, and 2 if it is cumulative.
    pub temporality: Option<u64>,
    pub labels: Labels,
    pub resource: Labels,
}

pub fn points(push: &MetricsPush) -> Vec<Point> {
    let mut points = Vec::new();
    for resource_metrics in all(push.data(), 1) {
        for metric in all(one(resource_metrics, 2), 2) {
            let sum = all(metric, 7).pop();
            let number = one(sum.unwrap_or_else(|| one(metric, 5)), 1);
            points.push(Point {
                name: text(one(metric, 1)),
                value: f64::from_le_bytes(one(number, 4).try_into().unwrap()),
                temporality: sum.map(|sum| varint(&mut one(sum, 2))),
                labels: labels(all(number, 7)),
                resource: labels(all(one(resource_metrics, 1), 1)),
            });
        }
    }
    points
}

fn labels(attributes: Vec<&[u8]>) -> Labels {
    attributes.into_iter().map(|pair| (text(one(pair, 1)), text(one(one(pair, 2), 1)))).collect()
}

fn text(bytes: &[u8]) -> String {
    str::from_utf8(bytes).unwrap().to_owned()
}

fn one(message: &[u8], field: u64) -> &[u8] {
    let [only] = all(message, field).try_into().unwrap();
    only
}

fn all(mut message: &[u8], field: u64) -> Vec<&[u8]> {
    let mut found = Vec::new();
    while !message.is_empty() {
        let tag = varint(&mut message);
        let len = match tag & 7 {
            0 => message.iter().position(|byte| *byte < 0x80).unwrap() + 1,
            1 => 8,
            _ => varint(&mut message) as usize,
        };
        let value = message.split_off(..len).unwrap();
        found.extend((tag >> 3 == field).then_some(value));
    }
    found
}

fn varint(bytes: &mut &[u8]) -> u64 {
    let byte = u64::from(*bytes.split_off_first().unwrap());
    if byte < 0x80 { byte } else { (byte & 0x7f) | varint(bytes) << 7 }
}
