//! A schema registry inside the test process.

mod routes;
mod server;
mod store;

use std::collections::VecDeque;
use std::net::Ipv4Addr;
use std::sync::{Arc, Mutex};
use std::{fmt, io};

use tokio::net::TcpListener;
use tokio::task::AbortHandle;

use self::store::{Schema, Store};
use crate::shared::lock;

/// A schema registry with Confluent's HTTP API, on loopback. It stops when it is dropped. Needs the
/// `schema-registry` feature.
///
/// It registers, looks up and serves schemas of all three types, with references and GUIDs. It does
/// not parse them beyond JSON, checks no compatibility, and deletes nothing.
///
/// ```
/// use gracchus_mock::{RegistryOutage, SchemaRegistry};
///
/// # #[tokio::main(flavor = "current_thread")]
/// # async fn main() -> std::io::Result<()> {
/// let registry = SchemaRegistry::start().await?;
/// let id = registry.register("names-value", "AVRO", r#""string""#);
/// println!("schema {id} is at {}", registry.url());
///
/// registry.set_outage(RegistryOutage::Status(503));
/// registry.set_outage(None);
/// # Ok(()) }
/// ```
pub struct SchemaRegistry {
    url: String,
    state: Arc<Mutex<State>>,
    server: AbortHandle,
}

/// How a [`SchemaRegistry`] fails each request.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum RegistryOutage {
    /// It answers with this HTTP status, and with a page such as a load balancer's.
    Status(u16),
    /// It closes the connection without an answer.
    HangUp,
    /// It never answers.
    Silence,
}

#[derive(Default)]
struct State {
    store: Store,
    outage: Option<RegistryOutage>,
    required_headers: Vec<(String, String)>,
    requests: VecDeque<String>,
}

impl SchemaRegistry {
    /// Starts an empty registry on a free port.
    pub async fn start() -> io::Result<Self> {
        Self::start_on(0).await
    }

    /// Starts it on this port.
    pub async fn start_on(port: u16) -> io::Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await?;
        let (url, state) = (format!("http://{}", listener.local_addr()?), Arc::default());
        let server = tokio::spawn(server::serve(listener, Arc::clone(&state))).abort_handle();
        Ok(Self { url, state, server })
    }

    /// The value for `schema.registry.url`.
    pub fn url(&self) -> &str {
        &self.url
    }

    /// Adds a schema to a subject, and gives its id. `schema_type` is `AVRO`, `PROTOBUF` or `JSON`.
    ///
    /// # Panics
    ///
    /// If the type is another, or if the text should be JSON and is not.
    pub fn register(&self, subject: &str, schema_type: &str, text: &str) -> i32 {
        self.register_with_references(subject, schema_type, text, &[])
    }

    /// As [`register`](Self::register). A reference is a name, a subject and a version.
    ///
    /// # Panics
    ///
    /// Also if a reference is to a version that does not exist.
    pub fn register_with_references(
        &self,
        subject: &str,
        schema_type: &str,
        text: &str,
        references: &[(&str, &str, usize)],
    ) -> i32 {
        let references = references
            .iter()
            .map(|&(name, subject, version)| (name.into(), subject.into(), version));
        let schema = Schema {
            schema_type: schema_type.into(),
            text: text.into(),
            references: references.collect(),
        };
        let registered = lock(&self.state).store.register(subject, schema);
        registered.unwrap_or_else(|refusal| panic!("{}", refusal.message))
    }

    /// The subjects, in the order of their names.
    pub fn subjects(&self) -> Vec<String> {
        lock(&self.state).store.subjects()
    }

    /// Fails the requests from now on, or with `None` answers them again.
    pub fn set_outage(&self, outage: impl Into<Option<RegistryOutage>>) {
        lock(&self.state).outage = outage.into();
    }

    /// Answers 401 to a request that lacks this header, such as `Authorization`, with this value. A
    /// later call for the same name replaces the value.
    pub fn require_header(&self, name: &str, value: &str) {
        let required = &mut lock(&self.state).required_headers;
        required.retain(|(other, _)| !other.eq_ignore_ascii_case(name));
        required.push((name.into(), value.into()));
    }

    /// The last 10,000 requests, answered or not, each as in `GET /schemas/ids/1`.
    pub fn requests(&self) -> Vec<String> {
        lock(&self.state).requests.iter().cloned().collect()
    }
}

impl Drop for SchemaRegistry {
    fn drop(&mut self) {
        self.server.abort();
    }
}

impl fmt::Debug for SchemaRegistry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SchemaRegistry").field("url", &self.url).finish_non_exhaustive()
    }
}
