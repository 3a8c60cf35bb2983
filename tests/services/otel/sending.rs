//! The spans and metrics of sends, and the headers that they write.

use futures_util::FutureExt;
use gracchus::ProducerRecord;
use test_support::embedded::*;

use super::recorder::*;

fn record() -> ProducerRecord<'static> {
    ProducerRecord::to(TOPIC).key("customer-7").value("one book")
}

#[test]
fn a_client_that_was_not_given_opentelemetry_writes_no_header_even_within_a_span() {
    simulate(async || {
        let (world, recorder) = (World::new(1, 1, 0), Recorder::new());
        let producer = world.client().connect().await.unwrap().producer().build().unwrap();
        producer.send_and_wait(record()).with_context(recorder.request()).await.unwrap();
        assert_eq!(world.records(TOPIC, 0)[0].headers, []);
    });
}

#[test]
fn a_send_span_is_in_the_header_and_lasts_until_a_delivery_that_nobody_awaits() {
    simulate(async || {
        let (world, recorder) = (World::new(1, 1, 3), Recorder::new());
        let producer =
            recorder.client(world.client().client_id("till")).await.producer().build().unwrap();
        world.inject(Fault::on(Api::Produce).delay(seconds(3)));
        let request = recorder.request();
        let older = record().header("traceparent", TRACEPARENT).header("tracestate", "a=b");
        drop(producer.send(older.header("v", "2")).with_context(request.clone()).await.unwrap());
        sleep(seconds(2)).await;
        assert!(recorder.spans("send orders").is_empty());
        producer.flush().await.unwrap();

        let span = recorder.span("send orders");
        assert_eq!(span.parent_span_id, request.span().span_context().span_id());
        assert_eq!((&span.span_kind, links(&span)), (&SpanKind::Producer, vec![WRITER.into()]));
        let headers = [("v".into(), Some("2".into())), traceparent(&span)];
        assert_eq!(world.records(TOPIC, 0)[3].headers, headers);
        let (partition, cluster) = (("destination.partition.id", "0"), world.id());
        let more = [
            partition,
            ("kafka.offset", "3"),
            ("client.id", "till"),
            ("kafka.cluster.id", &cluster),
        ];
        assert_eq!(attributes(&span.attributes), of_orders("send", &more));

        let of_metrics = of_orders("send", &[partition]);
        assert_eq!(
            recorder.metric("messaging.client.sent.messages", "{message}")[&of_metrics].0,
            1
        );
        let (count, sum) = recorder.metric("messaging.client.operation.duration", "s")[&of_metrics];
        assert_eq!((count, sum as u64), (1, 3));
    });
}

#[test]
fn a_held_record_that_is_sent_outside_any_span_stays_in_the_trace_of_its_header() {
    simulate(async || {
        let (world, recorder) = (World::new(1, 1, 0), Recorder::new());
        let producer = recorder.client(world.client()).await.producer().build().unwrap();
        let delivery = producer.try_send(record().header("traceparent", TRACEPARENT)).unwrap();
        delivery.await.unwrap();
        let span = recorder.span("send orders");
        assert_eq!(span.span_context.trace_id().to_string(), TRACE);
        assert_eq!(span.parent_span_id.to_string(), WRITER);
        assert_eq!(attributes(&span.attributes)["kafka.offset"], "0");
        assert_eq!(world.records(TOPIC, 0)[0].headers, [traceparent(&span)]);
    });
}

#[test]
fn a_send_that_is_refused_cancelled_failed_or_dropped_ends_its_span_with_the_reason() {
    simulate(async || {
        let (world, recorder) = (World::new(1, 1, 0), Recorder::new());
        let producer = recorder.client(world.client()).await.producer().build().unwrap();
        producer.send(record().timestamp(-5)).await.unwrap_err();
        assert!(producer.send(record()).now_or_never().is_none());
        world.inject(Fault::on(Api::Produce).times(1).error(codes::TOPIC_AUTHORIZATION_FAILED));
        drop(producer.send(record()).await.unwrap());
        // The span has learned of the failure, but the application has not.
        assert_eq!(producer.flush().await.unwrap_err().kind(), ErrorKind::Authorization);
        drop((producer.try_send(record()).unwrap(), producer));

        let reasons = Vec::from_iter(recorder.spans("send orders").iter().filter_map(error_type));
        assert_eq!(reasons, ["Usage", "Cancelled", "Authorization", "Closed"]);
        let sent = recorder.metric("messaging.client.sent.messages", "{message}");
        let refused = [("destination.partition.id", "0"), ("error.type", "Authorization")];
        assert_eq!((sent.len(), sent[&of_orders("send", &refused)].0), (3, 1));
    });
}

#[test]
fn a_key_goes_into_a_span_only_if_that_is_asked_for_and_it_is_short_text() {
    simulate(async || {
        let (world, recorder) = (World::new(1, 1, 0), Recorder::new());
        let client = world.client().opentelemetry(recorder.settings().record_keys(true));
        let producer = client.connect().await.unwrap().producer().build().unwrap();
        for key in [&b"customer-7"[..], b"\xff", &[b'k'; 257]] {
            producer.send_and_wait(ProducerRecord::to(TOPIC).key(key)).await.unwrap();
        }
        let seen =
            recorder.spans("send orders").into_iter().map(|span| attributes(&span.attributes));
        let keys = seen.map(|mut all| {
            assert_eq!(all["kafka.message.tombstone"], "true");
            all.remove("kafka.message.key")
        });
        assert_eq!(Vec::from_iter(keys), [Some("customer-7".into()), None, None]);
    });
}
