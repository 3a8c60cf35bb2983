//! Managing topics, groups and configs. See [`AdminClient`].

pub(crate) mod attempts;
mod configs;
mod groups;
mod options;
mod records;
mod topics;

use std::fmt;
use std::sync::Arc;
use std::time::{Duration, Instant};

pub use configs::{
    AlterConfig, AlterConfigsResult, ConfigEntry, ConfigResource, ConfigResourceResult,
    ConfigSource, OwnedResourceSpecifier, ResourceSpecifier,
};
use futures_util::future::{self, Either};
pub use groups::GroupResult;
pub use options::AdminOptions;
use options::Call;
use tokio::sync::RwLock;
pub use topics::{NewPartitions, NewTopic, PartitionAssignment, TopicReplication, TopicResult};

use crate::client::{Client, ClientContext, DefaultClientContext};
use crate::config::{ClientConfig, FromClientConfig, FromClientConfigAndContext};
use crate::error::{KafkaError, KafkaResult};
use crate::runtime;
use crate::types::RDKafkaType;

/// How long dropping a client waits for its calls. A program that ends without awaiting one still
/// gets a quick change made.
const TIME_TO_FINISH: Duration = Duration::from_millis(100);

/// Creates and deletes topics, and makes other changes to a cluster.
///
/// A call starts when it is made, and goes on even if its future or the client is dropped. It waits
/// for a broker until its [timeout](AdminOptions::request_timeout), but does not repeat a change
/// that may have reached one. Nothing polls this client, so its context is never called.
///
/// ```no_run
/// # use gracchus_rdkafka as rdkafka;
/// use rdkafka::ClientConfig;
/// use rdkafka::admin::{AdminClient, AdminOptions, NewTopic, TopicReplication};
///
/// # async fn example() -> rdkafka::error::KafkaResult<()> {
/// let admin: AdminClient<_> =
///     ClientConfig::new().set("bootstrap.servers", "localhost:9092").create()?;
/// let orders = NewTopic::new("orders", 6, TopicReplication::Fixed(3));
/// for outcome in admin.create_topics([&orders], &AdminOptions::new()).await? {
///     if let Err((topic, code)) = outcome {
///         eprintln!("cannot create {topic}: {code}");
///     }
/// }
/// # Ok(()) }
/// ```
pub struct AdminClient<C: ClientContext> {
    client: Client<C>,
    /// Each call holds this for reading until it ends.
    running: Arc<RwLock<()>>,
}

impl<C: ClientContext> AdminClient<C> {
    /// The client underneath, which fetches metadata, watermarks and groups.
    pub fn inner(&self) -> &Client<C> {
        &self.client
    }

    /// Starts `work` in the background, unless its input or its options are invalid.
    fn start<Input, T, Work, Begin>(
        &self,
        input: KafkaResult<Input>,
        options: &AdminOptions,
        begin: Begin,
    ) -> Pending<T>
    where
        T: Send + 'static,
        Work: Future<Output = KafkaResult<T>> + Send + 'static,
        Begin: FnOnce(Call, Input) -> Work,
    {
        let work = input.and_then(|input| Ok(begin(options.call(self.client.core())?, input)));
        match work {
            Err(error) => Either::Left(future::err(error)),
            Ok(work) => {
                let running = self.running.clone().try_read_owned();
                let work = async move { (work.await, running).0 };
                Either::Right(Box::pin(runtime::run(work)))
            }
        }
    }
}

type Pending<T> = Either<
    future::Ready<KafkaResult<T>>,
    std::pin::Pin<Box<dyn Future<Output = KafkaResult<T>> + Send + Sync>>,
>;

impl FromClientConfig for AdminClient<DefaultClientContext> {
    fn from_config(config: &ClientConfig) -> KafkaResult<Self> {
        Self::from_config_and_context(config, DefaultClientContext)
    }
}

impl<C: ClientContext> FromClientConfigAndContext<C> for AdminClient<C> {
    fn from_config_and_context(config: &ClientConfig, context: C) -> KafkaResult<Self> {
        let (checked, kind) = (config.create_native_config()?, RDKafkaType::RD_KAFKA_PRODUCER);
        let client = Client::open(config, checked, kind, Arc::new(context))?;
        Ok(Self { client, running: Arc::default() })
    }
}

impl<C: ClientContext> Drop for AdminClient<C> {
    fn drop(&mut self) {
        runtime::park_on(self.running.write(), Some(Instant::now() + TIME_TO_FINISH));
    }
}

impl<C: ClientContext> fmt::Debug for AdminClient<C> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("AdminClient").finish_non_exhaustive()
    }
}

/// A copy of a name or a value. Programs count on an error for one that C could not hold.
pub(crate) fn without_nul(text: &str) -> KafkaResult<String> {
    std::ffi::CString::new(text).map_err(KafkaError::Nul)?;
    Ok(text.to_owned())
}

/// The names in the order of their first mention, each with whether it is mentioned again.
fn distinct<K: Ord + Clone>(names: impl IntoIterator<Item = K>) -> Vec<(K, bool)> {
    let (mut places, mut found) = (std::collections::BTreeMap::new(), Vec::new());
    for name in names {
        let place = *places.entry(name.clone()).or_insert(found.len());
        match found.get_mut(place) {
            Some((_, is_repeated)) => *is_repeated = true,
            None => found.push((name, false)),
        }
    }
    found
}
