//! The entry point: a handle on one cluster.

use std::sync::Arc;
use std::time::Duration;
use std::{fmt, io};

use tokio::io::{AsyncRead, AsyncWrite};

use crate::admin::Admin;
use crate::cluster::{Backoff, Cluster, ClusterConfig, Retry};
use crate::net::{Address, Bootstrap, Dialer, Reached, parse_bootstrap};
#[cfg(feature = "metrics")]
use crate::observe::Export;
use crate::observe::{ClientMetrics, Hooks, Observer};
use crate::runtime::{FOREVER, now};
use crate::security::sasl::Replaceable;
#[cfg(feature = "tls")]
use crate::security::{Tls, TlsConnector};
use crate::share::ShareConsumerBuilder;
#[cfg(feature = "proxy")]
use crate::transport::Proxy;
use crate::types::check_topic_name;
use crate::{
    ConsumerBuilder, Error, ErrorKind, PartitionInfo, ProducerBuilder, Result, Sasl, Settings,
    TopicInfo,
};

/// A broker that is starting may hang up in a TLS or SASL handshake too, but not for long.
const HANDSHAKE_PATIENCE: Duration = Duration::from_secs(3);
/// With less, a connection could be closed between its opening and its first request.
const SHORTEST_IDLE: Duration = Duration::from_millis(100);

/// A handle on one Kafka cluster. Clones are cheap, and share metadata and connections.
///
/// Its background tasks run on the tokio runtime that connected it.
///
/// ```no_run
/// # async fn example() -> gracchus::Result<()> {
/// let client = gracchus::Client::connect("localhost:9092").await?;
/// let consumer = client.consumer().group("billing").subscribe(["orders"])?;
/// let producer = client.producer().build()?;
/// # Ok(()) }
/// ```
#[derive(Clone)]
pub struct Client {
    cluster: Arc<Cluster>,
    settings: Option<Arc<Settings>>,
    login: Option<Replaceable>,
}

impl Client {
    pub(crate) fn backoff(&self) -> &Backoff {
        &self.cluster.backoff
    }

    /// Connects with default settings, and fails as soon as every address has failed.
    ///
    /// `bootstrap` is a list such as `"a:9092,b:9092"`. Semicolons, white space, quotes,
    /// `PLAINTEXT://` and a missing port are all understood. `SSL://` and the like are an error
    /// unless [the builder](Client::builder) has the settings that they ask for.
    ///
    /// Cancelling it leaves nothing running.
    pub async fn connect(bootstrap: impl AsRef<str>) -> Result<Self> {
        Self::builder(bootstrap).connect().await
    }

    /// Starts a client with settings of your own. `bootstrap` is as for [`Client::connect`].
    pub fn builder(bootstrap: impl AsRef<str>) -> ClientBuilder {
        ClientBuilder {
            bootstrap: parse_bootstrap(bootstrap.as_ref()),
            wait_for_cluster: None,
            settings: None,
            hooks: Vec::new(),
            #[cfg(feature = "metrics")]
            export_interval: None,
            #[cfg(feature = "tls")]
            tls: None,
            #[cfg(feature = "proxy")]
            proxy: None,
            config: ClusterConfig {
                dialer: Dialer::default(),
                api_timeout: Duration::from_secs(60),
                metadata_max_age: Duration::from_secs(5 * 60),
                initial_backoff: Duration::from_millis(50),
                max_backoff: Duration::from_secs(1),
                seed: None,
                #[cfg(feature = "opentelemetry")]
                otel: None,
            },
        }
    }

    /// Starts a consumer.
    pub fn consumer(&self) -> ConsumerBuilder {
        let builder = ConsumerBuilder::new(self.cluster.clone());
        self.settings.iter().fold(builder, |builder, settings| settings.consumer(builder))
    }

    /// Starts a member of a share group, which reads topics as a queue of jobs.
    pub fn share_consumer(&self, group: impl AsRef<str>) -> ShareConsumerBuilder {
        let builder = ShareConsumerBuilder::new(self.cluster.clone(), group.as_ref());
        self.settings.iter().fold(builder, |builder, settings| settings.share_consumer(builder))
    }

