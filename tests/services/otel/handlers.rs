//! The spans and metrics of handlers.

use gracchus::process::Retry;
use gracchus::{Client, Consumer, ProducerRecord, Stop};
use gracchus_mock::Record;
use test_support::embedded::*;

use super::recorder::*;

fn world() -> World {
    let world = World::new(1, 1, 0);
    world.create_topic("out", 1);
    world.append(TOPIC, 0, [Record::new("one book").key("ann").header("traceparent", TRACEPARENT)]);
    world
}

fn consumer(client: &Client) -> Consumer {
    let builder = client.consumer().group(GROUP).start(Start::Earliest).stop(Stop::Latest);
    builder.assign_topics([TOPIC]).unwrap()
}

#[test]
fn a_send_from_a_handler_continues_the_trace_of_its_record() {
    simulate(async || {
        let (world, recorder) = (world(), Recorder::new());
        let client = recorder.client(world.client()).await;
        let producer = client.producer().build().unwrap();
        let handler = move |record: gracchus::process::Attempt| {
            let (producer, at_call) = (producer.clone(), Context::current());
            async move {
                sleep(seconds(2)).await;
                assert_eq!(at_call.span().span_context(), Context::current().span().span_context());
                producer
                    .send_and_wait(ProducerRecord::copy_of(record.as_record(), "out"))
                    .await
                    .map(drop)
            }
        };
        consumer(&client).process(handler).run().await.unwrap();

        let (process, send) = (recorder.span("process orders"), recorder.span("send out"));
        assert_eq!(
            (process.parent_span_id.to_string(), links(&process)),
            (WRITER.into(), vec![WRITER.into()])
        );
        assert_eq!(send.parent_span_id, process.span_context.span_id());
        assert_eq!(send.span_context.trace_id().to_string(), TRACE);
        assert_eq!(world.records("out", 0)[0].headers, [traceparent(&send)]);

        let (place, cluster) =
            ([("destination.partition.id", "0"), ("consumer.group.name", GROUP)], world.id());
        let more =
            [("kafka.offset", "0"), ("client.id", "gracchus"), ("kafka.cluster.id", &cluster)];
        assert_eq!(
            attributes(&process.attributes),
            of_orders("process", &[&place[..], &more].concat())
        );
        let (count, sum) =
            recorder.metric("messaging.process.duration", "s")[&of_orders("process", &place)];
        assert_eq!((count, sum as u64), (1, 2));
    });
}

#[test]
fn each_try_has_a_span_that_says_how_it_failed_and_the_dead_letter_stays_in_the_trace() {
    simulate(async || {
        let (world, recorder) = (world(), Recorder::new());
        let client = recorder.client(world.client()).await;
        let processor = consumer(&client).process(async |record| match record.number() {
            1 => panic!("out of ink"),
            2 => std::future::pending().await,
            _ => Err::<(), _>("no such customer"),
        });
        let processor = processor.retry(Retry::exponential(2)).timeout(seconds(5));
        processor.dead_letters(client.producer().build().unwrap(), "out").run().await.unwrap();

        let tries = recorder.spans("process orders").into_iter().map(|span| span.status);
        let reasons = ["the work panicked", "the work was cancelled", "no such customer"];
        assert_eq!(Vec::from_iter(tries), reasons.map(Status::error));
        assert_eq!(recorder.span("send out").span_context.trace_id().to_string(), TRACE);
        let counts =
            |name, unit| Vec::from_iter(recorder.metric(name, unit).into_values().map(|it| it.0));
        assert_eq!(counts("messaging.client.consumed.messages", "{message}"), [1]);
        assert_eq!(counts("messaging.process.duration", "s"), [1, 2]);
    });
}

#[test]
fn a_send_from_a_blocking_handler_continues_the_trace_too() {
    let runtime = gracchus::blocking::Runtime::start().unwrap();
    let (world, recorder) = (runtime.block_on(async { world() }).unwrap(), Recorder::new());
    let builder = world.client().opentelemetry(recorder.settings());
    let client = gracchus::blocking::Client::connect_with(builder).unwrap();
    let producer = client.producer(|producer| producer.build()).unwrap();
    let consumer = client.consumer(|it| it.stop(Stop::Latest).assign_topics([TOPIC])).unwrap();
    let send = move |_| producer.send(ProducerRecord::to("out"))?.wait().map(drop);
    consumer.process(send).run().unwrap();
    let (process, send) = (recorder.span("process orders"), recorder.span("send out"));
    assert_eq!(send.parent_span_id, process.span_context.span_id());
}
