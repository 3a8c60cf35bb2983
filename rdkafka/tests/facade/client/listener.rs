//! A consumer whose context writes down what it is told.

use std::net::TcpListener;
use std::sync::Mutex;
use std::time::Duration;

use rdkafka::config::RDKafkaLogLevel;
use rdkafka::consumer::{BaseConsumer, Consumer, ConsumerContext};
use rdkafka::error::{KafkaError, RDKafkaErrorCode};
use rdkafka::{ClientConfig, ClientContext};

use crate::support::wait_until;

#[derive(Default)]
pub struct Notes {
    errors: Mutex<Vec<(RDKafkaErrorCode, String)>>,
    logs: Mutex<Vec<(u8, String, String)>>,
}

impl ClientContext for Notes {
    fn log(&self, level: RDKafkaLogLevel, facility: &str, message: &str) {
        self.logs.lock().unwrap().push((level as u8, facility.into(), message.into()));
    }

    fn error(&self, error: KafkaError, reason: &str) {
        let KafkaError::Global(code) = error else { panic!("{error:?} is not global") };
        self.errors.lock().unwrap().push((code, reason.into()));
    }
}

impl ConsumerContext for Notes {}

pub struct Listener {
    pub consumer: BaseConsumer<Notes>,
    /// The errors that polls have returned.
    pub returned: Vec<KafkaError>,
}

impl Listener {
    pub fn new(config: &ClientConfig) -> Self {
        Self::at_level(config, RDKafkaLogLevel::Info)
    }

    pub fn at_level(config: &ClientConfig, level: RDKafkaLogLevel) -> Self {
        let consumer = config.clone().set_log_level(level).create_with_context(Notes::default());
        Self { consumer: consumer.unwrap(), returned: Vec::new() }
    }

    pub fn poll_for(&mut self, time: Duration) {
        let began = std::time::Instant::now();
        self.poll_until(|_| began.elapsed() >= time);
    }

    #[track_caller]
    pub fn poll_until(&mut self, is_done: impl Fn(&Self) -> bool) {
        wait_until(|| {
            while let Some(outcome) = self.consumer.poll(Duration::from_millis(10)) {
                self.returned.extend(outcome.err());
            }
            is_done(self)
        });
    }

    #[track_caller]
    pub fn wait_for(&mut self, code: RDKafkaErrorCode) {
        self.poll_until(|listener| listener.codes().contains(&code));
    }

    pub fn codes(&self) -> Vec<RDKafkaErrorCode> {
        self.errors().into_iter().map(|(code, _)| code).collect()
    }

    pub fn errors(&self) -> Vec<(RDKafkaErrorCode, String)> {
        self.consumer.context().errors.lock().unwrap().clone()
    }

    /// The levels and messages that were logged under `facility`.
    pub fn logs(&self, facility: &str) -> Vec<(u8, String)> {
        let logs = self.consumer.context().logs.lock().unwrap();
        logs.iter().filter(|log| log.1 == facility).map(|log| (log.0, log.2.clone())).collect()
    }
}

/// Splits pairs such as `a=1 b=2` into a configuration.
pub fn config(pairs: &str) -> ClientConfig {
    let pairs = pairs.split_whitespace().map(|pair| pair.split_once('=').unwrap());
    pairs.map(|(key, value)| (key.to_owned(), value.to_owned())).collect()
}

/// An address that refuses connections. Its port is held by one end of a connection, so that no
/// other test can get it.
pub struct Closed(std::net::TcpStream, #[expect(dead_code)] TcpListener);

impl Closed {
    pub fn new() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        Self(std::net::TcpStream::connect(listener.local_addr().unwrap()).unwrap(), listener)
    }

    pub fn address(&self) -> String {
        self.0.local_addr().unwrap().to_string()
    }
}
