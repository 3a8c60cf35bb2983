//! How the registry is told who asks.

#[cfg(feature = "oidc")]
use arc_swap::ArcSwap;
use base64::prelude::{BASE64_STANDARD, Engine};
use gracchus::__private::Route;
#[cfg(feature = "oidc")]
use gracchus::{__private::Tokens, sasl::Oidc};
use http::HeaderValue;

use crate::{Error, Result};

pub enum Login {
    /// The value of `Authorization`.
    Fixed(HeaderValue),
    #[cfg(feature = "oidc")]
    Oidc(Box<Oidc>, ArcSwap<Tokens>),
}

impl Login {
    pub fn basic(user_and_password: &[u8]) -> Result<Self> {
        secret_header(&format!("Basic {}", BASE64_STANDARD.encode(user_and_password)))
            .map(Self::Fixed)
    }

    pub fn bearer(token: &str) -> Result<Self> {
        secret_header(&format!("Bearer {}", token.trim())).map(Self::Fixed)
    }

    #[cfg(feature = "oidc")]
    pub fn oidc(oidc: Oidc) -> Result<Self> {
        let tokens = Tokens::new(oidc.clone()).map_err(Error::config)?;
        Ok(Self::Oidc(oidc.into(), ArcSwap::from_pointee(tokens)))
    }

    #[cfg_attr(not(feature = "oidc"), allow(unused_variables))]
    pub async fn authorization(&self, route: &Route) -> Result<HeaderValue> {
        match self {
            Self::Fixed(value) => Ok(value.clone()),
            #[cfg(feature = "oidc")]
            Self::Oidc(_, tokens) => {
                let token = tokens.load_full().bearer(route).await;
                let token = token.map_err(|cause| super::servers::unanswered(&cause))?;
                secret_header(&format!("Bearer {token}"))
                    .map_err(|it| Error::new(crate::ErrorKind::Refused, it))
            }
        }
    }

    /// Forgets a token that was refused, as one is once its provider has changed its keys. Tells
    /// whether another try could fare better.
    pub fn renew(&self) -> bool {
        match self {
            Self::Fixed(_) => false,
            #[cfg(feature = "oidc")]
            Self::Oidc(oidc, tokens) => {
                Tokens::new(Oidc::clone(oidc)).map(|fresh| tokens.store(fresh.into())).is_ok()
            }
        }
    }
}

pub fn secret_header(text: &str) -> Result<HeaderValue> {
    let mut value = HeaderValue::from_str(text).map_err(|_| {
        Error::config("a token or a header for the registry holds a control character")
    })?;
    value.set_sensitive(true);
    Ok(value)
}
