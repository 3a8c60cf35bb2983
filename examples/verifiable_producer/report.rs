//! The events, each a line of JSON.

use std::io::{self, Write};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use gracchus::Written;
use serde_json::{Value, json};

use crate::options::Message;

pub struct Report<W> {
    output: W,
    sent: u64,
    acked: u64,
}

impl<W: Write> Report<W> {
    pub fn to(output: W) -> Self {
        Self { output, sent: 0, acked: 0 }
    }

    pub fn milestone(&mut self, name: &str) -> io::Result<()> {
        self.print(name, json!({}))
    }

    pub fn outcome(
        &mut self,
        topic: &str,
        message: &Message,
        outcome: gracchus::Result<Written>,
    ) -> io::Result<()> {
        self.sent += 1;
        let mut fields = json!({"topic": topic, "key": message.key, "value": message.value});
        match outcome {
            Ok(written) => {
                self.acked += 1;
                fields["partition"] = written.topic_partition().partition().into();
                fields["offset"] = written.offset().unwrap_or(-1).into();
                self.print("producer_send_success", fields)
            }
            Err(error) => {
                fields["exception"] = format!("{:?}", error.kind()).into();
                fields["message"] = error.to_string().into();
                self.print("producer_send_error", fields)
            }
        }
    }

    pub fn totals(&mut self, target_throughput: i64, elapsed: Duration) -> io::Result<()> {
        let fields = json!({
            "sent": self.sent,
            "acked": self.acked,
            "target_throughput": target_throughput,
            "avg_throughput": self.acked as f64 / elapsed.as_secs_f64(),
        });
        self.print("tool_data", fields)
    }

    fn print(&mut self, name: &str, mut fields: Value) -> io::Result<()> {
        let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
        fields["name"] = name.into();
        fields["timestamp"] = (now.as_millis() as u64).into();
        // A single write, so that a killed process leaves no half line.
        self.output.write_all(format!("{fields}\n").as_bytes())
    }
}
