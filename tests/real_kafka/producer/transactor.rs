//! A `Transactor` whose inputs go away, or whose place is taken. Java's consumer judges the output.

use std::ops::Range;
use std::time::{Duration, Instant};

use gracchus::{
    Client, Consumer, ConsumerBuilder, ErrorKind, GroupProtocol, Isolation, OffsetResetStrategy,
    Recovery, Stop, Transactor,
};
use serde_json::json;
use test_support::kafka::*;
use test_support::proxy::Proxy;

use super::*;

real_only!(
    an_input_that_is_created_again_in_an_aborted_transaction_comes_again_whole,
    an_instance_whose_consumer_came_first_repeats_nothing,
    one_input_goes_on_when_another_is_deleted,
    a_busy_instance_gives_way_to_its_successor,
    a_kip_848_member_that_is_cut_off_before_its_last_commit_reads_on,
    a_kip_848_member_that_is_cut_off_during_a_commit_repeats_nothing,
);

const NEVER: Duration = Duration::from_secs(3600);

#[derive(Clone)]
struct Job {
    client: Client,
    /// The group, and the transactional id.
    id: String,
    output: Topic,
}

impl Job {
    async fn new(kafka: &RealKafka) -> Self {
        let (client, output) = (kafka.client().await, kafka.empty_topic(1).await);
        Self { client, id: kafka.unique_group(), output }
    }

    fn consumer(&self, inputs: &[&Topic]) -> Consumer {
        let builder = self.client.consumer().group(&self.id).auto_commit(false);
        let builder = builder.isolation(Isolation::ReadCommitted).max_poll_records(10);
        let partitions = inputs.iter().flat_map(|topic| topic.partitions());
        builder.reset(OffsetResetStrategy::Earliest).assign(partitions).unwrap()
    }

    /// It gives its partitions up well before the group would drop it.
    fn impatient_member(&self, client: &Client) -> ConsumerBuilder {
        let builder = client.consumer().group(&self.id).group_protocol(GroupProtocol::Consumer);
        let builder = builder.session_timeout(Duration::from_secs(2)).auto_commit(false);
        builder.reset(OffsetResetStrategy::Earliest).max_poll_records(10)
    }

    async fn start(&self, consumer: Consumer) -> Transactor {
        let producer = self.client.producer().build_transactional(&self.id).await.unwrap();
        Transactor::new(consumer, producer).unwrap().commit_interval(NEVER)
    }

    /// Gives the number of records.
    async fn copy_batch(&self, transactor: &mut Transactor) -> Result<usize, Error> {
        let batch = patiently("a batch", transactor.next_batch()).await?.unwrap();
        for record in &batch {
            transactor.send(ProducerRecord::copy_of(record, &self.output.name)).await?;
        }
        Ok(batch.len())
    }

    /// A deleted input is reported again and again, and is no reason to stop.
    async fn copy(&self, transactor: &mut Transactor, mut count: usize) {
        while count > 0 {
            match self.copy_batch(transactor).await {
                Ok(copied) => count -= copied,
                Err(error) => {
                    let verdict = (error.kind(), error.recovery());
                    assert_eq!(verdict, (ErrorKind::UnknownTopic, None), "{error}");
                }
            }
        }
    }

    /// Reading up to a last record shows that no duplicate follows the expected ones.
    async fn assert_output(&self, kafka: &RealKafka, expected: Range<i64>) {
        kafka.produce(&self.output.partition(0), &[NewRecord::of("-1")]).await;
        let configs = json!({"isolation.level": "read_committed", "auto.offset.reset": "earliest"});
        let java = kafka.java_consumer(configs).await;
        java.assign(&self.output.partitions()).await;
        let expected = Vec::from_iter(expected.chain([-1]));
        let records = java.read(expected.len()).await.into_iter();
        let texts = records.map(|record| String::from_utf8(record.value.unwrap()).unwrap());
        assert_eq!(Vec::from_iter(texts.map(|text| text.parse::<i64>().unwrap())), expected);
        java.close().await;
    }
}

async fn an_input_that_is_created_again_in_an_aborted_transaction_comes_again_whole(
    kafka: RealKafka,
) {
    let (job, mut input) = (Job::new(&kafka).await, kafka.empty_topic(1).await);
    kafka.produce_sequence(&input, 0..15).await;
    let mut transactor = job.start(job.consumer(&[&input])).await;
    job.copy(&mut transactor, 15).await;
    transactor.commit().await.unwrap();
    kafka.produce_sequence(&input, 900..905).await;
    job.copy(&mut transactor, 5).await;

    kafka.recreate_topic(&mut input, 1).await;
    kafka.produce_sequence(&input, 15..25).await;
    job.copy(&mut transactor, 10).await;
    transactor.abort().await.unwrap();

    job.copy(&mut transactor, 10).await;
    transactor.close().await.unwrap();
    job.assert_output(&kafka, 0..25).await;
    assert_eq!(kafka.committed_offsets(&job.id, &input).await, [Some(10)]);
}

async fn an_instance_whose_consumer_came_first_repeats_nothing(kafka: RealKafka) {
    let (job, input) = (Job::new(&kafka).await, kafka.empty_topic(1).await);
    kafka.produce_sequence(&input, 0..100).await;
    let mut old = job.start(job.consumer(&[&input])).await;
    job.copy(&mut old, 100).await;
    old.commit().await.unwrap();
    let early = job.consumer(&[&input]);
    assert_eq!(positions(&early).await, [100]);
    kafka.produce_sequence(&input, 100..110).await;
    job.copy(&mut old, 10).await;
    old.commit().await.unwrap();

    let mut new = job.start(early).await;

    kafka.produce_sequence(&input, 110..300).await;
    job.copy(&mut new, 190).await;
    new.close().await.unwrap();
    job.assert_output(&kafka, 0..300).await;
}

