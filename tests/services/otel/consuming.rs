//! Spans for those who poll or stream by themselves, and headers that anyone may have written.

use futures_util::FutureExt;
use gracchus::otel::opentelemetry::baggage::BaggageExt;
use gracchus::otel::{ConsumerSpans, OpenTelemetry};
use gracchus::records::OwnedRecordBuilder;
use gracchus::{OwnedRecord, ProducerRecord};
use gracchus_mock::Record;
use test_support::embedded::*;
use tracing::Instrument;
use tracing_subscriber::layer::SubscriberExt;

use super::recorder::*;

async fn spans(world: &World, settings: OpenTelemetry) -> ConsumerSpans {
    let client = world.client().opentelemetry(settings).connect().await.unwrap();
    client.consumer().build().unwrap().spans()
}

fn record() -> OwnedRecordBuilder {
    OwnedRecord::builder(TOPIC, 0, 7).key("customer-7").value("one book")
}

#[test]
fn work_on_a_record_is_a_child_of_its_writer_and_ends_with_its_outcome() {
    simulate(async || {
        let (world, recorder) = (World::new(1, 1, 0), Recorder::new());
        let spans = spans(&world, recorder.settings()).await;
        let record = record().header("traceparent", TRACEPARENT).header("baggage", "tenant=acme");
        let (record, request) = (record.build().unwrap(), recorder.request());
        let _current = request.clone().attach();
        let work = async {
            assert_eq!(Context::current().baggage().get("tenant").unwrap().as_str(), "acme");
            Ok::<_, &str>(Context::current().span().span_context().span_id())
        };
        let inner = spans.process(record.as_record()).run(work).await.unwrap();
        let failing = async { Err::<(), _>("x".repeat(5000)) };
        spans.process(record.as_record()).run(failing).await.unwrap_err();
        let endless = std::future::pending::<Result<(), &str>>();
        assert!(spans.process(record.as_record()).run(endless).now_or_never().is_none());

        let [done, failed, cancelled] = recorder.spans("process orders").try_into().unwrap();
        assert_eq!((done.span_context.span_id(), &done.span_kind), (inner, &SpanKind::Consumer));
        assert_eq!(done.parent_span_id.to_string(), WRITER);
        assert_eq!(
            links(&done),
            [WRITER.into(), request.span().span_context().span_id().to_string()]
        );
        assert_eq!(failed.status, Status::error("x".repeat(1024)));
        let reasons = [done, failed, cancelled].map(|span| error_type(&span));
        assert_eq!(reasons, [None, Some("Handler".into()), Some("Cancelled".into())]);
    });
}

#[test]
fn a_batch_has_one_span_that_links_to_its_first_records() {
    simulate(async || {
        let (world, recorder) = (World::new(1, 1, 0), Recorder::new());
        world.append(
            TOPIC,
            0,
            (0..200).map(|_| Record::new("v").header("traceparent", TRACEPARENT)),
        );
        let consumer = recorder.client(world.client()).await.consumer().start(Start::Earliest);
        let mut consumer = consumer.assign(world.partitions()).unwrap();
        let batch = consumer.next_batch().await.unwrap().unwrap();
        drop(consumer.spans().process_batch(&batch));

        let span = recorder.span("process orders");
        assert_eq!(
            (span.parent_span_id, links(&span)),
            (SpanId::INVALID, vec![WRITER.into(); 128])
        );
        assert_eq!(attributes(&span.attributes)["batch.message_count"], "200");
        let consumed = recorder.metric("messaging.client.consumed.messages", "{message}");
        assert_eq!(consumed[&of_orders("process", &[("destination.partition.id", "0")])].0, 200);
    });
}

