//! Writing the application's own types, to match reading them with a
//! [`Deserializer`](crate::Deserializer).
//!
//! [`Producer::typed`](crate::Producer::typed) takes a [`Serializer`] for keys and one for values,
//! and gives a [`TypedProducer`].

mod buffers;
mod producer;
mod send;
mod serializer;

pub use producer::TypedProducer;
pub use send::TypedSend;
pub use serializer::{Lookup, Output, Part, Raw, Serializer};

#[cfg(feature = "json")]
#[doc(no_inline)]
pub use crate::Json;
pub use crate::missing::{Missing, Unavailable};
