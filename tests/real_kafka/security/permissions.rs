//! A user who has logged in, and lacks an ACL.

use std::collections::BTreeSet;

use bytes::BytesMut;
use gracchus::ErrorKind::Authorization;
use gracchus::admin::{Acl, AclOperation, AclResource};
use gracchus::share::{ShareConsumer, Verdict};
use gracchus::{Client, Error, ErrorKind, ProducerRecord, Sasl, Start};
use kafka_protocol::messages::create_acls_request::AclCreation;
use kafka_protocol::messages::{ApiKey, CreateAclsRequest, RequestHeader};
use kafka_protocol::protocol::{Encodable, StrBytes};
use test_support::kafka::oracle::unique_name;
use test_support::kafka::{Topic, eventually, patiently};
use test_support::share::{configure_share_group, next_jobs};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

use super::cluster::{Secure, assert_says, prompt_error};
use super::credentials::NOBODYS_PASSWORD;
use super::traffic::member;

on_secure_cluster!(
    a_topic_that_may_not_be_seen_is_named,
    a_topic_that_may_only_be_described_is_named,
    a_group_that_may_not_be_joined_is_named,
    a_share_consumer_goes_on_as_its_acls_are_granted,
    a_share_consumer_outlives_a_topic_whose_acls_cannot_be_checked,
);

// Kafka's numbers for the parts of an ACL.
const TOPIC: i8 = 2;
const LITERAL: i8 = 3;
const ALLOW: i8 = 3;
const READ: i8 = 3;
const DESCRIBE: i8 = 8;

async fn a_topic_that_may_not_be_seen_is_named(kafka: &Secure) {
    let (client, topic) = (nobody(kafka).await, kafka.topic(1).await);
    let builder = || client.consumer().start(Start::Earliest);
    let mut by_partition = builder().assign(topic.partitions()).unwrap();
    let mut by_topic = builder().assign_topics([&topic.name]).unwrap();
    for error in [
        prompt_error(by_partition.next_batch()).await,
        prompt_error(by_topic.next_batch()).await,
        prompt_error(client.partitions_for(&topic.name)).await,
        failure_to_write(&client, &topic, true).await,
    ] {
        assert_says(&error, Authorization, &[&topic.name, "ACL"]);
    }
}

async fn a_topic_that_may_only_be_described_is_named(kafka: &Secure) {
    let (client, topic) = (nobody(kafka).await, kafka.topic(1).await);
    allow(kafka, &client, &topic, DESCRIBE).await;
    let mut consumer = client.consumer().start(Start::Earliest).assign(topic.partitions()).unwrap();

    let error = prompt_error(consumer.next_batch()).await;
    assert_says(&error, Authorization, &[&topic.name, "Fetch", "ACL"]);
    let error = failure_to_write(&client, &topic, false).await;
    assert_says(&error, Authorization, &[&topic.name, "Produce", "ACL"]);
    let error = failure_to_write(&client, &topic, true).await;
    assert_says(&error, Authorization, &[&topic.name, "ACL"]);
    let error = prompt_error(client.producer().build_transactional("forbidden")).await;
    assert_says(&error, Authorization, &["TransactionalIdAuthorizationFailed", "ACL"]);
}

async fn a_group_that_may_not_be_joined_is_named(kafka: &Secure) {
    let (client, topic) = (nobody(kafka).await, kafka.topic(1).await);
    allow(kafka, &client, &topic, READ).await;

    let error = prompt_error(member(&client, &topic).next_batch()).await;
    assert_says(&error, Authorization, &["GroupAuthorizationFailed", &topic.name, "ACL"]);
}

async fn a_share_consumer_goes_on_as_its_acls_are_granted(kafka: &Secure) {
    let (client, topic) = (nobody(kafka).await, kafka.topic(1).await);
    let (owner, group) =
        (Client::connect(kafka.plain_address()).await.unwrap(), unique_name("group"));
    configure_share_group(&owner.admin(), &group, &[]).await;
    let producer = owner.producer().build().unwrap();
    producer.send(ProducerRecord::to(&topic.name).value("job")).await.unwrap().await.unwrap();
    let mut member = client.share_consumer(&group).subscribe([&topic.name]).unwrap();

    let error = denial(&mut member, "GroupAuthorizationFailed").await;
    assert_says(&error, Authorization, &[&group, "ACL"]);
    let acl = Acl::allow("User:nobody", AclOperation::Read, AclResource::group(&group));
    owner.admin().create_acls([acl]).await.all().unwrap();
    let error = denial(&mut member, "TopicAuthorizationFailed").await;
    assert_says(&error, Authorization, &[&topic.name, "ACL"]);
    allow(kafka, &client, &topic, DESCRIBE).await;
    let error = denial(&mut member, "ShareFetch").await;
    assert_says(&error, Authorization, &[&topic.name, "ACL"]);
    assert!(member.health().is_alive() && !member.health().is_ready());

    allow(kafka, &client, &topic, READ).await;
    let job = patiently("the record", async {
        loop {
            match member.recv().await {
                Ok(job) => break job.unwrap(),
                Err(error) => assert_says(&error, Authorization, &[]),
            }
        }
    });
    let job = job.await;
    assert_eq!((job.value(), job.delivery_count()), (Some(&b"job"[..]), 1));
    job.settle(Verdict::Accept).await.unwrap();
    member.close().await.unwrap();
}

