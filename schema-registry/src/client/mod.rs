//! The client of a registry: its requests, and what it keeps of the answers.

mod builder;
mod cache;
mod calls;
mod flights;
mod login;
mod servers;
mod settings;

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use gracchus::Settings;
use tokio::time::{Instant, sleep};

pub use self::builder::RegistryBuilder;
pub(crate) use self::cache::Cache;
pub(crate) use self::calls::Submission;
pub(crate) use self::flights::{Flights, until_available};
use self::servers::Servers;
pub(crate) use self::settings::Defaults;
use crate::{Error, ErrorKind, Result, Schema, SchemaId};

/// A record can arrive before its new schema has reached every node of the registry.
const SECOND_ASKING_AFTER: Duration = Duration::from_secs(1);
const UNKNOWN_IS_KEPT_FOR: Duration = Duration::from_secs(30);

/// A handle on one schema registry. Clones are cheap, and share the cache.
///
/// Making one opens no connection. Its own calls try each of its URLs once, and do not wait for an
/// outage to end. [`Reader`](crate::Reader)s and [`Writer`](crate::Writer)s do.
///
/// ```no_run
/// use gracchus_schema_registry::Registry;
///
/// # async fn example() -> gracchus_schema_registry::Result<()> {
/// let registry = Registry::new("http://localhost:8081")?;
/// let latest = registry.latest("orders-value").await?;
/// println!("{} is {}", latest.id(), latest.schema().text());
/// # Ok(()) }
/// ```
#[derive(Clone)]
pub struct Registry(Arc<Inner>);

struct Inner {
    servers: Servers,
    defaults: Defaults,
    schemas: Cache<Fetched>,
    /// Apart from the schemas, so that records which are not framed at all cannot push those out.
    unknown: Cache<(Error, Instant)>,
    fetches: Flights<SchemaId>,
}

/// A schema, or why it is unusable, with the size of its texts.
pub(crate) type Fetched = (Result<Schema>, usize);

/// A schema as the registry has it.
#[derive(Debug, Clone)]
pub struct Registered {
    id: i32,
    pub(crate) guid: Option<SchemaId>,
    version: Option<i32>,
    schema: Schema,
    /// Whether it is a data contract, whose rules a writer is meant to run.
    pub(crate) has_rules: bool,
}

impl Registered {
    /// The number that records name it by.
    pub fn id(&self) -> i32 {
        self.id
    }

    /// Its version within the subject that was asked for, if the registry said.
    pub fn version(&self) -> Option<i32> {
        self.version
    }

    /// The schema, with all that it refers to.
    pub fn schema(&self) -> &Schema {
        &self.schema
    }
}

impl Registry {
    /// Takes a URL, or several with commas between them. A URL may have a path, and a user and a
    /// password for basic authentication.
    pub fn new(urls: impl AsRef<str>) -> Result<Self> {
        Self::builder(urls).build()
    }

    /// Starts a handle with settings of your own. `urls` is as for [`new`](Self::new).
    pub fn builder(urls: impl AsRef<str>) -> RegistryBuilder {
        RegistryBuilder::new(urls.as_ref())
    }

    /// Takes `schema.registry.url` and the other [settings](crate#settings) of Confluent's clients.
    /// Readers and writers start from them too.
    pub fn from_settings(settings: &Settings) -> Result<Self> {
        RegistryBuilder::from_settings(settings)?.build()
    }

    /// Why the last request found the registry unavailable, unless a later one has been answered.
    pub fn outage(&self) -> Option<Error> {
        self.0.servers.outage()
    }

    pub(crate) fn defaults(&self) -> &Defaults {
        &self.0.defaults
    }

    /// An error of kind `NotFetched` calls for `fetch`.
    pub(crate) fn cached(&self, id: SchemaId) -> Result<Fetched> {
        if let Some(fetched) = self.0.schemas.with(id, Clone::clone) {
            return Ok(fetched);
        }
        match self.0.unknown.with(id, Clone::clone) {
            Some((error, until)) if Instant::now() < until => Err(error),
            _ => Err(Error::new(ErrorKind::NotFetched, "the schema has not been fetched yet")),
        }
    }

    /// Makes one attempt, which all who ask meanwhile share. It succeeds once the registry has had
    /// its say, even if that is that there is no such schema.
    pub(crate) async fn fetch(&self, id: SchemaId) -> Result<()> {
        let registry = self.clone();
        let fetched = self.0.fetches.join(id, async move { registry.fetch_and_keep(id).await });
        fetched.await.map_err(|error| error.with_schema_id(id))
    }

    async fn fetch_and_keep(&self, id: SchemaId) -> Result<()> {
        if !self.cached(id).is_err_and(|error| error.kind() == ErrorKind::NotFetched) {
            return Ok(());
        }
        let mut answer = self.by_id(id).await;
        if answer.as_ref().is_err_and(|error| error.kind() == ErrorKind::NotFound) {
            sleep(SECOND_ASKING_AFTER).await;
            answer = self.by_id(id).await;
        }
        match answer {
            Ok((registered, bytes)) => {
                self.0.schemas.insert(id, (Ok(registered.schema), bytes), bytes)
            }
            Err(error) => match error.kind() {
                ErrorKind::Unavailable | ErrorKind::Refused => return Err(error),
                ErrorKind::NotFound => {
                    self.0.unknown.insert(id, (error, Instant::now() + UNKNOWN_IS_KEPT_FOR), 0);
                }
                _ => self.0.schemas.insert(id, (Err(error), 0), 0),
            },
        }
        Ok(())
    }
}

impl fmt::Debug for Registry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Registry").field("servers", &self.0.servers).finish_non_exhaustive()
    }
}
