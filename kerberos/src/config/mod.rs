//! What `krb5.conf` says about realms, their KDCs and ciphers.

mod profile;
mod values;

use std::fmt;
use std::path::PathBuf;

use self::profile::{Include, Profile};
use crate::crypto::Cipher;
use crate::error::printable;
use crate::{Cause, Error, Result};

const DEFAULT_TICKET_LIFETIME: i64 = 24 * 3600;
const DEFAULT_CLOCK_SKEW: i64 = 300;
const MOST_KDCS: usize = 32;

#[derive(Debug)]
pub struct Config {
    profile: Profile,
    /// The names of its files, for messages.
    origin: String,
}

/// Where a KDC listens for TCP.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Address {
    pub host: String,
    pub port: u16,
}

impl Config {
    /// Reads those of the files that exist, of which there must be one. Earlier files win.
    pub fn load(paths: &[PathBuf]) -> Result<Self> {
        let origin = Vec::from_iter(paths.iter().map(|path| path.to_string_lossy())).join(" or ");
        let present = Vec::from_iter(paths.iter().filter(|it| it.try_exists().unwrap_or(true)));
        if present.is_empty() {
            let message = format!("there is no Kerberos configuration at {origin}");
            return Err(Error::new(Cause::Config, message));
        }
        let mut profile = Profile::default();
        for path in present {
            let include = if path.is_dir() { Include::Directory } else { Include::File };
            profile.load(include(path), 0)?;
        }
        Ok(Self { profile, origin })
    }

    /// Reads text that includes no files.
    pub fn parse(text: &str) -> Result<Self> {
        let (mut profile, origin) = (Profile::default(), "krb5.conf".to_owned());
        let refuse = |_: &mut Profile, _: Include<'_>| {
            Err(Error::new(Cause::Config, "only a file can include another"))
        };
        profile.parse(text, refuse).map_err(|error| error.about(&origin))?;
        Ok(Self { profile, origin })
    }

    pub(crate) fn default_realm(&self) -> Option<&str> {
        self.profile.words(&["libdefaults", "default_realm"]).next()
    }

    pub(crate) fn default_cache(&self) -> Option<&str> {
        self.default("default_ccache_name")
    }

    pub(crate) fn kdcs(&self, realm: &str) -> Result<Vec<Address>> {
        let path = ["realms", realm, "kdc"];
        let entries = Vec::from_iter(self.profile.words(&path).take(MOST_KDCS));
        let kdcs = Vec::from_iter(entries.iter().copied().filter_map(values::address));
        let is_one_line = self.profile.values(&path[..2]).any(|value| value.starts_with('{'));
        let realm = printable(realm);
        match entries.first() {
            None if is_one_line => Err(self.fault(format!(
                "has no kdc for the realm {realm}, since the {{ is not the last thing on its line"
            ))),
            None => Err(self.fault(format!(
                "has no kdc for the realm {realm} under [realms], and KDCs are not looked up in DNS"
            ))),
            Some(entry) if kdcs.is_empty() => Err(self.fault(format!(
                "has the kdc {} for the realm {realm}, but only host or host:port can be reached",
                printable(entry)
            ))),
            Some(_) => Ok(kdcs),
        }
    }

    /// The realms in which to look for a host's services, the likeliest first.
    pub(crate) fn realms_of(&self, host: &str, own_realm: &str) -> Vec<String> {
        let domains = || host.match_indices('.').flat_map(|(at, _)| [&host[at..], &host[at + 1..]]);
        let mapped = |name| self.profile.words(&["domain_realm", name]).next();
        if let Some(realm) = [host].into_iter().chain(domains()).find_map(mapped) {
            return vec![realm.to_owned()];
        }
        // The client's own KDC may refer it on. After that come Java's guess and MIT's.
        let domain = host.split_once('.').map(|(_, domain)| domain.to_ascii_uppercase());
        let mut realms = vec![own_realm.to_owned()];
        for guess in self.default_realm().map(str::to_owned).into_iter().chain(domain) {
            if !realms.contains(&guess) && self.kdcs(&guess).is_ok() {
                realms.push(guess);
            }
        }
        realms
    }

    /// The realms between two that do not trust each other directly.
    pub(crate) fn realms_between(&self, client: &str, server: &str) -> Vec<&str> {
        self.profile.words(&["capaths", client, server]).filter(|realm| *realm != ".").collect()
    }

    /// Those that the list of this name and `permitted_enctypes` both allow, the preferred first.
    pub(crate) fn ciphers(&self, name: &str) -> Result<Vec<Cipher>> {
        let permitted = self.cipher_list("permitted_enctypes")?.unwrap_or(Cipher::ALL.into());
        let mut ciphers = self.cipher_list(name)?.unwrap_or_else(|| permitted.clone());
        ciphers.retain(|cipher| permitted.contains(cipher));
        if ciphers.is_empty() {
            return Err(self.fault(format!("has no AES in both {name} and permitted_enctypes")));
        }
        Ok(ciphers)
    }

    fn cipher_list(&self, name: &str) -> Result<Option<Vec<Cipher>>> {
        let Some(list) = self.default(name) else { return Ok(None) };
        match values::ciphers(list) {
            ciphers if ciphers.is_empty() => Err(self.fault(format!(
                "has {name} = {}, but ciphers other than AES are refused",
                printable(list)
            ))),
            ciphers => Ok(Some(ciphers)),
        }
    }

    pub(crate) fn ticket_lifetime(&self) -> i64 {
        self.default("ticket_lifetime").and_then(values::seconds).unwrap_or(DEFAULT_TICKET_LIFETIME)
    }

    pub(crate) fn clock_skew(&self) -> i64 {
        self.default("clockskew").and_then(values::seconds).unwrap_or(DEFAULT_CLOCK_SKEW)
    }

    fn default(&self, name: &str) -> Option<&str> {
        self.profile.values(&["libdefaults", name]).next().filter(|value| !value.is_empty())
    }

    fn fault(&self, message: String) -> Error {
        Error::new(Cause::Config, message).about(&self.origin)
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.host.contains(':') {
            true => write!(f, "[{}]:{}", self.host, self.port),
            false => write!(f, "{}:{}", self.host, self.port),
        }
    }
}
