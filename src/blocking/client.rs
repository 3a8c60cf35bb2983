//! The entry point.

use std::ops::Deref;
use std::time::Duration;

use super::consumer::Consumer;
use super::producer::Producer;
use super::runtime::Runtime;
use super::share_consumer::ShareConsumer;
use super::sink::Sink;
use crate::share::{self, ShareConsumerBuilder};
use crate::sink::Prepared;
use crate::{ClientBuilder, ConsumerBuilder, PartitionInfo, ProducerBuilder, Result, TopicInfo};

/// A handle on one Kafka cluster, whose calls block. Clones are cheap.
///
/// It owns a thread, on which heartbeats, commits and sends go on between calls. The thread ends
/// once the client and all that was made from it have been dropped.
///
/// ```no_run
/// use gracchus::ProducerRecord;
/// use gracchus::blocking::Client;
///
/// let client = Client::connect("localhost:9092")?;
/// let producer = client.producer(|producer| producer.build())?;
/// producer.send(ProducerRecord::to("orders").value("one book"))?;
/// producer.close()?;
/// # Ok::<(), gracchus::Error>(())
/// ```
#[derive(Debug, Clone)]
pub struct Client {
    inner: crate::Client,
    runtime: Runtime,
}

impl Client {
    /// Connects with default settings. See [`crate::Client::connect`].
    pub fn connect(bootstrap: impl AsRef<str>) -> Result<Self> {
        Self::connect_with(crate::Client::builder(bootstrap))
    }

    /// Connects with settings of your own, such as TLS and SASL. The builder comes from
    /// [`crate::Client::builder`] or from [`Settings::client`](crate::Settings::client).
    pub fn connect_with(builder: ClientBuilder) -> Result<Self> {
        let runtime = Runtime::start()?;
        Ok(Self { inner: runtime.call(builder.connect())?, runtime })
    }

    /// Makes a consumer. `build` is given the builder, and ends with a call such as `subscribe`.
    pub fn consumer(
        &self,
        build: impl FnOnce(ConsumerBuilder) -> Result<crate::Consumer>,
    ) -> Result<Consumer> {
        let _entered = self.runtime.enter();
        Ok(Consumer::new(build(self.inner.consumer())?, &self.runtime))
    }

    /// Makes a member of a share group. `build` is given the builder, and ends with `subscribe`.
    pub fn share_consumer(
        &self,
        group: impl AsRef<str>,
        build: impl FnOnce(ShareConsumerBuilder) -> Result<share::ShareConsumer>,
    ) -> Result<ShareConsumer> {
        let _entered = self.runtime.enter();
        Ok(ShareConsumer::new(build(self.inner.share_consumer(group))?, &self.runtime))
    }

    /// Makes a producer. `build` is given the builder, and ends with its `build`.
    pub fn producer(
        &self,
        build: impl FnOnce(ProducerBuilder) -> Result<crate::Producer>,
    ) -> Result<Producer> {
        let _entered = self.runtime.enter();
        Ok(Producer { inner: build(self.inner.producer())?, runtime: self.runtime.clone() })
    }

    /// Makes a producer whose sends are all in transactions. `configure` is given the builder, and
    /// gives it back. See [`ProducerBuilder::build_transactional`].
    pub fn transactional_producer(
        &self,
        id: impl Into<String>,
        configure: impl FnOnce(ProducerBuilder) -> ProducerBuilder,
    ) -> Result<Producer> {
        let building = configure(self.inner.producer()).build_transactional(id.into());
        Ok(Producer { inner: self.runtime.call(building)?, runtime: self.runtime.clone() })
    }

    /// Makes a sink, which goes on from what the job has stored. `configure` is given the builder, and
    /// gives it back. See [`ProducerBuilder::build_sink`].
    pub fn sink(
        &self,
        name: impl Into<String>,
        stored: impl Into<Option<Prepared>>,
        configure: impl FnOnce(ProducerBuilder) -> ProducerBuilder,
    ) -> Result<Sink> {
        let building = configure(self.inner.producer()).build_sink(name.into(), stored.into());
        Ok(Sink::new(self.runtime.call(building)?, &self.runtime))
    }

    /// See [`crate::Client::list_topics`].
    pub fn list_topics(&self) -> Result<Vec<TopicInfo>> {
        self.runtime.call(self.inner.list_topics())
    }

    /// See [`crate::Client::partitions_for`].
    pub fn partitions_for(&self, topic: impl AsRef<str>) -> Result<Vec<PartitionInfo>> {
        self.runtime.call(self.inner.partitions_for(topic.as_ref()))
    }

    /// Waits for any future of the async API, such as an [admin](crate::admin::Admin) call. The
    /// future may borrow.
    ///
    /// The outer error means that it could not be waited for: the call was made on the client's own
    /// thread, or the system had no thread to spare.
    ///
    /// ```no_run
    /// use gracchus::admin::NewTopic;
    ///
    /// # fn example(client: gracchus::blocking::Client) -> gracchus::Result<()> {
    /// let admin = client.admin();
    /// client.block_on(admin.create_topics([NewTopic::new("orders")]))?.all()?;
    /// let groups = client.block_on(admin.list_groups())??;
    /// # Ok(()) }
    /// ```
    pub fn block_on<F: Future<Output: Send> + Send>(&self, future: F) -> Result<F::Output> {
        self.runtime.block_on(future)
    }

    /// Like [`block_on`](Self::block_on), but cancels the future and gives `None` after `timeout`.
    pub fn block_on_timeout<F: Future<Output: Send> + Send>(
        &self,
        future: F,
        timeout: Duration,
    ) -> Result<Option<F::Output>> {
        self.runtime.block_on_timeout(future, timeout)
    }

    /// The async client inside.
    pub fn as_async(&self) -> &crate::Client {
        &self.inner
    }
}

impl Deref for Client {
    type Target = crate::Client;

    fn deref(&self) -> &crate::Client {
        &self.inner
    }
}
