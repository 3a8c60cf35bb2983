//! While the registry is away, no record is bad, none is passed, and no member leaves its group.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use gracchus::health::{Health, ProblemKind};
use gracchus::process::{Attempt, Failure, FinalFailure};
use gracchus::table::Table;
use gracchus::{Consumer, OffsetResetStrategy};
use gracchus_mock::RegistryOutage;
use test_support::kafka::{Backend, NewRecord, Topic, eventually, patiently};
use test_support::scenarios;
use test_support::share::LOCKS_OF_A_SECOND;
use tokio::sync::oneshot;
use tokio::time::{sleep, timeout};

use crate::support::*;

scenarios!(
    a_stream_waits_for_its_schema,
    a_wrong_login_is_an_error_of_the_stream_and_of_the_run,
    handlers_wait_for_their_schema_whatever_they_make_of_the_failure,
    a_run_stops_promptly_while_the_registry_is_silent,
    a_table_waits_for_its_schema,
    a_share_consumer_keeps_its_locks_until_the_schema_comes,
    share_handlers_keep_their_locks_until_the_schema_comes,
    share_handlers_that_cannot_keep_their_locks_spend_one_delivery,
);

/// It is shorter than each outage, and stands for the five minutes of the defaults.
const LIMIT: Duration = Duration::from_millis(1500);
const OUTAGE: Duration = Duration::from_millis(2500);

/// The orders 0, 1 and 2, and a record that is cut off. The schema of order 1 has not been fetched.
async fn orders_before_an_outage(kafka: &Backend, outage: RegistryOutage) -> (Mock, Topic) {
    let (mock, topic) = (Mock::start().await, kafka.empty_topic(1).await);
    let old = mock.add("AVRO", ORDER);
    let new = mock.add("AVRO", record_of("Order", json!([["id", "int"]])));
    let values = [framed(old, b"\0"), framed(new, b"\x02"), framed(old, b"\x04"), framed(new, b"")];
    let records =
        values.map(|value| NewRecord { key: Some(value[4..].into()), ..NewRecord::of(value) });
    kafka.produce_batch(&topic.partition(0), "none", &records).await;
    assert!(mock.registry.schema(SchemaId::Number(old)).await.is_ok());
    mock.set_outage(outage);
    (mock, topic)
}

async fn member(kafka: &Backend, group: &str, topic: &Topic) -> Consumer {
    let builder = kafka.consumer().await.group(group).reset(OffsetResetStrategy::Earliest);
    builder.max_poll_interval(LIMIT).subscribe([&topic.name]).unwrap()
}

/// Returns once the outage has outlasted every limit.
async fn watch_outage(health: impl Fn() -> Health, phrase: &str) {
    eventually("the outage to show", async || health().to_string().contains(phrase)).await;
    sleep(OUTAGE).await;
    let health = health();
    assert_eq!(
        Vec::from_iter(health.problems().iter().map(|it| it.kind())),
        [ProblemKind::Outage],
        "{health}"
    );
    assert_eq!(health.problems()[0].offset(), Some(1));
}

async fn a_stream_waits_for_its_schema(kafka: Backend) {
    let (mock, topic) = orders_before_an_outage(&kafka, RegistryOutage::Status(503)).await;
    let group = kafka.unique_group();
    let mut consumer = member(&kafka, &group, &topic).await;
    let (handle, mut stream) =
        (consumer.handle(), consumer.stream().unwrap().deserialize(mock.orders()));
    assert!(stream.recv().await.unwrap().unwrap().ack());
    let member = handle.group_member();
    let cancelled_often =
        async { while timeout(Duration::from_millis(30), stream.recv()).await.is_err() {} };
    tokio::select! {
        () = cancelled_often => panic!("the stream gave an item"),
        () = watch_outage(|| handle.health(), "503") => {}
    }
    handle.commit().await.unwrap();
    assert_eq!(kafka.committed_offsets(&group, &topic).await, [Some(1)]);

    mock.set_outage(None);
    for expected in [Ok(1), Ok(2), Err(ErrorKind::Malformed)] {
        let order = stream.recv().await.unwrap().unwrap();
        assert_eq!(order.parsed().map(|it| it.id).map_err(Error::kind), expected);
        assert!(order.ack());
    }
    assert!(handle.health().is_ready() && handle.group_member() == member);
    consumer.close().await.unwrap();
    assert_eq!(kafka.committed_offsets(&group, &topic).await, [Some(4)]);
}

