//! What Prometheus would scrape. Each test has a recorder for its own thread, and its own client id.

use std::collections::BTreeSet;

use gracchus::Consumer;
use metrics::set_default_local_recorder;
use metrics_exporter_prometheus::{PrometheusBuilder, PrometheusRecorder};
use test_support::embedded::*;
use test_support::kafka::{Backend, eventually, read};

use super::*;

scenarios!(a_scrape_shows_what_was_written_and_read);

const LAG: &str = "gracchus_consumer_lag_records";

fn prometheus() -> PrometheusRecorder {
    PrometheusBuilder::new().build_recorder()
}

/// The values of the series that have this name and these labels, in rising order.
fn values(recorder: &PrometheusRecorder, name: &str, labels: &[(&str, &str)]) -> Vec<u64> {
    let page = recorder.handle().render();
    let has_labels =
        |line: &&str| labels.iter().all(|(key, it)| line.contains(&format!("{key}={it:?}")));
    let lines =
        page.lines().filter(|line| line.starts_with(&format!("{name}{{"))).filter(has_labels);
    let mut values =
        Vec::from_iter(lines.map(|it| it.rsplit(' ').next().unwrap().parse().unwrap()));
    values.sort_unstable();
    values
}

async fn exporting(world: &World, client_id: &str) -> Client {
    world.client().client_id(client_id).export_metrics(seconds(1)).connect().await.unwrap()
}

fn reader(client: &Client) -> Consumer {
    client.consumer().start(Start::Earliest).assign([(TOPIC, 0)]).unwrap()
}

async fn a_scrape_shows_what_was_written_and_read(kafka: Backend) {
    let (topic, group) = (kafka.empty_topic(2).await, kafka.unique_group());
    let scenario = async move || {
        let recorder = prometheus();
        let _installed = set_default_local_recorder(&recorder);
        let client = kafka.client_builder().client_id(&group).export_metrics(millis(20));
        let client = client.connect().await.unwrap();
        write(&client.producer().build().unwrap(), &topic.name, 0..2, 300).await;
        let consumer = client.consumer().group(&group).reset(OffsetResetStrategy::Earliest);
        let mut consumer = consumer.subscribe([&topic.name]).unwrap();
        read(&mut consumer, 450).await;
        consumer.commit().await.unwrap();

        let (of_topic, of_group) = (("topic", &*topic.name), ("group", &*group));
        eventually("the lag to be exported", async || {
            let lags = values(&recorder, LAG, &[of_group, of_topic]);
            (lags.len(), lags.iter().sum()) == (2, 150)
        })
        .await;
        assert_eq!(values(&recorder, "gracchus_producer_records_total", &[of_topic]), [600]);
        assert_eq!(values(&recorder, "gracchus_consumer_records_total", &[of_group]), [450]);
        consumer.close().await.unwrap();
        eventually("the lag to go", async || values(&recorder, LAG, &[]) == [0, 0]).await;
    };
    let on_one_thread = move || {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
        runtime.unwrap().block_on(scenario());
    };
    tokio::task::spawn_blocking(on_one_thread).await.unwrap();
}

#[test]
fn every_name_in_the_manual_is_scraped_with_its_description_and_its_labels() {
    simulate(async || {
        let (world, recorder) = (World::new(1, 1, 0), prometheus());
        let _installed = set_default_local_recorder(&recorder);
        world.inject(Fault::on(gracchus_mock::Api::Produce).times(1).throttle(millis(100)));
        let client = exporting(&world, "everything").await;
        let producer = client.producer().build().unwrap();
        write(&producer, TOPIC, 0..1, 10).await;
        let consumer = client.consumer().group(GROUP).reset(OffsetResetStrategy::Earliest);
        let mut consumer = consumer.subscribe([TOPIC]).unwrap();
        consumer.recv().await.unwrap();
        consumer.commit().await.unwrap();
        let handlers = consumer.process(async |_| Ok::<_, String>(())).run();
        let _running = tokio::spawn(handlers);
        let _member = client.share_consumer("renderers").subscribe([TOPIC]).unwrap();
        sleep(seconds(2)).await;

        let page = recorder.handle().render();
        let manual = include_str!("../../../docs/metrics.md").replace('`', "");
        let rows = Vec::from_iter(manual.lines().filter(|line| line.starts_with("| gracchus_")));
        assert_eq!(rows.len(), page.matches("# TYPE ").count(), "{page}");
        for row in rows {
            let cells = Vec::from_iter(row.split('|').map(str::trim));
            let [_, name, kind, labels, help, _] = cells[..] else { panic!("{row}") };
            // Without buckets, this recorder shows a histogram as a summary.
            let kind = kind.replace("histogram", "summary");
            assert!(
                page.contains(&format!("# HELP {name} {help}\n# TYPE {name} {kind}\n")),
                "{name}"
            );
            let series = page.lines().find_map(|line| line.strip_prefix(&format!("{name}{{")));
            let keys = series.unwrap().split(',').map(|label| label.split('=').next().unwrap());
            let keys = BTreeSet::from_iter(keys.filter(|key| *key != "quantile"));
            assert_eq!(keys, labels.split(", ").collect(), "{name}");
        }
        let requests = values(&recorder, "gracchus_requests_total", &[("broker", "1")]);
        assert!(
            (10..=client.metrics().traffic().requests()).contains(&requests[0]),
            "{requests:?}"
        );
    });
}