    /// Starts a producer.
    pub fn producer(&self) -> ProducerBuilder {
        let builder = ProducerBuilder::new(self.cluster.clone());
        self.settings.iter().fold(builder, |builder, settings| settings.producer(builder))
    }

    /// Manages topics, configs, groups and their offsets.
    pub fn admin(&self) -> Admin {
        Admin::new(self.cluster.clone())
    }

    /// A snapshot of the client's connections and requests, with totals for each broker.
    pub fn metrics(&self) -> ClientMetrics {
        self.cluster.observer().metrics()
    }

    /// Asks for an answer from any broker, and tries each known address once. Cancelling it
    /// changes nothing.
    pub async fn ping(&self) -> Result<()> {
        self.cluster.probe().await
    }

    /// Replaces the credentials of this client, and of all that it has made. Connections that are
    /// open stay so, and use the new ones when they renew their session.
    ///
    /// It fails unless the client was made with the same SASL mechanism.
    pub fn replace_sasl(&self, sasl: Sasl) -> Result<()> {
        let lacking = || Error::config("the client was made without SASL, so it has no login");
        self.login.as_ref().ok_or_else(lacking)?.replace(sasl)
    }

    /// Describes every topic that the client may see, by name. Cancelling it changes nothing.
    pub async fn list_topics(&self) -> Result<Vec<TopicInfo>> {
        self.cluster.list_topics().await
    }

    /// Describes a topic's partitions, and never creates it. Cancelling it changes nothing.
    pub async fn partitions_for(&self, topic: impl AsRef<str>) -> Result<Vec<PartitionInfo>> {
        check_topic_name(topic.as_ref())?;
        let name = topic.as_ref().into();
        self.cluster.partitions_for(name).await
    }
}

impl fmt::Debug for Client {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let client_id = &self.cluster.config.dialer.client_id;
        f.debug_struct("Client").field("client_id", client_id).finish_non_exhaustive()
    }
}

/// The settings of a [`Client`].
///
/// Default sizes and timings may be tuned in any release.
#[derive(Clone)]
#[must_use]
pub struct ClientBuilder {
    bootstrap: Result<Bootstrap>,
    wait_for_cluster: Option<Duration>,
    settings: Option<Arc<Settings>>,
    hooks: Vec<Arc<dyn Hooks>>,
    #[cfg(feature = "metrics")]
    export_interval: Option<Duration>,
    #[cfg(feature = "tls")]
    tls: Option<Tls>,
    #[cfg(feature = "proxy")]
    proxy: Option<Result<Proxy>>,
    config: ClusterConfig,
}

impl ClientBuilder {
    /// Traces the client's sends and handlers, and carries trace context through headers. Needs the
    /// `opentelemetry` feature, which does nothing without this call.
    #[cfg(feature = "opentelemetry")]
    pub fn opentelemetry(mut self, settings: crate::otel::OpenTelemetry) -> Self {
        self.config.otel = Some(crate::otel::Instrumentation::new(settings));
        self
    }

    /// The name by which brokers log and throttle this client. The default is `gracchus`.
    pub fn client_id(mut self, id: impl Into<String>) -> Self {
        self.config.dialer.client_id = id.into();
        self
    }

    /// Encrypts every connection. Nothing is then ever sent in the clear.
    #[cfg(feature = "tls")]
    pub fn tls(mut self, tls: Tls) -> Self {
        self.tls = Some(tls);
        self
    }

    /// Authenticates every connection, and again whenever a broker's session nears its end.
    pub fn sasl(mut self, sasl: Sasl) -> Self {
        self.config.dialer.sasl = Some(sasl);
        self
    }

