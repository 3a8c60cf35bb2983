//! The health checks and the metrics, over HTTP.

use std::convert::Infallible;
use std::time::Duration;

use gracchus::ConsumerHandle;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::{Request, Response, StatusCode};
use hyper_util::rt::TokioIo;
use metrics_exporter_prometheus::PrometheusHandle;
use tokio::net::TcpListener;

pub async fn serve(listener: TcpListener, consumer: ConsumerHandle, prometheus: PrometheusHandle) {
    // Without this, the recorder's histograms would grow while nothing scrapes them.
    let mut upkeep = tokio::time::interval(Duration::from_secs(5));
    loop {
        tokio::select! {
            _ = upkeep.tick() => prometheus.run_upkeep(),
            Ok((socket, _)) = listener.accept() => {
                let (consumer, prometheus) = (consumer.clone(), prometheus.clone());
                let service = service_fn(move |request: Request<_>| {
                    let response = answer(request.uri().path(), &consumer, &prometheus);
                    async { Ok::<_, Infallible>(response) }
                });
                tokio::spawn(http1::Builder::new().serve_connection(TokioIo::new(socket), service));
            }
        }
    }
}

fn answer(
    path: &str,
    consumer: &ConsumerHandle,
    prometheus: &PrometheusHandle,
) -> Response<String> {
    let health = consumer.health();
    let status_if =
        |is_well| if is_well { StatusCode::OK } else { StatusCode::SERVICE_UNAVAILABLE };
    let (status, body) = match path {
        "/healthz" => (status_if(health.is_alive()), format!("{health}\n")),
        "/readyz" => (status_if(health.is_ready()), format!("{health}\n")),
        "/metrics" => (StatusCode::OK, prometheus.render()),
        _ => (StatusCode::NOT_FOUND, "try /healthz, /readyz or /metrics\n".into()),
    };
    let response = Response::builder().status(status);
    let response = response.header("content-type", "text/plain; version=0.0.4; charset=utf-8");
    response.body(body).expect("the header is valid")
}
