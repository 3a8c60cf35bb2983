//! A trace that goes through real Kafka to Java, and back.

use std::process::Command;

use gracchus::otel::opentelemetry::baggage::BaggageExt;
use gracchus::{ProducerRecord, Start};
use serde_json::json;
use test_support::kafka::*;
use test_support::programs::{in_repository, output_of};

use super::recorder::*;

real_only!(a_trace_goes_to_opentelemetrys_java_api_and_comes_back);

async fn a_trace_goes_to_opentelemetrys_java_api_and_comes_back(kafka: RealKafka) {
    let (topic, recorder) = (kafka.empty_topic(2).await, Recorder::new());
    let client = recorder.client(kafka.client_builder()).await;
    let producer = client.producer().build().unwrap();
    let request = recorder.request().with_baggage([KeyValue::new("tenant", "acme, inc")]);
    let record = ProducerRecord::to(&topic.name).partition(0).header("traceparent", TRACEPARENT);
    producer.send_and_wait(record).with_context(request).await.unwrap();

    let java = kafka.java_consumer(json!({"auto.offset.reset": "earliest"})).await;
    java.assign(&[topic.partition(0)]).await;
    let headers = java.read(1).await.remove(0).headers;
    java.close().await;
    assert_eq!(Vec::from_iter(headers.iter().map(|(name, _)| name)), ["traceparent", "baggage"]);
    let mut propagate = Command::new(in_repository("tests/java/otel/propagate"));
    for (name, value) in headers {
        propagate.arg(format!("{name}={}", String::from_utf8(value.unwrap()).unwrap()));
    }
    let output = output_of(&mut propagate);
    let (found, onward) = output.split_once('\n').unwrap();
    let sent = recorder.span(&format!("send {}", topic.name)).span_context;
    assert_eq!(found, format!("{} {} true acme, inc", sent.trace_id(), sent.span_id()));

    let headers = onward.lines().map(|line| line.split_once('=').unwrap());
    let headers = headers.map(|(name, value)| (name.into(), Some(value.into()))).collect();
    kafka.produce(&topic.partition(1), &[NewRecord { headers, ..NewRecord::of("reply") }]).await;
    let mut consumer =
        client.consumer().start(Start::Earliest).assign([topic.partition(1)]).unwrap();
    let reply = read(&mut consumer, 1).await.remove(0);
    let context = consumer.spans().process(reply.as_record()).context();
    assert_eq!(context.baggage().get("tenant").unwrap().as_str(), "acme, inc");
    let span = recorder.span(&format!("process {}", topic.name));
    assert_eq!(span.span_context.trace_id(), sent.trace_id());
    assert_eq!(span.parent_span_id.to_string(), "00000000cafebabe");
    assert_eq!(span.span_context.trace_state().get("hop"), Some("java"));
}
