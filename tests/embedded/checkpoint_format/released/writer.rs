//! The job that wrote `0.1.0.checkpoint`. It is no test: only a release's own code may run it.
//!
//! ```sh
//! release=$(mktemp -d) here=$PWD/tests/embedded/checkpoint_format/released
//! git archive 5ada766 | tar -x -C "$release" && cd "$release" && mkdir examples/writer
//! cp "$here/logs.rs" examples/writer/ && cp "$here/writer.rs" examples/writer/main.rs
//! cargo run --example writer "$here/0.1.0.checkpoint"
//! ```

mod logs;

use gracchus::{Client, Start, Stop};

#[tokio::main]
async fn main() -> gracchus::Result<()> {
    let file = std::env::args().nth(1).expect("the argument is the file to write");
    let kafka = logs::cluster().await;
    let builder = Client::connect(kafka.bootstrap()).await?.consumer();
    let builder = builder.start(Start::Earliest).stop(Stop::Latest);
    let mut consumer = builder.assign_topics(logs::TOPICS)?;
    let counts =
        [(("orders", 0), 15), (("orders", 1), 10), (("orders", 2), 0), (("refunds", 0), 4)];
    for (partition, _) in counts {
        consumer.position(partition).await?;
    }
    for (partition, count) in counts {
        consumer.pause(consumer.assignment())?;
        consumer.resume([partition])?;
        for _ in 0..count {
            consumer.recv().await?.expect("the partition has that many records");
        }
    }
    consumer.checkpoint().save(file)
}