#[test]
fn two_of_a_kind_add_up_and_do_not_overwrite_each_other() {
    simulate(async || {
        let (world, recorder) = (World::new(1, 1, 0), prometheus());
        let _installed = set_default_local_recorder(&recorder);
        let clients = [exporting(&world, "twins").await, exporting(&world, "twins").await];
        let [first, second] = &clients;
        let producers = [first, first, second].map(|client| client.producer().build().unwrap());
        for producer in &producers {
            write(producer, TOPIC, 0..1, 100).await;
        }
        let mut consumers = [first, first, second].map(reader);
        for (consumer, count) in consumers.iter_mut().zip([10, 20, 30]) {
            read(consumer, count).await;
        }
        sleep(seconds(5)).await;
        assert_eq!(values(&recorder, LAG, &[]), [270, 280, 290]);
        assert_eq!(values(&recorder, "gracchus_consumer_records_total", &[]), [60]);
        assert_eq!(values(&recorder, "gracchus_producer_records_total", &[]), [300]);
        let open = clients.each_ref().map(|client| client.metrics().connections().len() as u64);
        assert_eq!(values(&recorder, "gracchus_connections", &[]), [open[1], open[0]]);

        let [_, dropped, _] = &mut consumers;
        drop(std::mem::replace(dropped, first.consumer().build().unwrap()));
        sleep(millis(1)).await;
        assert_eq!(values(&recorder, LAG, &[]), [0, 270, 290]);
        drop((clients, producers, consumers));
        sleep(millis(1)).await;
        assert_eq!(values(&recorder, LAG, &[]), [0; 3]);
        assert_eq!(values(&recorder, "gracchus_connections", &[]), [0; 2]);
    });
}

#[test]
fn a_revoked_partition_leaves_no_lag_behind() {
    simulate_each(Protocol::ALL.into_iter(), async |protocol| {
        let (world, recorder) = (World::new(1, 2, 100), prometheus());
        let _installed = set_default_local_recorder(&recorder);
        let member = |client: Client| {
            let consumer = client.consumer().group(GROUP).reset(OffsetResetStrategy::Earliest);
            protocol.quick(consumer).auto_commit(false).subscribe([TOPIC]).unwrap()
        };
        let first = member(exporting(&world, "revoked").await);
        sleep(seconds(20)).await;
        assert_eq!(values(&recorder, LAG, &[]), [100, 100]);
        let _second = member(world.client().replayable(8).connect().await.unwrap());
        sleep(seconds(30)).await;

        let [kept] = &first.assignment()[..] else { panic!("{first:?}") };
        assert_eq!(values(&recorder, LAG, &[]), [0, 100]);
        assert_eq!(values(&recorder, LAG, &[("partition", &kept.partition().to_string())]), [100]);
    });
}

#[test]
fn those_that_end_between_two_exports_are_counted_and_make_no_new_series() {
    simulate(async || {
        let (world, recorder) = (World::new(1, 1, 0), prometheus());
        let _installed = set_default_local_recorder(&recorder);
        let client = world.client().client_id("brief").export_metrics(seconds(600));
        let client = client.connect().await.unwrap();
        for _ in 0..20 {
            write(&client.producer().build().unwrap(), TOPIC, 0..1, 5).await;
            read(&mut reader(&client), 2).await;
        }
        let requests = client.metrics().traffic().requests();
        drop(client);
        sleep(millis(1)).await;
        assert_eq!(values(&recorder, "gracchus_producer_records_total", &[]), [100]);
        assert_eq!(values(&recorder, "gracchus_consumer_records_total", &[]), [40]);
        assert_eq!(values(&recorder, "gracchus_consumer_buffered_bytes", &[]), [0]);
        assert!(values(&recorder, "gracchus_requests_total", &[])[0] >= requests);
    });
}

#[test]
fn nothing_is_exported_unless_that_is_asked_for_with_an_interval() {
    simulate(async || {
        let (world, recorder) = (World::new(1, 1, 10), prometheus());
        let _installed = set_default_local_recorder(&recorder);
        read(&mut reader(&world.client().connect().await.unwrap()), 10).await;
        let error = world.client().export_metrics(millis(0)).connect().await.unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Config);
        assert!(error.to_string().contains("export_metrics"), "{error}");
        assert_eq!(recorder.handle().render().trim(), "");
    });
}