    /// Reaches brokers, and the servers that a login needs, through a proxy. `url` is
    /// `socks5://host:port` or `http://host:port`, with an optional `user:password@` before the host.
    ///
    /// The proxy resolves names, and TLS runs through it to the broker.
    #[cfg(feature = "proxy")]
    pub fn proxy(mut self, url: impl AsRef<str>) -> Self {
        let fault = |reason| Error::config(format!("the proxy's URL is invalid: {reason}"));
        self.proxy = Some(Proxy::parse(url.as_ref()).map_err(fault));
        self
    }

    /// How long a connection may go without a request before it is closed, or `None` for no limit.
    /// The next request opens another. The default of 3 minutes is less than load balancers allow.
    pub fn max_idle(mut self, limit: impl Into<Option<Duration>>) -> Self {
        self.config.dialer.max_idle = limit.into().map(|limit| limit.clamp(SHORTEST_IDLE, FOREVER));
        self
    }

    /// After how much silence TCP probes a connection, or `None` for never. The default is 60 s.
    pub fn tcp_keepalive(mut self, idle: impl Into<Option<Duration>>) -> Self {
        self.config.dialer.route.keepalive = idle.into();
        self
    }

    /// The size of each socket's send buffer (`SO_SNDBUF`). By default the system tunes it to the
    /// connection, and giving a size turns that off.
    ///
    /// The system may round or limit the size. Linux limits it to `net.core.wmem_max`, and then
    /// doubles it. It applies to sockets to a proxy too, but not to a [connector](Self::connector)'s.
    pub fn send_buffer_bytes(mut self, bytes: usize) -> Self {
        self.config.dialer.route.buffers.send = Some(bytes);
        self
    }

    /// The size of each socket's receive buffer (`SO_RCVBUF`). It works as
    /// [`send_buffer_bytes`](Self::send_buffer_bytes) does, and Linux's limit is `net.core.rmem_max`.
    pub fn receive_buffer_bytes(mut self, bytes: usize) -> Self {
        self.config.dialer.route.buffers.receive = Some(bytes);
        self
    }

    /// How long one connection may take to open, and then to authenticate. The default is 10 s.
    pub fn connect_timeout(mut self, timeout: Duration) -> Self {
        self.config.dialer.connect_timeout = timeout.min(FOREVER);
        self
    }

    /// How long a broker may take to answer one request, beyond any wait that the request asks
    /// for. The default is 30 s.
    pub fn request_timeout(mut self, timeout: Duration) -> Self {
        self.config.dialer.request_timeout = timeout.min(FOREVER);
        self
    }

    /// How long a call such as a commit or an offset lookup is retried. The default is 60 s.
    pub fn api_timeout(mut self, timeout: Duration) -> Self {
        self.config.api_timeout = timeout.min(FOREVER);
        self
    }

    /// Has [`connect`](Self::connect) keep trying an unreachable cluster for this long, and no
    /// longer. By default it tries each address once.
    pub fn wait_for_cluster(mut self, timeout: Duration) -> Self {
        self.wait_for_cluster = Some(timeout.min(FOREVER)).filter(|timeout| !timeout.is_zero());
        self
    }

    /// How often metadata is refreshed when nothing fails, which bounds how long new partitions
    /// go unseen. The default is 5 minutes.
    pub fn metadata_max_age(mut self, age: Duration) -> Self {
        self.config.metadata_max_age = age.min(FOREVER);
        self
    }

    /// The wait after a failure, which doubles from `initial` up to `max` and varies by a fifth.
    /// The defaults are 50 ms and 1 s. The wait for a transaction's predecessor to end is shorter.
    pub fn retry_backoff(mut self, initial: Duration, max: Duration) -> Self {
        self.config.initial_backoff = initial.min(FOREVER);
        self.config.max_backoff = max.min(FOREVER);
        self
    }

    /// The largest response that is read. A larger one is refused before it is allocated. The
    /// default is 128 MiB.
    pub fn max_response_bytes(mut self, bytes: usize) -> Self {
        self.config.dialer.max_response_bytes = bytes;
        self
    }

