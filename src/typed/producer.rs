//! A producer with its topic and its serializers.

use std::fmt;
use std::sync::Arc;

use futures_util::TryFutureExt;

use super::buffers::Pool;
use super::serializer::{BoxError, Lookup, Output, Part, Serializer};
use crate::Producer;

/// Writes keys of type `K` and values of type `V`. It comes from [`Producer::typed`]. Clones are
/// cheap, and any number of tasks may send through one.
///
/// ```no_run
/// # #[cfg(feature = "json")]
/// # async fn example(producer: gracchus::Producer) -> gracchus::Result<()> {
/// use gracchus::Json;
/// use gracchus::typed::{Raw, TypedProducer};
///
/// #[derive(serde::Serialize)]
/// struct Order {
///     cents: u64,
/// }
///
/// let orders: TypedProducer<str, Order> = producer.typed("orders", Raw, Json::new());
/// orders.send("customer-7", &Order { cents: 1250 }).await?;
/// orders.record().value(&Order { cents: 99 }).header("v", "2").send().await?;
/// orders.send_tombstone("customer-7").await?;
/// producer.close().await
/// # }
/// ```
pub struct TypedProducer<K: ?Sized, V: ?Sized>(pub(super) Arc<Parts<K, V>>);

pub(super) struct Parts<K: ?Sized, V: ?Sized> {
    pub producer: Producer,
    pub topic: String,
    pub keys: Box<AnySerializer<K>>,
    pub values: Box<AnySerializer<V>>,
    pub pool: Pool,
}

/// Its type stays out of `TypedProducer`'s, since that of a closure cannot be named.
pub(super) type AnySerializer<T> = dyn Serializer<T, Error = BoxError>;

impl Producer {
    /// A producer of the application's types for `topic`. It holds a clone of this one, so
    /// [`flush`](Self::flush), [`close`](Self::close) and transactions cover its sends too.
    pub fn typed<K: ?Sized, V: ?Sized>(
        &self,
        topic: impl Into<String>,
        keys: impl Serializer<K> + 'static,
        values: impl Serializer<V> + 'static,
    ) -> TypedProducer<K, V> {
        TypedProducer(Arc::new(Parts {
            producer: self.clone(),
            topic: topic.into(),
            keys: Box::new(BoxingErrors(keys)),
            values: Box::new(BoxingErrors(values)),
            pool: Pool::default(),
        }))
    }
}

impl<K: ?Sized, V: ?Sized> TypedProducer<K, V> {
    /// The producer underneath.
    pub fn get_ref(&self) -> &Producer {
        &self.0.producer
    }
}

// Deriving this would ask the same of `K` and `V`.
impl<K: ?Sized, V: ?Sized> Clone for TypedProducer<K, V> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<K: ?Sized, V: ?Sized> fmt::Debug for TypedProducer<K, V> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("TypedProducer").field("topic", &self.0.topic).finish_non_exhaustive()
    }
}

struct BoxingErrors<S>(S);

impl<T: ?Sized, S: Serializer<T>> Serializer<T> for BoxingErrors<S> {
    type Error = BoxError;

    fn serialize(&self, data: &T, output: &mut Output<'_>) -> Result<(), BoxError> {
        self.0.serialize(data, output).map_err(Into::into)
    }

    fn look_up<'a>(
        &'a self,
        data: &'a T,
        topic: &'a str,
        part: Part,
    ) -> Option<Lookup<'a, BoxError>> {
        Some(Box::pin(self.0.look_up(data, topic, part)?.map_err(Into::into)))
    }
}
