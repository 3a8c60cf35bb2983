//! Exported metrics, hooks, spans and telemetry.

use gracchus::observe::{BatchFetched, Hooks, Rebalance, RebalanceKind};
use gracchus::otel::OpenTelemetry;
use gracchus::otel::opentelemetry::KeyValue;
use gracchus::otel::opentelemetry::trace::Status;
use gracchus_mock::MetricsSubscription;
use metrics_exporter_prometheus::PrometheusBuilder;
use opentelemetry_sdk::trace::{InMemorySpanExporter, SdkTracerProvider};
use test_support::share::next_jobs;

use super::*;

scenarios!(hooks_hear_of_partitions_and_of_the_records_that_were_acquired);

#[derive(Default)]
struct Heard {
    batches: Mutex<Vec<BatchFetched>>,
    rebalances: Mutex<Vec<Rebalance>>,
}

impl Hooks for Heard {
    fn on_batch_fetched(&self, event: &BatchFetched) {
        self.batches.lock().unwrap().push(event.clone());
    }

    fn on_rebalance(&self, event: &Rebalance) {
        self.rebalances.lock().unwrap().push(event.clone());
    }
}

async fn hooks_hear_of_partitions_and_of_the_records_that_were_acquired(kafka: Backend) {
    let (topic, group) = (kafka.jobs(1, 10).await, kafka.share_group(&[]).await);
    let heard = Arc::new(Heard::default());
    let client = kafka.client_builder().hooks(heard.clone()).connect().await.unwrap();
    let mut member = client.share_consumer(&group.name).subscribe([&topic.name]).unwrap();
    let _held = (next_jobs(&mut member, 3).await, next_jobs(&mut member, 2).await);
    let fetched_bytes = member.metrics().fetched_bytes();
    member.close().await.unwrap();

    let batches = heard.batches.lock().unwrap();
    let spans = batches.iter().map(|it| (it.first_offset(), it.last_offset(), it.records()));
    assert_eq!(Vec::from_iter(spans), [(0, 2, 3), (3, 4, 2)]);
    assert_eq!(batches.iter().map(|it| it.bytes() as u64).sum::<u64>(), fetched_bytes);
    assert_eq!(batches[0].consumer().group(), Some(&*group.name));
    let rebalances = heard.rebalances.lock().unwrap();
    let changes = Vec::from_iter(rebalances.iter().map(|it| (it.kind(), it.partitions().to_vec())));
    let kinds = [RebalanceKind::Assigned, RebalanceKind::Revoked];
    assert_eq!(changes, kinds.map(|kind| (kind, topic.partitions())));
}

#[test]
fn a_scrape_shows_the_consumer_and_its_handlers_to_the_end() {
    simulate(async || {
        let (world, recorder) = (queue(3), PrometheusBuilder::new().build_recorder());
        let _installed = metrics::set_default_local_recorder(&recorder);
        let values = |names: [&str; 5]| {
            let page = recorder.handle().render();
            names.map(|name| {
                let line = page.lines().find(|it| it.starts_with(&format!("gracchus_{name}{{")));
                line.unwrap().rsplit(' ').next().unwrap().parse::<u64>().unwrap()
            })
        };
        let names = [
            "share_consumer_ready",
            "share_consumer_locked_records",
            "share_consumer_accepted_total",
            "handler_running_records",
            "handler_records_total",
        ];
        let client = world.client().client_id("scraped").export_metrics(seconds(1));
        let client = client.connect().await.unwrap();
        let member = client.share_consumer(GROUP).subscribe([TOPIC]).unwrap();
        let watch = async {
            sleep(seconds(5)).await;
            assert_eq!(values(names), [1, 3, 0, 3, 0]);
        };
        member.process(take_ten_seconds).run_until(watch).await.unwrap();
        sleep(millis(1)).await;
        assert_eq!(values(names), [0, 0, 3, 0, 3]);
    });
}

#[test]
fn each_try_has_a_process_span() {
    simulate(async || {
        let (world, spans) = (queue(2), InMemorySpanExporter::default());
        let tracers = SdkTracerProvider::builder().with_simple_exporter(spans.clone()).build();
        let client =
            world.client().opentelemetry(OpenTelemetry::global().tracer_provider(&tracers));
        let member = builder_of(client).await.subscribe([TOPIC]).unwrap();
        member.process(fail_at_offset_one).retry(Retry::exponential(1)).run().await.unwrap_err();

        let spans = spans.get_finished_spans().unwrap();
        let failed = spans.iter().map(|span| matches!(span.status, Status::Error { .. }));
        assert_eq!(Vec::from_iter(failed), [false, true, true]);
        let group = KeyValue::new("messaging.consumer.group.name", Arc::<str>::from(GROUP));
        for span in spans {
            assert!(span.name == format!("process {TOPIC}") && span.attributes.contains(&group));
        }
    });
}

#[test]
fn metrics_are_pushed_under_javas_names_unless_that_is_off() {
    simulate(async || {
        let world = queue(2);
        world.subscribe_to_metrics(MetricsSubscription::to(["*"]).interval(seconds(10)));
        let silent = builder_of(world.client()).await.push_metrics(false).subscribe([TOPIC]);
        assert_eq!(silent.as_ref().unwrap().client_instance_id().await, None);
        sleep(seconds(30)).await;
        assert_eq!(world.sent(Api::GetTelemetrySubscriptions).len(), 0);

        let member = member(&world).await;
        let id = member.handle().member_id().to_owned();
        assert!(member.client_instance_id().await.is_some());
        member.process(succeed).run_until(sleep(seconds(30))).await.unwrap();
        let pushes = world.metrics_pushes();
        assert!(pushes.last().unwrap().is_terminating());
        let first = String::from_utf8_lossy(pushes[0].data());
        for name in [
            "share.fetch.manager.fetch.latency.avg",
            "share.fetch.manager.records.consumed.total",
            "share.fetch.manager.acknowledgements.send.total",
            "node.request.latency.max",
        ] {
            assert!(first.contains(&format!("org.apache.kafka.consumer.{name}")), "{name}");
        }
        assert!(first.contains(&id) && first.contains(GROUP));
    });
}