    /// Whether the client keeps to the cluster that it first met. The default is on: once its
    /// addresses lead to another, everything fails with [`ErrorKind::ClusterReplaced`].
    ///
    /// Turn it off only to follow a failover between clusters. Records can then be lost, repeated
    /// or skipped without an error, since offsets and producer ids do not carry over.
    pub fn check_cluster_id(mut self, enabled: bool) -> Self {
        self.config.dialer.checks_cluster_id = enabled;
        self
    }

    /// Whether a connection that fails on TLS or SASL, or that leads to something other than a
    /// broker, counts as an outage. The default is off: records and calls then fail at once.
    ///
    /// With it on they wait, up to their timeouts, for somebody to mend a password or a
    /// certificate. [`Hooks`] are still told of each failure as it is.
    pub fn retry_failed_handshakes(mut self, enabled: bool) -> Self {
        self.config.dialer.retries_handshakes = enabled;
        self
    }

    /// Opens streams with `connect(host, port)` rather than over TCP: through a tunnel, say, or
    /// to a broker in memory. The traits are those of tokio 1. A future that outlasts the connect
    /// timeout is dropped.
    ///
    /// With a proxy, it opens the stream to that. The servers that a login asks are not reached by it.
    pub fn connector<F, Connecting, S>(mut self, connect: F) -> Self
    where
        F: Fn(String, u16) -> Connecting + Send + Sync + 'static,
        Connecting: Future<Output = io::Result<S>> + Send + 'static,
        S: AsyncRead + AsyncWrite + Send + Unpin + 'static,
    {
        self.config.dialer.connector = Some(Arc::new(connect));
        self
    }

    /// Adds [`Hooks`], which are told of connections, requests, batches, commits and rebalances.
    /// Several are called in the order in which they were added.
    pub fn hooks(mut self, hooks: impl Hooks) -> Self {
        self.hooks.push(Arc::new(hooks));
        self
    }

    /// Gives the figures of this client, and of all its consumers and producers, to the recorder
    /// that is installed for version 0.25 of the `metrics` crate. Counters and gauges are brought up
    /// to date at this interval, and histograms at once. The [manual](crate::manual::metrics) lists them.
    #[cfg(feature = "metrics")]
    pub fn export_metrics(mut self, interval: Duration) -> Self {
        self.export_interval = Some(interval.min(FOREVER));
        self
    }

    /// For tests: draws all randomness from `seed`, and keeps all work on the runtime. With a
    /// [connector](Self::connector) in memory and tokio's paused clock, a run then repeats exactly.
    ///
    /// TLS and SCRAM keep their own randomness. Another release may run differently.
    pub fn replayable(mut self, seed: u64) -> Self {
        self.config.seed = Some(seed);
        self
    }

    /// Checks the settings and reaches the cluster. Cancelling it leaves nothing running.
    pub async fn connect(self) -> Result<Client> {
        self.open(true).await
    }

    /// Checks the settings and reads the files that they name, but does not reach the cluster.
    ///
    /// The client connects when it is first used, and takes a cluster that is not there yet for
    /// an outage. So a wrong address or password shows only then, or in [`Client::ping`].
    pub async fn connect_lazily(self) -> Result<Client> {
        self.open(false).await
    }

