//! `gracchus mock`

use std::io;

use gracchus_mock::{Cluster, SchemaRegistry};
use serde_json::json;

use crate::args::MockArgs;
use crate::failure::Failure;
use crate::output;

/// Serves until it is dropped.
pub async fn run(args: &MockArgs, json: bool) -> Result<(), Failure> {
    let start = Cluster::builder().port(args.port).auto_create_topics(true).start();
    let cluster =
        start.await.map_err(|error| cannot_listen(args.port, "leave out --port", &error))?;
    let registry = match args.registry_port {
        Some(port) => Some(
            SchemaRegistry::start_on(port)
                .await
                .map_err(|it| cannot_listen(port, "give 0", &it))?,
        ),
        None => None,
    };
    let address = cluster.bootstrap();
    let line = match (registry.as_ref().map(SchemaRegistry::url), json) {
        (None, false) => address,
        (None, true) => json!({"address": address}).to_string(),
        (Some(url), false) => format!("{address}\t{url}"),
        (Some(url), true) => json!({"address": address, "schema_registry": url}).to_string(),
    };
    output::print(line + "\n").await?;
    std::future::pending().await
}

fn cannot_listen(port: u16, for_a_free_one: &str, error: &io::Error) -> Failure {
    let reason = match error.kind() {
        io::ErrorKind::AddrInUse => {
            format!("the port is in use; choose another, or {for_a_free_one} for a free one")
        }
        _ => error.to_string(),
    };
    Failure::new(format!("cannot listen on 127.0.0.1:{port}: {reason}"))
}
