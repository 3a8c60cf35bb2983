//! The figures are checked against what has really passed between the client and the brokers.

use std::collections::BTreeMap;
use std::io;

use gracchus::{Compression, OffsetResetStrategy};
use test_support::kafka::{Backend, eventually, read};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, DuplexStream};
use tokio::net::TcpStream;
use tokio::sync::mpsc;

use super::*;

scenarios!(counts_and_bytes_are_those_on_the_wire, both_ends_agree_on_batches_and_compression);

const API_VERSIONS: i16 = 18;

/// For each address, the sizes of the requests and those of the responses.
#[derive(Clone, Default)]
struct Tap(Arc<Mutex<BTreeMap<String, [Vec<u64>; 2]>>>);

impl Tap {
    async fn connect(self, host: String, port: u16) -> io::Result<DuplexStream> {
        let broker = TcpStream::connect((&*host, port)).await?;
        broker.set_nodelay(true)?;
        let (ours, clients) = tokio::io::duplex(1 << 20);
        let (mut from_client, mut to_client) = tokio::io::split(ours);
        let (mut from_broker, mut to_broker) = broker.into_split();
        let (asked, mut awaited) = mpsc::unbounded_channel();
        let (tap, address) = (self.clone(), format!("{host}:{port}"));
        let answering = address.clone();
        tokio::spawn(async move {
            while let Ok(request) = relay(&mut from_client, &mut to_broker).await {
                let api = i16::from_be_bytes([request[4], request[5]]);
                tap.note(&address, 0, api, &request);
                let _ = asked.send(api);
            }
        });
        tokio::spawn(async move {
            while let Some(api) = awaited.recv().await
                && let Ok(response) = relay(&mut from_broker, &mut to_client).await
            {
                self.note(&answering, 1, api, &response);
            }
        });
        Ok(clients)
    }

    fn note(&self, address: &str, direction: usize, api: i16, frame: &[u8]) {
        if api != API_VERSIONS {
            let mut frames = self.0.lock().unwrap();
            frames.entry(address.to_owned()).or_default()[direction].push(frame.len() as u64);
        }
    }

    /// Waits until the client's counts and bytes for each broker are the tap's.
    async fn agrees_with(&self, client: &Client, direction: usize) {
        eventually("the figures to be those on the wire", async || {
            let metrics = client.metrics();
            let figures = |it: &Traffic| {
                [(it.requests(), it.bytes_sent()), (it.responses(), it.bytes_received())][direction]
            };
            let counted =
                metrics.brokers().iter().map(|it| (it.address().into(), figures(it.traffic())));
            let counted = BTreeMap::<String, _>::from_iter(counted.filter(|(_, it)| it.0 > 0));
            let frames = self.0.lock().unwrap().clone().into_iter();
            let seen = frames
                .map(|(at, it)| (at, (it[direction].len() as u64, it[direction].iter().sum())));
            let total = counted.values().fold((0, 0), |sum, it| (sum.0 + it.0, sum.1 + it.1));
            counted == seen.collect() && total == figures(metrics.traffic())
        })
        .await;
    }
}

async fn relay(
    from: &mut (impl AsyncRead + Unpin),
    to: &mut (impl AsyncWrite + Unpin),
) -> io::Result<Vec<u8>> {
    let size = from.read_u32().await?;
    let mut frame = size.to_be_bytes().to_vec();
    frame.resize(4 + size as usize, 0);
    from.read_exact(&mut frame[4..]).await?;
    to.write_all(&frame).await?;
    Ok(frame)
}