async fn a_wrong_login_is_an_error_of_the_stream_and_of_the_run(kafka: Backend) {
    let (mock, topic) = orders_before_an_outage(&kafka, RegistryOutage::Status(403)).await;
    let (group, dead_letters, orders) =
        (kafka.unique_group(), kafka.empty_topic(1).await, mock.orders());
    let run = member(&kafka, &group, &topic)
        .await
        .process(move |it| std::future::ready(it.parse(&orders).map(drop)));
    let run = run.order(gracchus::process::Order::ByPartition);
    let error = run
        .dead_letters(kafka.client().await.producer().build().unwrap(), &dead_letters.name)
        .run()
        .await;
    let error = error.unwrap_err();
    assert_eq!((error.kind(), error.offset()), (gracchus::ErrorKind::Deserializer, Some(1)));
    assert_eq!(cause(&error).kind(), ErrorKind::Refused);
    assert_eq!(kafka.committed_offsets(&group, &topic).await, [Some(1)]);

    let mut consumer = member(&kafka, &group, &topic).await;
    let mut stream = consumer.stream().unwrap().deserialize(mock.orders());
    for _ in 0..2 {
        assert_eq!(stream.recv().await.unwrap_err().offset(), Some(1));
        assert_eq!(consumer.health().problems()[0].kind(), ProblemKind::Fault);
    }
    mock.set_outage(None);
    assert_eq!(stream.recv().await.unwrap().unwrap().parsed().unwrap().id, 1);
}

type Seen = Arc<Mutex<Vec<(i64, u32, Option<u32>)>>>;

/// A handler that would lose order 1, since it takes the failure to parse it for a success.
fn careless(
    mock: &Mock,
) -> (Seen, impl Fn(Attempt) -> std::future::Ready<Result<(), Failure>> + use<>) {
    let (seen, orders) = (Seen::default(), mock.orders());
    let noted = seen.clone();
    let handler = move |record: Attempt| {
        let parsed = record.parse(&orders);
        let noted = parsed.map(|order| {
            noted.lock().unwrap().push((order.id, record.number(), record.delivery_count()))
        });
        std::future::ready(if record.offset() == 1 { Ok(()) } else { noted })
    };
    (seen, handler)
}

async fn handlers_wait_for_their_schema_whatever_they_make_of_the_failure(kafka: Backend) {
    let (mock, topic) = orders_before_an_outage(&kafka, RegistryOutage::HangUp).await;
    let (group, dead_letters) = (kafka.unique_group(), kafka.empty_topic(1).await);
    let (consumer, (seen, handler)) = (member(&kafka, &group, &topic).await, careless(&mock));
    let (handle, (stop, stopped)) = (consumer.handle(), oneshot::channel::<()>());
    let run = consumer.process(handler).order(gracchus::process::Order::ByPartition).timeout(LIMIT);
    let run =
        run.dead_letters(kafka.client().await.producer().build().unwrap(), &dead_letters.name);
    let (metrics, run) = (run.metrics(), tokio::spawn(run.run_until(stopped)));
    watch_outage(|| handle.health(), "cannot ask the schema registry").await;
    handle.commit().await.unwrap();
    assert_eq!(
        (kafka.committed_offsets(&group, &topic).await, metrics.dead_letters()),
        (vec![Some(1)], 0)
    );

    mock.set_outage(None);
    eventually("the bad record's dead letter", async || metrics.dead_letters() == 1).await;
    drop(stop);
    run.await.unwrap().unwrap();
    assert_eq!(*seen.lock().unwrap(), [(0, 1, None), (1, 1, None), (2, 1, None)]);
    let builder = kafka.consumer().await.start(gracchus::Start::Earliest);
    let mut letters = builder.assign_topics([&dead_letters.name]).unwrap();
    let letter = letters.recv().await.unwrap().unwrap();
    let says_why = |it: gracchus::Header<'_>| {
        String::from_utf8_lossy(it.value().unwrap())
            .contains("offset 3: cannot read the value: schema id 2")
    };
    assert!(letter.headers().any(says_why));
}

