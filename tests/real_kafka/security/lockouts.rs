//! Credentials that stop working while a client runs.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use futures_util::future::join_all;
use gracchus::ErrorKind::Authentication;
use gracchus::sasl::{BoxError, Token};
use gracchus::{Client, Consumer, Event, Producer, ProducerRecord, Result, Sasl, Start};
use test_support::kafka::{Topic, assert_mentions, patiently, poll_until, read};

use super::cluster::{Secure, assert_says, prompt_error};
use super::credentials::token;
use super::traffic::member;
use super::wiretap::Wiretap;

on_secure_cluster!(
    refused_credentials_are_an_error_until_they_work_again,
    a_failing_token_provider_is_an_outage_that_loses_nothing,
);

struct Run {
    topic: Topic,
    client: Client,
    producer: Producer,
    consumers: [Consumer; 2],
    tap: Wiretap,
    is_broken: Arc<AtomicBool>,
}

impl Run {
    /// Passes one record. From then on, tokens come from `broken`.
    async fn start(kafka: &Secure, broken: fn() -> Result<Token, BoxError>) -> Self {
        let (is_broken, tap) = (Arc::new(AtomicBool::new(false)), Wiretap::default());
        let switch = is_broken.clone();
        let sasl = Sasl::oauth_bearer(move || {
            std::future::ready(if switch.load(Relaxed) { broken() } else { Ok(token(3600)) })
        });
        let client = tap.on(kafka.builder("sasl_plaintext").sasl(sasl)).connect().await.unwrap();
        let (topic, producer) = (kafka.topic(1).await, client.producer().build().unwrap());
        let alone = client.consumer().start(Start::Earliest).assign(topic.partitions()).unwrap();
        let consumers = [member(&client, &topic), alone];
        let mut run = Self { topic, client, producer, consumers, tap, is_broken };
        assert_eq!(run.write().await.unwrap(), 0);
        for consumer in &mut run.consumers {
            read(consumer, 1).await;
        }
        run.is_broken.store(true, Relaxed);
        run
    }

    /// Gives the record's offset.
    async fn write(&self) -> Result<i64> {
        let record = ProducerRecord::to(&self.topic.name).value("value");
        Ok(self.producer.send(record).await?.await?.offset().unwrap())
    }

    /// Errors that were raised before the mending may still come first.
    async fn assert_all_read_the_second_record(&mut self) {
        for consumer in &mut self.consumers {
            let offsets = patiently("the second record", async {
                loop {
                    match consumer.next_batch().await {
                        Ok(batch) => {
                            break Vec::from_iter(batch.unwrap().iter().map(|r| r.offset()));
                        }
                        Err(error) => assert_eq!(error.kind(), Authentication, "{error}"),
                    }
                }
            });
            assert_eq!(offsets.await, [1]);
        }
    }
}

async fn refused_credentials_are_an_error_until_they_work_again(kafka: &Secure) {
    let mut run = Run::start(kafka, || Ok(token(-3600))).await;
    let cause = ["refused the OAUTHBEARER credentials"];

    for error in join_all(run.consumers.iter_mut().map(|c| prompt_error(c.next_batch()))).await {
        assert_says(&error, Authentication, &cause);
    }
    // By now the producer's session, which began before theirs, is due too.
    let error = prompt_error(run.write()).await;
    assert_says(&error, Authentication, &cause);
    assert!(!error.may_be_written(), "{error}");

    let (fresh, record) = (run.client.producer(), ProducerRecord::to("unseen").value("value"));
    let mut newcomer = run.client.consumer().group("newcomer").subscribe(["unseen"]).unwrap();
    let mut assigned = run.client.consumer().assign_topics(["unseen"]).unwrap();
    for error in [
        prompt_error(async { fresh.build()?.send(record).await?.await }).await,
        prompt_error(run.client.producer().build_transactional("locked-out")).await,
        prompt_error(run.client.list_topics()).await,
        prompt_error(newcomer.next_batch()).await,
        prompt_error(assigned.next_batch()).await,
    ] {
        assert_says(&error, Authentication, &cause);
    }
    drop((newcomer, assigned));

    let connections_before = run.tap.count(|_| true);
    let polling = run.consumers.iter_mut().map(async |consumer| {
        // An application that ignores errors must not be made to spin.
        for _ in 0..20 {
            consumer.next_batch().await.unwrap_err();
        }
    });
    tokio::time::timeout(Duration::from_secs(2), join_all(polling)).await.unwrap_err();
    let attempts = run.tap.count(|_| true) - connections_before;
    assert!(attempts < 50, "{attempts} connections");

    run.is_broken.store(false, Relaxed);
    assert_eq!(run.write().await.unwrap(), 1);
    run.assert_all_read_the_second_record().await;
}

async fn a_failing_token_provider_is_an_outage_that_loses_nothing(kafka: &Secure) {
    let mut run = Run::start(kafka, || Err("the issuer is down".into())).await;

    for consumer in &mut run.consumers {
        let cause = poll_until(consumer, "an outage", |outcome| match outcome {
            Ok(Event::Outage(cause)) => Some(cause.clone()),
            _ => None,
        });
        assert_mentions(&cause.await, "the issuer is down");
    }
    let (offset, ()) = tokio::join!(run.write(), async {
        tokio::time::sleep(Duration::from_millis(300)).await;
        run.is_broken.store(false, Relaxed);
    });

    assert_eq!(offset.unwrap(), 1);
    run.assert_all_read_the_second_record().await;
}
