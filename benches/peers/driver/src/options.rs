use clap::{Parser, value_parser};

/// With fewer rounds a median says too little to be published.
pub const MIN_PUBLISHED_ROUNDS: usize = 5;

/// Runs Kafka clients side by side, and prints a report in Markdown.
#[derive(Parser)]
#[command(name = "run", bin_name = "benches/peers/run")]
pub struct Options {
    /// Workloads to run, separated by commas [default: all]
    #[arg(long, value_delimiter = ',', value_name = "NAMES")]
    pub workloads: Vec<String>,

    /// Rows, as "rdkafka-tuned", or all rows of a client, as "rdkafka" [default: all]
    #[arg(long, value_delimiter = ',', value_name = "NAMES")]
    pub peers: Vec<String>,

    /// Measured runs of each peer
    #[arg(long, value_name = "N", default_value_t = MIN_PUBLISHED_ROUNDS as u32)]
    #[arg(value_parser = value_parser!(u32).range(1..))]
    pub rounds: u32,

    /// Records in the topic [default: the workload's]
    #[arg(long, value_name = "N", value_parser = value_parser!(u64).range(1..))]
    pub records: Option<u64>,

    /// Leave the broker and its topics for the next run
    #[arg(long)]
    pub keep: bool,

    /// A single running broker, to be used instead of starting one
    #[arg(long, env = "KAFKA_BOOTSTRAP_SERVERS", value_name = "HOST:PORT")]
    pub bootstrap: Option<String>,
}
