//! A billing service: handlers in key order, retries, dead letters, health checks, Prometheus
//! metrics, and a clean stop on SIGTERM or Ctrl-C.
//!
//! `cargo run --example service --features metrics` needs no Kafka: it starts an embedded broker and
//! feeds it orders. Then look at `/healthz`, `/readyz` and `/metrics` at the address that it prints.
//!
//! | Variable | Default | Meaning |
//! |---|---|---|
//! | `KAFKA_BOOTSTRAP_SERVERS` | | A cluster of yours. Any other setting can be given likewise |
//! | `KAFKA_GROUP_ID` | `billing` | The group that the copies of this service share |
//! | `ORDERS`, `DEAD_LETTERS` | `orders`, `orders-dead` | The topics, which must exist |
//! | `LISTEN` | `127.0.0.1:8080` | Where HTTP is served |

mod billing;
mod http;
mod sample;

use std::error::Error;
use std::time::Duration;

use gracchus::process::{Order, Retry};
use gracchus::{OffsetResetStrategy, Settings};
use metrics_exporter_prometheus::PrometheusBuilder;
use tokio::net::TcpListener;

#[tokio::main]
async fn main() -> Result<(), Box<dyn Error>> {
    // First of all, so that no signal ends the process in the middle of a record.
    let shutdown = shutdown_signal()?;
    tracing_subscriber::fmt().with_writer(std::io::stderr).init();
    let prometheus = PrometheusBuilder::new().install_recorder()?;
    let variable = |name, default: &str| std::env::var(name).unwrap_or(default.into());
    let (orders, dead) = (variable("ORDERS", "orders"), variable("DEAD_LETTERS", "orders-dead"));
    let mut settings = Settings::from_env("KAFKA_")?;
    if settings.get("bootstrap.servers").is_none() {
        settings = settings.set("bootstrap.servers", sample::start(&orders, &dead).await?)?;
    }
    let group = settings.get("group.id").unwrap_or("billing".into());

    let client = settings.client().export_metrics(Duration::from_secs(1)).connect().await?;
    let consumer = client.consumer().group(group).reset(OffsetResetStrategy::Earliest);
    let consumer = consumer.subscribe([orders])?;

    let listener = TcpListener::bind(variable("LISTEN", "127.0.0.1:8080")).await?;
    eprintln!("Serving http://{}", listener.local_addr()?);
    tokio::spawn(http::serve(listener, consumer.handle(), prometheus));

    consumer
        .process(billing::bill)
        .order(Order::ByKey)
        .concurrency(256)
        .timeout(Duration::from_secs(10))
        .retry(Retry::exponential(5))
        .dead_letters(client.producer().build()?, dead)
        .run_until(shutdown)
        .await?;
    eprintln!("Stopped, with all that is finished committed");
    Ok(())
}

#[cfg(unix)]
fn shutdown_signal() -> std::io::Result<impl Future<Output = ()>> {
    use tokio::signal::unix::{SignalKind, signal};
    let mut terminate = signal(SignalKind::terminate())?;
    let mut interrupt = signal(SignalKind::interrupt())?;
    Ok(async move {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
    })
}

#[cfg(not(unix))]
fn shutdown_signal() -> std::io::Result<impl Future> {
    Ok(tokio::signal::ctrl_c())
}
