//! The flags of `produce`.

pub const HELP: &str = r#"With --json, each line is a record as consume prints it. Each field is optional:
  {"key":"k","value":"text","headers":[["trace","a"]]}
  {"partition":0,"timestamp":1700000000000,"value":{"base64":"/wA="}}

Examples:
  gracchus produce orders < orders.txt
  gracchus produce orders --json -X compression.type=zstd < orders.jsonl
  gracchus consume orders --until end --json | gracchus produce copy --json"#;

#[derive(Debug, clap::Args)]
pub struct ProduceArgs {
    /// The topic to write to
    pub topic: String,
}