#[test]
fn a_writer_that_is_not_trusted_decides_neither_the_trace_nor_its_sampling_nor_its_baggage() {
    simulate(async || {
        let (world, recorder) = (World::new(1, 1, 0), Recorder::new());
        let spans = spans(&world, recorder.settings().continue_traces(false)).await;
        let record = record().header("traceparent", TRACEPARENT.replace("-01", "-00"));
        let span = spans.process(record.header("baggage", "a=b").build().unwrap().as_record());
        assert!(span.context().baggage().is_empty());
        drop(span);
        let span = recorder.span("process orders");
        assert_eq!((span.parent_span_id, links(&span)), (SpanId::INVALID, vec![WRITER.into()]));
    });
}

#[test]
fn only_the_last_traceparent_counts_and_only_if_it_is_sound() {
    simulate(async || {
        let (world, recorder) = (World::new(1, 1, 0), Recorder::new());
        let spans = spans(&world, recorder.settings()).await;
        let is_found = |record: OwnedRecordBuilder| {
            let record = record.build().unwrap();
            let context = spans.context_of(record.as_record());
            drop(spans.process(record.as_record()));
            context.span().span_context().is_valid()
        };
        assert!(is_found(
            record().header("traceparent", "junk").header("TraceParent", TRACEPARENT)
        ));
        let sound = || record().header("traceparent", TRACEPARENT);
        assert!(is_found(sound().header("tracestate", "a=b,".repeat(1 << 18))));
        assert!(!is_found(sound().null_header("traceparent")));
        let (padded, zero) =
            (" ".repeat(8192) + TRACEPARENT, TRACEPARENT.replace(WRITER, &"0".repeat(16)));
        let (broken, wide) = (format!("{TRACEPARENT}\n"), TRACEPARENT.replace('a', "ä"));
        for value in
            [&b""[..], b"\xff\xfe", padded.as_ref(), zero.as_ref(), broken.as_ref(), wide.as_ref()]
        {
            assert!(!is_found(sound().header("traceparent", value)), "{value:?}");
        }
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..500 {
            let mut damaged = |text: &str| {
                let mut bytes = Vec::from(text);
                bytes[rng.usize(..text.len())] = rng.u8(..);
                bytes
            };
            let record = record().header("traceparent", damaged(TRACEPARENT));
            is_found(
                record
                    .header("tracestate", damaged("a=b,c@d=e"))
                    .header("baggage", damaged("k=%41;p,l=v")),
            );
        }
        // A damaged flag may say that a trace is not sampled.
        assert!(recorder.spans("process orders").len() > 490);
    });
}

#[test]
fn without_opentelemetry_the_work_runs_all_the_same() {
    simulate(async || {
        let world = World::new(1, 1, 0);
        let spans = world.client().connect().await.unwrap().consumer().build().unwrap().spans();
        let record = record().header("traceparent", TRACEPARENT).build().unwrap();
        let work = async { Ok::<_, &str>(Context::current().has_active_span()) };
        assert_eq!(spans.process(record.as_record()).run(work).await, Ok(false));
    });
}

#[test]
fn the_spans_of_tracing_nest_between_ours() {
    simulate(async || {
        let (world, recorder) = (World::new(1, 1, 0), Recorder::new());
        let layer = tracing_opentelemetry::layer().with_tracer(recorder.tracer());
        let _subscriber =
            tracing::subscriber::set_default(tracing_subscriber::registry().with(layer));
        let client = recorder.client(world.client()).await;
        let (spans, producer) =
            (client.consumer().build().unwrap().spans(), client.producer().build().unwrap());
        let record = record().header("traceparent", TRACEPARENT).build().unwrap();
        let bill = async {
            let sending = producer.send_and_wait(ProducerRecord::to(TOPIC));
            sending.instrument(tracing::info_span!("bill")).await
        };
        spans.process(record.as_record()).run(bill).await.unwrap();

        let mut parent = WRITER.to_owned();
        for span in ["process orders", "bill", "send orders"].map(|name| recorder.span(name)) {
            assert_eq!(span.parent_span_id.to_string(), parent, "{}", span.name);
            parent = span.span_context.span_id().to_string();
        }
    });
}
