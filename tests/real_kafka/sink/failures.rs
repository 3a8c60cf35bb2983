//! No state can be stored without its output.

use gracchus::{Client, Recovery};
use gracchus_mock::{Api, Cluster, Fault, Versions, codes};
use tokio::time::timeout;

use super::*;

const OUTPUT: &str = "output";

async fn world(versions: Versions, level: i16) -> (Cluster, ProducerBuilder) {
    let cluster = Cluster::builder().versions(versions).transaction_version(level).in_memory();
    cluster.create_topic(OUTPUT, 1);
    let client = Client::builder(cluster.bootstrap()).connector(cluster.connector());
    (cluster, client.connect().await.unwrap().producer())
}

fn record() -> ProducerRecord<'static> {
    ProducerRecord::to(OUTPUT).value("value")
}

#[tokio::test(start_paused = true)]
async fn a_send_that_is_refused_fails_later_or_is_cancelled_ends_the_sink() {
    let (cluster, builder) = world(Versions::Latest, 2).await;
    let mut sink = builder.clone().max_record_bytes(1000).build_sink("job", None).await.unwrap();
    sink.send(record().value(&[0; 2000])).await.unwrap_err();
    assert!(assert_fails(sink.prepare().await, ErrorKind::LimitExceeded, "").is_fatal());
    assert_fails(sink.send(record()).await, ErrorKind::LimitExceeded, "");
    sink.close().await.unwrap();

    let mut sink = builder.clone().build_sink("job", None).await.unwrap();
    let fault = cluster.inject(Fault::on(Api::Produce).error(codes::TOPIC_AUTHORIZATION_FAILED));
    sink.send(record()).await.unwrap();
    assert!(assert_fails(sink.prepare().await, ErrorKind::Authorization, "").is_fatal());
    fault.remove();

    let mut sink = builder.build_sink("job", None).await.unwrap();
    cluster.inject(Fault::on(Api::Metadata).hang());
    timeout(Duration::from_secs(1), sink.send(ProducerRecord::to("other"))).await.unwrap_err();
    assert_fails(sink.prepare().await, ErrorKind::Aborted, "cancelled; nothing is lost");
}

#[tokio::test(start_paused = true)]
async fn prepare_and_commit_can_be_cancelled_and_repeated() {
    for (versions, level) in [(Versions::Latest, 2), (Versions::Latest, 1), (Versions::Kafka21, 1)]
    {
        let (cluster, builder) = world(versions, level).await;
        let mut sink = builder.clone().build_sink("job", None).await.unwrap();
        cluster.inject(Fault::on(Api::Produce).times(1).delay(Duration::from_secs(2)));
        sink.send(record()).await.unwrap();
        timeout(Duration::from_secs(1), sink.prepare()).await.unwrap_err();
        sink.send(record()).await.unwrap();
        let prepared = sink.prepare().await.unwrap();

        let fault = cluster.inject(Fault::on(Api::EndTxn).lose_reply());
        timeout(Duration::from_secs(1), sink.commit(&prepared)).await.unwrap_err();
        let error =
            assert_fails(sink.commit(&prepared).await, ErrorKind::Timeout, "will be lost unless");
        assert_eq!(error.recovery(), Some(Recovery::Retry));
        fault.remove();
        sink.commit(&prepared).await.unwrap();
        sink.send(record()).await.unwrap();
        let prepared = sink.prepare().await.unwrap();
        builder.build_sink("job", prepared).await.unwrap();
        assert_eq!(cluster.records(OUTPUT, 0).iter().filter(|it| !it.aborted).count(), 3);
    }
}

#[tokio::test(start_paused = true)]
async fn under_kip_890_an_id_is_registered_only_once_an_hour() {
    let (cluster, builder) = world(Versions::Latest, 2).await;
    let mut sink = builder.build_sink("job", None).await.unwrap();
    let mut count_after = async |rest: u64| {
        tokio::time::sleep(Duration::from_secs(rest)).await;
        cluster.clear_requests();
        sink.send(record()).await.unwrap();
        let prepared = sink.prepare().await.unwrap();
        assert_eq!(field(&prepared, "timeout"), "900000");
        sink.commit(prepared).await.unwrap();
        let count = |api| cluster.requests().iter().filter(|it| it.api() == api).count();
        [Api::EndTxn, Api::InitProducerId].map(count)
    };
    for _ in 0..3 {
        assert_eq!(count_after(1).await, [1, 0]);
    }
    // An id that has rested may have expired.
    assert_eq!(count_after(3600).await, [2, 1]);
}

#[tokio::test(start_paused = true)]
async fn prepare_refuses_after_nine_tenths_of_the_timeout() {
    let (_cluster, builder) = world(Versions::Latest, 2).await;
    for (seconds, kind) in [(809, None), (811, Some(ErrorKind::Timeout))] {
        let mut sink = builder.clone().build_sink("job", None).await.unwrap();
        sink.send(record()).await.unwrap();
        tokio::time::sleep(Duration::from_secs(seconds)).await;
        assert_eq!(sink.prepare().await.err().map(|error| error.kind()), kind);
    }
}

#[tokio::test(start_paused = true)]
async fn bad_names_and_another_sinks_value_are_refused() {
    let (_cluster, builder) = world(Versions::Latest, 2).await;
    for name in ["", "two words", "zwölf", &"x".repeat(1001)] {
        assert_fails(
            builder.clone().build_sink(name, None).await,
            ErrorKind::Config,
            "name is invalid",
        );
    }
    let other = sealed("sink other").unwrap();
    assert_fails(
        builder.clone().build_sink("job", other).await,
        ErrorKind::BadCheckpoint,
        "\"other\"",
    );
    let forgotten =
        "sink job\ntransaction 0 producer 9 epoch 0 protocol 2\nrecords 1 began 0 timeout 1";
    let building = builder.build_sink("job", sealed(forgotten).unwrap());
    assert_fails(building.await, ErrorKind::TransactionLost, "has expired");
}