async fn a_run_stops_promptly_while_the_registry_is_silent(kafka: Backend) {
    let (mock, topic) = orders_before_an_outage(&kafka, RegistryOutage::Silence).await;
    let group = kafka.unique_group();
    let consumer = member(&kafka, &group, &topic).await;
    let handle = consumer.handle();
    let is_waiting =
        eventually("the wait", async || handle.health().to_string().contains("is being fetched"));
    consumer.process(careless(&mock).1).run_until(is_waiting).await.unwrap();
    assert_eq!(kafka.committed_offsets(&group, &topic).await, [Some(1)]);

    let mut consumer = member(&kafka, &group, &topic).await;
    let (handle, mut stream) =
        (consumer.handle(), consumer.stream().unwrap().deserialize(mock.orders()));
    let reading = tokio::spawn(async move { stream.recv().await.map(|it| it.is_none()) });
    eventually("the wait", async || handle.health().to_string().contains("is being fetched")).await;
    consumer.close().await.unwrap();
    assert!(timeout(Duration::from_secs(5), reading).await.unwrap().unwrap().unwrap());
    assert_eq!(kafka.committed_offsets(&group, &topic).await, [Some(1)]);
}

async fn a_table_waits_for_its_schema(kafka: Backend) {
    let (mock, topic) = orders_before_an_outage(&kafka, RegistryOutage::Status(502)).await;
    let table =
        Table::builder(&kafka.client().await, &topic.name).values(mock.orders()).build().unwrap();
    eventually("the outage", async || {
        table.status().error().is_some_and(|it| it.to_string().contains("502"))
    })
    .await;
    assert_eq!((table.is_loaded(), table.len(), table.status().bad_records()), (false, 1, 0));
    mock.set_outage(None);
    patiently("the table", table.loaded()).await.unwrap();
    assert_eq!((table.len(), table.status().bad_records()), (3, 1));
    assert!(table.status().error().is_none());
}

async fn a_share_consumer_keeps_its_locks_until_the_schema_comes(kafka: Backend) {
    let group = kafka.share_group(&[LOCKS_OF_A_SECOND]).await;
    let (mock, topic) = orders_before_an_outage(&kafka, RegistryOutage::Status(503)).await;
    let jobs = group.builder().renew_locks_for(LIMIT).subscribe([&topic.name]).unwrap();
    let (handle, mut jobs) = (jobs.handle(), jobs.deserialize(mock.orders()));
    jobs.recv().await.unwrap().unwrap().accept();
    tokio::select! {
        job = jobs.recv() => panic!("{job:?}"),
        () = watch_outage(|| handle.health(), "503") => {}
    }
    mock.set_outage(None);
    for expected in [Some(1), Some(2), None] {
        let job = jobs.recv().await.unwrap().unwrap();
        assert_eq!(
            (job.parsed().ok().map(|it| it.id), job.record().delivery_count()),
            (expected, 1)
        );
        job.accept();
    }
    jobs.close().await.unwrap();
}

async fn share_handlers_keep_their_locks_until_the_schema_comes(kafka: Backend) {
    let group = kafka.share_group(&[LOCKS_OF_A_SECOND]).await;
    let (mock, topic) = orders_before_an_outage(&kafka, RegistryOutage::Status(503)).await;
    let jobs = group.builder().renew_locks_for(LIMIT).subscribe([&topic.name]).unwrap();
    let (handle, (seen, handler)) = (jobs.handle(), careless(&mock));
    let run = jobs.process(handler).concurrency(1).on_final_failure(FinalFailure::Reject);
    let metrics = run.metrics();
    let script = async {
        watch_outage(|| handle.health(), "503").await;
        mock.set_outage(None);
        eventually("the bad record's rejection", async || metrics.rejected() == 1).await;
    };
    run.run_until(script).await.unwrap();
    assert_eq!(*seen.lock().unwrap(), [0, 1, 2].map(|id| (id, 1, Some(1))));
}

async fn share_handlers_that_cannot_keep_their_locks_spend_one_delivery(kafka: Backend) {
    let group = kafka.share_group(&[LOCKS_OF_A_SECOND]).await;
    let (mock, topic) = orders_before_an_outage(&kafka, RegistryOutage::Status(503)).await;
    let jobs = group
        .builder()
        .renew_locks_for(Duration::ZERO)
        .stuck_after(LIMIT)
        .subscribe([&topic.name])
        .unwrap();
    let (handle, (seen, handler)) = (jobs.handle(), careless(&mock));
    let script = async {
        eventually("the outage to show", async || handle.health().to_string().contains("503"))
            .await;
        sleep(OUTAGE).await;
        mock.set_outage(None);
        eventually("every order", async || seen.lock().unwrap().len() == 3).await;
    };
    jobs.process(handler).on_final_failure(FinalFailure::Reject).run_until(script).await.unwrap();
    assert!(seen.lock().unwrap().contains(&(1, 1, Some(2))), "{seen:?}");
}
