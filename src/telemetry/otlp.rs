//! Writes OpenTelemetry's `MetricsData` as protobuf: one resource, with gauges and sums of doubles.
//!
//! The constants are the numbers of fields in OpenTelemetry's schema, named `MESSAGE_FIELD`.

const DATA_RESOURCE_METRICS: u8 = 1;
const RESOURCE_METRICS_RESOURCE: u8 = 1;
const RESOURCE_METRICS_SCOPE_METRICS: u8 = 2;
const RESOURCE_ATTRIBUTES: u8 = 1;
const SCOPE_METRICS_METRICS: u8 = 2;
const METRIC_NAME: u8 = 1;
const METRIC_GAUGE: u8 = 5;
const METRIC_SUM: u8 = 7;
const GAUGE_OR_SUM_POINTS: u8 = 1;
const SUM_TEMPORALITY: u8 = 2;
const SUM_IS_MONOTONIC: u8 = 3;
const POINT_START_TIME: u8 = 2;
const POINT_TIME: u8 = 3;
const POINT_AS_DOUBLE: u8 = 4;
const POINT_ATTRIBUTES: u8 = 7;
const ATTRIBUTE_KEY: u8 = 1;
const ATTRIBUTE_VALUE: u8 = 2;
const VALUE_STRING: u8 = 1;

/// The most that the two messages around the metrics add: a tag and a length each.
const MAX_FRAMING: usize = 2 * (1 + 5);

pub(crate) type Label = (&'static str, String);

#[derive(Debug, Clone, PartialEq)]
pub(super) struct Point {
    pub name: String,
    pub label: Option<Label>,
    pub kind: Kind,
    pub value: f64,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Kind {
    Gauge,
    /// It has been counting since this time, in milliseconds since the epoch.
    Sum {
        temporality: Temporality,
        since: i64,
    },
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Temporality {
    Delta = 1,
    Cumulative = 2,
}

/// Encodes as many of the first `points` as fit `max_bytes`, and gives their number too.
pub(super) fn encode(
    labels: &[Label],
    points: &[Point],
    time: i64,
    max_bytes: usize,
) -> (Vec<u8>, usize) {
    let resource = labels.iter().fold(Message::default(), |resource, label| {
        resource.nested(RESOURCE_ATTRIBUTES, attribute(label))
    });
    let resource_metrics = Message::default().nested(RESOURCE_METRICS_RESOURCE, resource);
    let room = max_bytes.saturating_sub(resource_metrics.0.len() + MAX_FRAMING);
    let (mut scope_metrics, mut fitting) = (Message::default(), 0);
    for point in points {
        let field = Message::default().nested(SCOPE_METRICS_METRICS, metric(point, time));
        if scope_metrics.0.len() + field.0.len() > room {
            break;
        }
        scope_metrics.0.extend(field.0);
        fitting += 1;
    }
    if fitting == 0 {
        return (Vec::new(), 0);
    }
    let resource_metrics = resource_metrics.nested(RESOURCE_METRICS_SCOPE_METRICS, scope_metrics);
    (Message::default().nested(DATA_RESOURCE_METRICS, resource_metrics).0, fitting)
}

/// Each point is a metric of its own, as Java's are. Some exporters read only a metric's first.
fn metric(point: &Point, time: i64) -> Message {
    let mut number = Message::default()
        .fixed(POINT_TIME, nanoseconds(time))
        .fixed(POINT_AS_DOUBLE, point.value.to_bits());
    if let Some(label) = &point.label {
        number = number.nested(POINT_ATTRIBUTES, attribute(label));
    }
    let metric = Message::default().bytes(METRIC_NAME, point.name.as_bytes());
    match point.kind {
        Kind::Gauge => {
            metric.nested(METRIC_GAUGE, Message::default().nested(GAUGE_OR_SUM_POINTS, number))
        }
        Kind::Sum { temporality, since } => {
            // The wall clock may have been set back.
            let number = number.fixed(POINT_START_TIME, nanoseconds(since.min(time)));
            let sum = Message::default()
                .nested(GAUGE_OR_SUM_POINTS, number)
                .integer(SUM_TEMPORALITY, temporality as usize)
                .integer(SUM_IS_MONOTONIC, 1);
            metric.nested(METRIC_SUM, sum)
        }
    }
}

fn attribute((key, value): &Label) -> Message {
    let value = Message::default().bytes(VALUE_STRING, value.as_bytes());
    Message::default().bytes(ATTRIBUTE_KEY, key.as_bytes()).nested(ATTRIBUTE_VALUE, value)
}

fn nanoseconds(millis: i64) -> u64 {
    (millis as u64).saturating_mul(1_000_000)
}

/// A field starts with its number, and with three bits that tell how long its value is.
#[derive(Default)]
struct Message(Vec<u8>);

impl Message {
    fn integer(mut self, field: u8, value: usize) -> Self {
        self.0.push(field << 3);
        self.varint(value);
        self
    }

    fn fixed(mut self, field: u8, value: u64) -> Self {
        self.0.push(field << 3 | 1);
        self.0.extend(value.to_le_bytes());
        self
    }

    fn bytes(mut self, field: u8, value: &[u8]) -> Self {
        self.0.push(field << 3 | 2);
        self.varint(value.len());
        self.0.extend(value);
        self
    }

    fn nested(self, field: u8, value: Self) -> Self {
        self.bytes(field, &value.0)
    }

    fn varint(&mut self, mut value: usize) {
        while value >= 0x80 {
            self.0.push(value as u8 | 0x80);
            value >>= 7;
        }
        self.0.push(value as u8);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_limit_is_passed_and_little_room_is_wasted() {
        let label = Some(("node_id", "node-1".to_owned()));
        let points = vec![Point { name: "n".repeat(60), label, kind: Kind::Gauge, value: 1.0 }; 9];
        let labels = [("group_id", "g".repeat(200))];
        let encode = |max_bytes| encode(&labels, &points, 1, max_bytes);
        let (whole, all) = encode(usize::MAX);
        assert_eq!((all, encode(whole.len() + MAX_FRAMING)), (9, (whole.clone(), 9)));
        for max_bytes in 0..whole.len() {
            let (bytes, fitting) = encode(max_bytes);
            assert!(bytes.len() <= max_bytes && fitting < 9);
            assert_eq!(bytes.is_empty(), fitting == 0);
        }
    }
}