async fn one_input_goes_on_when_another_is_deleted(kafka: RealKafka) {
    let job = Job::new(&kafka).await;
    let (doomed, lasting) = (kafka.empty_topic(1).await, kafka.empty_topic(1).await);
    let mut transactor = job.start(job.consumer(&[&doomed, &lasting])).await;
    for (topic, numbers) in [(&doomed, 0..10), (&lasting, 10..20)] {
        kafka.produce_sequence(topic, numbers).await;
        job.copy(&mut transactor, 10).await;
    }

    kafka.delete_topic(&doomed).await;
    patiently("the commit", transactor.commit()).await.unwrap();

    kafka.produce_sequence(&lasting, 20..30).await;
    job.copy(&mut transactor, 10).await;
    patiently("the commit", transactor.commit()).await.unwrap();
    job.assert_output(&kafka, 0..30).await;
    assert_eq!(kafka.committed_offsets(&job.id, &lasting).await, [Some(20)]);
}

/// Under KIP-890 a coordinator would let the old one come back, and fence its successor.
async fn a_busy_instance_gives_way_to_its_successor(kafka: RealKafka) {
    let (job, input) = (Job::new(&kafka).await, kafka.backlog(1).await);
    let run = |transactor: Transactor| {
        let job = job.clone();
        tokio::spawn(async move {
            let mut transactor = transactor.commit_interval(Duration::from_millis(20));
            loop {
                match job.copy_batch(&mut transactor).await {
                    Ok(_) => tokio::time::sleep(Duration::from_millis(25)).await,
                    Err(error) => break error,
                }
            }
        })
    };
    let mut busy = run(job.start(job.consumer(&[&input])).await);
    for _ in 0..18 {
        let before = log_length(&kafka, &job.output).await;
        eventually("copies", async || log_length(&kafka, &job.output).await > before + 20).await;
        tokio::time::sleep(Duration::from_millis(fastrand::u64(..50))).await;

        let began = Instant::now();
        let successor = run(job.start(job.consumer(&[&input])).await);

        assert!(began.elapsed() < Duration::from_secs(10), "it took {:?}", began.elapsed());
        let old = std::mem::replace(&mut busy, successor);
        let error = patiently("the old instance to end", old).await.unwrap();
        let verdict = (error.kind(), error.recovery());
        assert_eq!(verdict, (ErrorKind::Fenced, Some(Recovery::GiveUp)), "{error}");
    }
    let mut last = job.start(job.consumer(&[&input])).await;
    busy.abort();
    let done = kafka.committed_offsets(&job.id, &input).await[0].unwrap();
    job.copy(&mut last, (DEPTH - done) as usize).await;
    last.close().await.unwrap();
    job.assert_output(&kafka, 0..DEPTH).await;
}

/// The group outlasts the member's patience. It would take the member back under the same epoch, and
/// so accept the commit after the member had looked up where to start.
async fn a_kip_848_member_that_is_cut_off_during_a_commit_repeats_nothing(kafka: RealKafka) {
    let (job, input) = (Job::new(&kafka).await, kafka.empty_topic(1).await);
    kafka.produce_sequence(&input, 0..20).await;
    let (proxy, client) = Proxy::connect(&kafka).await;
    let mut consumer = job.impatient_member(&client).subscribe([&input.name]).unwrap();
    let producer = job.client.producer().build_transactional(&job.id).await.unwrap();

    for round in 0.. {
        let batch = patiently("a batch", consumer.next_batch()).await.unwrap().unwrap();
        producer.begin_transaction().unwrap();
        for record in &batch {
            producer.send(ProducerRecord::copy_of(record, &job.output.name)).await.unwrap();
        }
        let consumed = consumer.consumed();
        if round == 0 {
            proxy.cut();
            eventually("the loss", async || consumer.assignment().is_empty()).await;
            proxy.mend();
            // Long enough to join again, for a member that did not wait.
            tokio::time::sleep(Duration::from_millis(1500)).await;
        }
        match async { producer.send_offsets(&consumed?).await }.await {
            Ok(()) => producer.commit_transaction().await.unwrap(),
            // On a slow machine the group may have dropped the member too.
            Err(error) => {
                assert_eq!(error.kind(), ErrorKind::NotOwner, "{error}");
                producer.abort_transaction().await.unwrap();
                continue;
            }
        }
        if batch.next_offset() == 20 {
            break;
        }
    }
    job.assert_output(&kafka, 0..20).await;
}

async fn a_kip_848_member_that_is_cut_off_before_its_last_commit_reads_on(kafka: RealKafka) {
    let (job, input) = (Job::new(&kafka).await, kafka.empty_topic(1).await);
    kafka.produce_sequence(&input, 0..10).await;
    let (proxy, client) = Proxy::connect(&kafka).await;
    let consumer = job.impatient_member(&client).stop(Stop::Latest).subscribe([&input.name]);
    let mut transactor = job.start(consumer.unwrap()).await;
    job.copy(&mut transactor, 10).await;
    // Long enough for the member to see that it has read all that the group has to.
    tokio::time::sleep(Duration::from_millis(500)).await;

    proxy.cut();
    eventually("the loss", async || transactor.state().partitions().count() == 0).await;
    proxy.mend();

    job.copy(&mut transactor, 10).await;
    assert!(patiently("the end", transactor.next_batch()).await.unwrap().is_none());
    job.assert_output(&kafka, 0..10).await;
}