    async fn open(mut self, reaches_cluster: bool) -> Result<Client> {
        self.take_security_from_settings()?;
        let bootstrap = self.bootstrap.clone()?;
        self.check_security(&bootstrap)?;
        let (bootstrap, mut config) = (bootstrap.addresses, self.config);
        check(&config)?;
        let login = config.dialer.sasl.map(Replaceable::new).transpose()?;
        config.dialer.sasl = login.clone().map(Sasl::custom);
        config.dialer.reached = Arc::new(Reached::starting_with(&bootstrap));
        #[cfg(feature = "metrics")]
        let export = self.export_interval.map(Export::every).transpose()?;
        #[cfg(feature = "metrics")]
        self.hooks.extend(export.as_ref().map(Export::hooks));
        config.dialer.observer = Arc::new(Observer::new(&config.dialer.client_id, self.hooks));
        #[cfg(feature = "proxy")]
        {
            config.dialer.route.proxy = self.proxy.transpose()?;
        }
        #[cfg(feature = "tls")]
        if let Some(tls) = self.tls {
            config.dialer.tls = Some(TlsConnector::load(tls).await?);
        }
        config.max_backoff = config.max_backoff.max(config.initial_backoff);
        let cluster = Arc::new(Cluster::new(bootstrap.clone(), config));
        match self.wait_for_cluster {
            _ if !reaches_cluster => {}
            None => cluster.probe().await?,
            Some(limit) => wait_for(&cluster, limit, &bootstrap).await?,
        }
        #[cfg(feature = "metrics")]
        if let Some(export) = export {
            cluster.export_task.get_or_init(|| export.start(cluster.observer(), &cluster.runtime));
        }
        Ok(Client { cluster, settings: self.settings, login })
    }

    pub(crate) fn settings(self, settings: Arc<Settings>) -> Self {
        Self { settings: Some(settings), ..self }
    }

    /// Left until now, since code may bring what the settings ask for and cannot give.
    fn take_security_from_settings(&mut self) -> Result<()> {
        let Some(settings) = &self.settings else { return Ok(()) };
        settings.check()?;
        #[cfg(feature = "tls")]
        if self.tls.is_none() {
            self.tls = settings.tls()?;
        }
        #[cfg(not(feature = "tls"))]
        settings.refuse_tls()?;
        if self.config.dialer.sasl.is_none() {
            self.config.dialer.sasl = settings.sasl()?;
        }
        Ok(())
    }

    fn check_security(&self, bootstrap: &Bootstrap) -> Result<()> {
        #[cfg(feature = "tls")]
        let (has_tls, to_get_tls) = (self.tls.is_some(), "turn TLS on");
        #[cfg(not(feature = "tls"))]
        let (has_tls, to_get_tls) = (false, "build with the tls feature");
        let lacks =
            |what| Error::config(format!("the bootstrap list asks for {what}, which is off"));
        match &self.config.dialer.sasl {
            _ if bootstrap.asks_for_tls && !has_tls => Err(lacks("TLS").with_advice(to_get_tls)),
            None if bootstrap.asks_for_sasl => Err(lacks("SASL").with_advice("give credentials")),
            None => Ok(()),
            Some(sasl) => sasl.name().map(drop),
        }
    }
}

fn check(config: &ClusterConfig) -> Result<()> {
    let zero = [
        ("connect_timeout", config.dialer.connect_timeout.is_zero()),
        ("request_timeout", config.dialer.request_timeout.is_zero()),
        ("api_timeout", config.api_timeout.is_zero()),
        ("retry_backoff", config.initial_backoff.is_zero()),
        ("max_response_bytes", config.dialer.max_response_bytes == 0),
        ("send_buffer_bytes", config.dialer.route.buffers.send == Some(0)),
        ("receive_buffer_bytes", config.dialer.route.buffers.receive == Some(0)),
    ];
    Error::require_above_zero(zero)
}

async fn wait_for(cluster: &Cluster, limit: Duration, bootstrap: &[Address]) -> Result<()> {
    let mut retry = Retry::new("connecting", limit, &cluster.backoff, cluster.observer());
    let (mut last_failure, mut turned_away_since) = (None, None);
    loop {
        let probe = async {
            cluster.probe().await.map_err(|error| {
                if last_failure.replace(error.kind()).is_none() && error.is_retriable() {
                    tracing::warn!("{error}; waiting up to {limit:?} for the cluster");
                }
                let turned_away =
                    matches!(error.kind(), ErrorKind::Tls | ErrorKind::Authentication);
                turned_away_since = turned_away.then(|| turned_away_since.unwrap_or_else(now));
                match turned_away_since {
                    Some(since) if now() >= since + HANDSHAKE_PATIENCE => error.retriable(false),
                    _ => error,
                }
            })
        };
        match retry.attempt(probe).await {
            Ok(Some(())) => return Ok(()),
            Ok(None) => {}
            Err(error) if error.kind() == ErrorKind::Timeout && last_failure.is_none() => {
                let list = bootstrap.iter().map(Address::to_string).collect::<Vec<_>>().join(", ");
                let message = format!(
                    "no answer from {list} in {limit:?}: it is unreachable, or is not a Kafka broker"
                );
                return Err(Error::new(ErrorKind::Timeout, message));
            }
            Err(error) => return Err(error),
        }
    }
}

