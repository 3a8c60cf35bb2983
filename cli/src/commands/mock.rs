//! `gracchus mock`

use std::io;

use gracchus_mock::Cluster;
use serde_json::json;

use crate::args::MockArgs;
use crate::failure::Failure;
use crate::output;

/// Serves until it is dropped.
pub async fn run(args: &MockArgs, json: bool) -> Result<(), Failure> {
    let start = Cluster::builder().port(args.port).auto_create_topics(true).start();
    let cluster = start.await.map_err(|error| cannot_listen(args.port, &error))?;
    let address = cluster.bootstrap();
    let line = if json { json!({"address": address}).to_string() } else { address };
    output::print(line + "\n").await?;
    std::future::pending().await
}

fn cannot_listen(port: u16, error: &io::Error) -> Failure {
    let reason = match error.kind() {
        io::ErrorKind::AddrInUse => {
            "the port is in use; choose another, or leave out --port for a free one".to_owned()
        }
        _ => error.to_string(),
    };
    Failure::new(format!("cannot listen on 127.0.0.1:{port}: {reason}"))
}
