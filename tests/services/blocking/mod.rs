//! The client without tokio.

mod handlers;
mod lifetime;
mod on_kafka;
mod places;
mod reading;
mod writing;

use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};
use std::{panic, thread};

use gracchus::blocking::{Client, Consumer, Next, Runtime};
use gracchus::{ConsumerBuilder, ErrorKind, OffsetResetStrategy, ProducerRecord, Stop};
use gracchus_mock::{Api, Cluster, Fault, Record, codes};
use test_support::embedded::{GROUP, TOPIC, millis, seconds};

/// How long a test waits for what must happen.
const PATIENCE: Duration = Duration::from_secs(30);

/// Runs a test on a thread that knows nothing of tokio, and fails it if it hangs.
fn on_a_plain_thread<T: Send + 'static>(test: impl FnOnce() -> T + Send + 'static) -> T {
    let (running, ended) = mpsc::channel::<()>();
    let worker = thread::spawn(move || {
        let _running = running;
        test()
    });
    assert_ne!(ended.recv_timeout(2 * PATIENCE), Err(RecvTimeoutError::Timeout), "it hangs");
    worker.join().unwrap_or_else(|cause| panic::resume_unwind(cause))
}

fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let deadline = Instant::now() + PATIENCE;
    while !holds() {
        assert!(Instant::now() < deadline, "it never came about that {what}");
        thread::sleep(millis(5));
    }
}

/// An embedded broker with a topic of one partition, whose records have four keys in turn.
struct Broker {
    cluster: Cluster,
    _runtime: Runtime,
}

impl Broker {
    fn with_backlog(count: i64) -> Self {
        let runtime = Runtime::start().unwrap();
        let cluster = runtime.block_on(Cluster::start(1)).unwrap().unwrap();
        cluster.create_topic(TOPIC, 1);
        for offsets in Vec::from_iter(0..count).chunks(500) {
            let record = |at: &i64| Record::new(format!("{at:0100}")).key((at % 4).to_string());
            cluster.append(TOPIC, 0, offsets.iter().map(record));
        }
        Self { cluster, _runtime: runtime }
    }

    fn client(&self) -> Client {
        Client::connect(self.cluster.bootstrap()).unwrap()
    }

    fn consumer(&self, configure: impl FnOnce(ConsumerBuilder) -> ConsumerBuilder) -> Consumer {
        let build = |consumer| configure(from_the_start(consumer)).assign([(TOPIC, 0)]);
        self.client().consumer(build).unwrap()
    }

    fn committed(&self) -> Option<i64> {
        self.cluster.committed(GROUP, TOPIC, 0)
    }
}

fn from_the_start(consumer: ConsumerBuilder) -> ConsumerBuilder {
    consumer.group(GROUP).reset(OffsetResetStrategy::Earliest)
}

fn next_offset(consumer: &mut Consumer) -> i64 {
    consumer.recv().unwrap().unwrap().offset()
}