impl fmt::Debug for ClientBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ClientBuilder").field("bootstrap", &self.bootstrap).finish_non_exhaustive()
    }
}

#[cfg(test)]
mod tests {
    use socket2::SockRef;
    use tokio::net::{TcpListener, TcpStream};

    use super::*;

    fn sizes(stream: &TcpStream) -> (usize, usize) {
        let socket = SockRef::from(stream);
        (socket.send_buffer_size().unwrap(), socket.recv_buffer_size().unwrap())
    }

    /// The sizes of the buffers of a socket that the client opens to `port`.
    async fn sizes_with(builder: ClientBuilder, port: u16) -> (usize, usize) {
        let client = builder.connect_lazily().await.unwrap();
        let route = &client.cluster.config.dialer.route;
        let opening = route.connect_with("127.0.0.1", port, |host, port| route.tcp(host, port));
        sizes(&opening.await.unwrap())
    }

    /// Linux reports twice what it was given.
    fn is_about(got: usize, asked: usize) -> bool {
        (asked..=2 * asked).contains(&got)
    }

    #[tokio::test]
    async fn a_socket_has_the_buffers_asked_for_and_otherwise_the_systems() {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let address = listener.local_addr().unwrap();
        let (builder, port) = (Client::builder(address.to_string()), address.port());
        let system = sizes(&TcpStream::connect(address).await.unwrap());
        assert_eq!(sizes_with(builder.clone(), port).await, system);

        let (send, receive) = sizes_with(builder.clone().send_buffer_bytes(20_000), port).await;
        assert!(is_about(send, 20_000) && receive == system.1, "{send}, {receive}");
        let (send, receive) = sizes_with(builder.clone().receive_buffer_bytes(9_000), port).await;
        assert!(send == system.0 && is_about(receive, 9_000), "{send}, {receive}");

        // Cut off to 32 bits, this size would be 1.
        let huge = usize::MAX - (u32::MAX as usize - 1);
        let (_, receive) = sizes_with(builder.receive_buffer_bytes(huge), port).await;
        assert!(receive >= system.1, "{receive}");
    }

    #[cfg(feature = "proxy")]
    #[tokio::test]
    async fn a_socket_to_a_proxy_has_the_buffers_asked_for() {
        use tokio::io::AsyncWriteExt;

        let proxy = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let address = proxy.local_addr().unwrap();
        let builder = Client::builder(address.to_string()).proxy(format!("http://{address}"));
        let builder = builder.send_buffer_bytes(20_000).receive_buffer_bytes(9_000);
        let agree = async {
            let (mut stream, _) = proxy.accept().await.unwrap();
            stream.write_all(b"HTTP/1.1 200 OK\r\n\r\n").await.unwrap();
            stream
        };
        let ((send, receive), _open) = tokio::join!(sizes_with(builder, address.port()), agree);
        assert!(is_about(send, 20_000) && is_about(receive, 9_000), "{send}, {receive}");
    }

    #[tokio::test]
    async fn a_buffer_of_no_bytes_is_refused() {
        let builder = Client::builder("127.0.0.1:1");
        for (name, builder) in [
            ("send_buffer_bytes", builder.clone().send_buffer_bytes(0)),
            ("receive_buffer_bytes", builder.receive_buffer_bytes(0)),
        ] {
            let error = builder.connect_lazily().await.unwrap_err();
            assert!(
                error.kind() == ErrorKind::Config && error.to_string().contains(name),
                "{error}"
            );
        }
    }
}
