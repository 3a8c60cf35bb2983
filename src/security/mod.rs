//! What secures a connection: TLS, and SASL's mechanisms. `net` applies them.

#[cfg(feature = "__http")]
pub(crate) mod http;
pub mod sasl;
#[cfg(feature = "tls")]
mod tls;

use std::fmt;

pub use sasl::Sasl;
#[cfg(feature = "tls")]
pub use tls::{Tls, TlsVersion};
#[cfg(feature = "tls")]
pub(crate) use tls::{TlsConnector, tls_failure};

#[cfg(not(feature = "tls"))]
pub(crate) fn tls_failure(_: &std::io::Error) -> Option<crate::Error> {
    None
}

/// Text that `Debug` does not show.
#[derive(Clone, Default, PartialEq, Eq)]
pub(crate) struct Secret(String);

impl Secret {
    pub(crate) fn expose(&self) -> &str {
        &self.0
    }
}

impl<T: Into<String>> From<T> for Secret {
    fn from(text: T) -> Self {
        Self(text.into())
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("<hidden>")
    }
}