async fn counts_and_bytes_are_those_on_the_wire(kafka: Backend) {
    let (topic, group, tap) = (kafka.empty_topic(3).await, kafka.unique_group(), Tap::default());
    // With one address to begin with, no answer to a first request can go unread.
    let address = kafka.client().await.metrics().brokers()[0].address().to_owned();
    let tapping = tap.clone();
    let client =
        Client::builder(address).connector(move |host, port| tapping.clone().connect(host, port));
    let (client, recorder) = watched(client).await;

    let producer = client.producer().batch_bytes(4096).build().unwrap();
    write(&producer, &topic.name, 0..3, 500).await;
    tap.agrees_with(&client, 0).await;
    tap.agrees_with(&client, 1).await;
    let batch_bytes = producer.metrics().total().bytes();
    let requests = recorder.requests(Api::PRODUCE);
    assert!(requests.iter().map(|it| it.bytes_sent() as u64).sum::<u64>() > batch_bytes);
    assert_eq!(producer.metrics().request_latency().count(), requests.len() as u64);

    let consumer = client.consumer().group(&group).reset(OffsetResetStrategy::Earliest);
    let mut consumer = consumer.subscribe([&topic.name]).unwrap();
    read(&mut consumer, 1500).await;
    consumer.commit().await.unwrap();
    assert_eq!(kafka.committed_offsets(&group, &topic).await, [Some(500); 3]);
    let committed = recorder.heard().commits.last().unwrap().offsets().clone();
    assert_eq!(committed, topic.partitions().into_iter().map(|it| (it, 500)).collect());
    assert_eq!(consumer.metrics().rebalance_latency().count(), consumer.metrics().rebalances());

    let metrics = client.metrics();
    let open = Vec::from_iter(metrics.connections().iter().map(ConnectionMetrics::connection));
    for purpose in
        [Purpose::General, Purpose::Produce, Purpose::Fetch, Purpose::Group, Purpose::Offsets]
    {
        assert!(open.iter().any(|it| it.purpose() == purpose), "{purpose:?} in {open:?}");
    }
    for partition in client.partitions_for(&topic.name).await.unwrap() {
        let leads = |it: &&&ConnectionInfo| it.broker() == partition.leader();
        assert_eq!(
            open.iter().filter(leads).filter(|it| it.purpose() == Purpose::Fetch).count(),
            1
        );
    }

    consumer.close().await.unwrap();
    producer.close().await.unwrap();
    tap.agrees_with(&client, 0).await;
    eventually("the hooks to have heard of every request", async || {
        let (metrics, heard) = (client.metrics(), recorder.heard());
        let sum =
            |of: fn(&RequestEnded) -> usize| heard.requests.iter().map(of).sum::<usize>() as u64;
        let traffic = metrics.traffic();
        [traffic.requests(), traffic.bytes_sent(), traffic.bytes_received(), traffic.in_flight()]
            == [sum(|_| 1), sum(RequestEnded::bytes_sent), sum(RequestEnded::bytes_received), 0]
    })
    .await;
    assert_eq!(client.metrics().traffic().errors(), 0, "a clean close is no error");
}

async fn both_ends_agree_on_batches_and_compression(kafka: Backend) {
    let topic = kafka.empty_topic(2).await;
    let (client, recorder) = watched(kafka.client_builder()).await;
    for (partition, compression) in [(0, Compression::None), (1, Compression::Lz4)] {
        let producer = client.producer().compression(compression).batch_bytes(30_000);
        let producer = producer.linger(std::time::Duration::from_secs(60)).build().unwrap();
        write(&producer, &topic.name, partition..partition + 1, 2000).await;
        let consumer = client.consumer().start(gracchus::Start::Earliest);
        let mut consumer = consumer.assign([topic.partition(partition)]).unwrap();
        read(&mut consumer, 2000).await;

        let (sent, fetched) = (producer.metrics(), consumer.metrics());
        let counts = sent.topic(&topic.name).unwrap();
        assert_eq!(
            [counts.records(), sent.total().records(), sent.batch_records().sum()],
            [2000; 3]
        );
        // The broker gives back the very bytes that it was sent.
        assert_eq!([sent.batch_bytes().sum(), fetched.decoded_bytes()], [counts.bytes(); 2]);
        assert_eq!(fetched.fetch_sizes().sum(), fetched.fetched_bytes());
        let ratios = [counts.compression_ratio().unwrap(), fetched.compression_ratio().unwrap()];
        match compression {
            Compression::None => assert_eq!(ratios, [1.0; 2]),
            _ => {
                assert!(ratios[0] < 0.2 && (ratios[1] / ratios[0] - 1.0).abs() < 0.02, "{ratios:?}")
            }
        }

        eventually("the hooks to have heard of every record", async || {
            let (heard, partition) = (recorder.heard(), topic.partition(partition));
            let written = heard.batches.iter().filter(|it| *it.topic_partition() == partition);
            let written =
                Vec::from_iter(written.map(|it| (it.base_offset().unwrap(), it.records())));
            let decoded = heard.fetched.iter().filter(|it| *it.topic_partition() == partition);
            let decoded = Vec::from_iter(decoded.map(|it| (it.first_offset(), it.records())));
            written.len() as u64 == counts.batches()
                && covers(written, 2000)
                && covers(decoded, 2000)
        })
        .await;
    }
}

/// Whether runs of records, each with its first offset, have every offset up to `end` once.
fn covers(mut runs: Vec<(i64, usize)>, end: i64) -> bool {
    runs.sort_unstable();
    runs.into_iter().flat_map(|(first, count)| first..first + count as i64).eq(0..end)
}
