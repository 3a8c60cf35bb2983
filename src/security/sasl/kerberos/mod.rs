//! The GSSAPI mechanism. The protocol is in `gracchus-kerberos`, and this gives it files and KDCs.

mod advice;
mod cached;
mod kdcs;
mod login;
mod source;

use std::fmt;
use std::path::PathBuf;

use gracchus_kerberos::shown_name;

use self::advice::SettingNames;
use self::login::Gssapi;
use super::Sasl;

/// A Kerberos login, for [`Sasl::kerberos`].
///
/// ```
/// use gracchus::Sasl;
/// use gracchus::sasl::Kerberos;
///
/// let service = Sasl::kerberos(Kerberos::keytab("billing.keytab", "billing@EXAMPLE.COM"));
/// let person = Sasl::kerberos(Kerberos::ticket_cache());
/// ```
///
/// Realms and their key distribution centres (KDCs) come from `krb5.conf`. Files are first read
/// when a broker is reached, and again whenever a ticket nears its end.
#[derive(Clone)]
#[must_use]
pub struct Kerberos {
    pub(crate) keytab: Option<PathBuf>,
    /// Where there is a keytab too, the cache is tried first, as in Java.
    pub(crate) uses_cache: bool,
    pub(crate) cache: Option<PathBuf>,
    pub(crate) principal: Option<String>,
    service_name: String,
    service_host: Option<String>,
    config_file: Option<PathBuf>,
    pub(crate) names: SettingNames,
}

impl Kerberos {
    /// Logs in with the newest keys that the keytab has for `principal`, and again before each
    /// ticket expires. A principal without `@REALM` is in the default realm.
    pub fn keytab(path: impl Into<PathBuf>, principal: impl Into<String>) -> Self {
        let (keytab, principal) = (Some(path.into()), Some(principal.into()));
        Self { keytab, principal, uses_cache: false, ..Self::ticket_cache() }
    }

    /// Uses the ticket that `kinit` has left in the cache that `KRB5CCNAME` names, or else
    /// `default_ccache_name` in `krb5.conf`, or else in `/tmp/krb5cc_<uid>`.
    ///
    /// The cache must be a file, and is never written. A renewable ticket is renewed in memory.
    pub fn ticket_cache() -> Self {
        Self {
            keytab: None,
            uses_cache: true,
            cache: None,
            principal: None,
            service_name: "kafka".to_owned(),
            service_host: None,
            config_file: None,
            names: SettingNames::default(),
        }
    }

    /// As [`ticket_cache`](Self::ticket_cache), with the cache in this file.
    pub fn ticket_cache_file(path: impl Into<PathBuf>) -> Self {
        Self { cache: Some(path.into()), ..Self::ticket_cache() }
    }

    /// The first part of the brokers' principals, which are `<name>/<host>`. Default: `kafka`.
    pub fn service_name(mut self, name: impl Into<String>) -> Self {
        self.service_name = name.into();
        self
    }

    /// The second part of the principal, where all brokers share one. Default: each broker's host
    /// as it is dialled, in lower case. No name or address is looked up in DNS for this.
    pub fn service_host(mut self, host: impl Into<String>) -> Self {
        self.service_host = Some(host.into());
        self
    }

    /// The `krb5.conf` to read. Default: those that `KRB5_CONFIG` lists, or else `/etc/krb5.conf`.
    pub fn config_file(mut self, path: impl Into<PathBuf>) -> Self {
        self.config_file = Some(path.into());
        self
    }
}

impl fmt::Debug for Kerberos {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Kerberos")
            .field("keytab", &self.keytab.as_deref().map(shown_name))
            .field("cache", &self.cache.as_deref().map(shown_name))
            .field("principal", &self.principal)
            .field("service_name", &self.service_name)
            .field("service_host", &self.service_host)
            .field("config_file", &self.config_file)
            .finish_non_exhaustive()
    }
}

impl Sasl {
    /// The GSSAPI mechanism. The broker has to prove that it holds its own key too.
    pub fn kerberos(login: Kerberos) -> Self {
        Gssapi::new(login).map_or_else(Self::invalid, Self::custom)
    }
}
