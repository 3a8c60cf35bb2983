//! From a value of the application's to a framed key or value.

mod options;
mod targets;

use std::fmt;
use std::sync::Arc;

use gracchus::typed::{Lookup, Output, Part, Serializer};

use self::options::Options;
pub use self::options::{SchemaChoice, SubjectStrategy};
use self::targets::{Source, Targets};
use crate::client::until_available;
use crate::{Error, Framing, Registry, Result, Schema};

type Encode<T> = Box<dyn Fn(&T, &mut Vec<u8>) -> Result<()> + Send + Sync>;

/// How values are written under one schema.
pub(crate) struct Encoding<T: ?Sized> {
    /// What follows the schema's id. Only Protobuf has any.
    pub indexes: Vec<u8>,
    pub encode: Encode<T>,
}

impl<T: ?Sized> Encoding<T> {
    pub fn new(encode: impl Fn(&T, &mut Vec<u8>) -> Result<()> + Send + Sync + 'static) -> Self {
        Self { indexes: Vec::new(), encode: Box::new(encode) }
    }
}

/// Writes a `T` as a key or a value. It is a [`Serializer`], for
/// [`Producer::typed`](gracchus::Producer::typed). Clones are cheap, and share what they have
/// learnt from the registry.
///
/// The first send to a topic asks the registry, and waits through an outage for as long as that
/// takes. No later send waits for it. To fail at once instead, call [`prepare`](Self::prepare) first.
///
/// ```no_run
/// use gracchus::typed::{Part, Raw, TypedProducer};
/// use gracchus_schema_registry::{Registry, Writer};
/// use serde_json::{Value, json};
///
/// # async fn example(producer: gracchus::Producer) -> Result<(), Box<dyn std::error::Error>> {
/// let values = Writer::dynamic(&Registry::new("http://localhost:8081")?);
/// values.prepare("orders", Part::Value).await?;
/// let orders: TypedProducer<str, Value> = producer.typed("orders", Raw, values);
/// orders.send_and_wait("customer-7", &json!({"id": 1, "total": "12.50"})).await?;
/// # Ok(()) }
/// ```
#[must_use]
pub struct Writer<T: ?Sized>(Arc<Targets<T>>);

impl<T: ?Sized + 'static> Writer<T> {
    /// `prepare` is given the schema that records are to name, which need not be `own`.
    pub(crate) fn new(
        registry: &Registry,
        own: Option<Schema>,
        record_name: Option<String>,
        prepare: impl Fn(&Schema) -> Result<Encoding<T>> + Send + Sync + 'static,
    ) -> Self {
        let source =
            Source { registry: registry.clone(), own, record_name, prepare: Box::new(prepare) };
        Self(Targets::new(source.into(), registry.defaults().into()).into())
    }

    /// Which schema the records name. By default the writer registers its own. A
    /// [dynamic](Self::dynamic) writer has none, and takes the latest unless it is given an id.
    pub fn schema_choice(self, choice: SchemaChoice) -> Self {
        self.with(|options| (options.choice, options.is_choice_in_doubt) = (choice, false))
    }

    /// Which subject has the schema. The default is [`SubjectStrategy::Topic`].
    pub fn subject_strategy(self, strategy: SubjectStrategy) -> Self {
        self.with(|options| options.strategies = [strategy.clone(), strategy])
    }

    /// Where a record names its schema. The default is [`Framing::Prefix`].
    pub fn framing(self, framing: Framing) -> Self {
        self.with(|options| options.framings = [framing; 2])
    }

    /// Whether the registry is asked to take schemas that differ only in their spelling for the same.
    /// The default is `false`.
    pub fn normalize(self, normalize: bool) -> Self {
        self.with(|options| options.normalizes = normalize)
    }

    /// Asks the registry now for what sends to `topic` need. It does not wait for an outage to end.
    /// `try_send` works only after this, or after a send that has waited.
    pub async fn prepare(&self, topic: impl AsRef<str>, part: Part) -> Result<()> {
        self.0.find(topic.as_ref(), part).await
    }

    fn with(self, change: impl FnOnce(&mut Options)) -> Self {
        let mut options = self.0.options.clone();
        change(&mut options);
        Self(Targets::new(self.0.source.clone(), options).into())
    }
}

impl<T: ?Sized + 'static> Serializer<T> for Writer<T> {
    type Error = Error;

    fn serialize(&self, data: &T, output: &mut Output<'_>) -> Result<()> {
        self.0.write(data, output)
    }

    fn look_up<'a>(&'a self, _: &'a T, topic: &'a str, part: Part) -> Option<Lookup<'a, Error>> {
        match self.0.has(topic, part) {
            true => None,
            false => Some(Box::pin(until_available(move || self.0.find(topic, part)))),
        }
    }
}

// Deriving this would ask the same of `T`.
impl<T: ?Sized> Clone for Writer<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<T: ?Sized> fmt::Debug for Writer<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut writer = f.debug_struct("Writer");
        writer.field("registry", &self.0.source.registry).field("options", &self.0.options).finish()
    }
}