/// With an authorizer, Kafka fails a whole share request that names a topic which it does not know.
async fn a_share_consumer_outlives_a_topic_whose_acls_cannot_be_checked(kafka: &Secure) {
    let (kept, deleted) = (kafka.topic(1).await, kafka.topic(1).await);
    let (client, group) =
        (Client::connect(kafka.plain_address()).await.unwrap(), unique_name("group"));
    configure_share_group(&client.admin(), &group, &[]).await;
    let producer = client.producer().build().unwrap();
    let write = async |topic: &Topic| {
        producer.send(ProducerRecord::to(&topic.name).value("job")).await.unwrap().await.unwrap();
    };
    tokio::join!(write(&kept), write(&deleted));
    let mut member = client.share_consumer(&group).subscribe([&kept.name, &deleted.name]).unwrap();
    let mut held = next_jobs(&mut member, 2).await;
    held.sort_by_key(|job| job.topic() == kept.name);
    let (of_kept, of_deleted) = (held.pop().unwrap(), held.pop().unwrap());

    client.admin().delete_topics([&deleted.name]).await.all().unwrap();
    eventually("the topic to be gone", async || {
        client.partitions_for(&deleted.name).await.is_err()
    })
    .await;
    let (lost, outcome) =
        tokio::join!(of_deleted.settle(Verdict::Accept), of_kept.settle(Verdict::Accept));
    assert_eq!(lost.unwrap_err().kind(), ErrorKind::LockLost);

    write(&kept).await;
    let mut expected = BTreeSet::from_iter(outcome.is_err().then_some(0).into_iter().chain([1]));
    while !expected.is_empty() {
        match patiently("a record", member.recv()).await {
            Ok(job) => {
                let job = job.unwrap();
                assert!(job.topic() == kept.name && expected.remove(&job.offset()), "{job:?}");
                job.settle(Verdict::Accept).await.unwrap();
            }
            Err(error) => assert_eq!(error.kind(), ErrorKind::UnknownTopic, "{error}"),
        }
    }
}

/// Passes over the denials of other things, which come in no fixed order.
async fn denial(member: &mut ShareConsumer, phrase: &str) -> Error {
    patiently(phrase, async {
        loop {
            let error = prompt_error(member.recv()).await;
            assert_eq!((error.kind(), error.is_fatal()), (Authorization, false), "{error}");
            if error.to_string().contains(phrase) {
                return error;
            }
        }
    })
    .await
}

async fn nobody(kafka: &Secure) -> Client {
    let sasl = Sasl::scram_sha_512("nobody", NOBODYS_PASSWORD);
    kafka.builder("sasl_ssl").tls(kafka.tls()).sasl(sasl).connect().await.unwrap()
}

async fn failure_to_write(client: &Client, topic: &Topic, idempotent: bool) -> Error {
    let producer = client.producer().idempotent(idempotent).build().unwrap();
    let record = ProducerRecord::to(&topic.name).value("forbidden");
    let error = prompt_error(async { producer.send(record).await?.await }).await;
    assert!(!error.may_be_written(), "{error}");
    error
}

/// Returns once the ACL holds for `nobody`, the client.
async fn allow(kafka: &Secure, nobody: &Client, topic: &Topic, operation: i8) {
    let acl = AclCreation::default()
        .with_resource_type(TOPIC)
        .with_resource_name(StrBytes::from_string(topic.name.clone()))
        .with_resource_pattern_type(LITERAL)
        .with_principal("User:nobody".into())
        .with_host("*".into())
        .with_operation(operation)
        .with_permission_type(ALLOW);
    let header = RequestHeader::default().with_request_api_key(ApiKey::CreateAcls as i16);
    let mut frame = BytesMut::new();
    header.with_request_api_version(1).encode(&mut frame, 1).unwrap();
    CreateAclsRequest::default().with_creations(vec![acl]).encode(&mut frame, 1).unwrap();

    let mut broker = TcpStream::connect(kafka.plain_address()).await.unwrap();
    broker.write_u32(frame.len() as u32).await.unwrap();
    broker.write_all(&frame).await.unwrap();
    broker.read_u32().await.unwrap();
    eventually("the ACL", async || nobody.partitions_for(&topic.name).await.is_ok()).await;
}
