//! Keytabs: the files that hold a principal's long-term keys.

use std::collections::BTreeSet;
use std::path::Path;

use crate::binary::Cursor;
use crate::crypto::{Key, cipher_names};
use crate::error::Malformed;
use crate::{Cause, Config, Error, Principal, Result, files};

const MAGIC: [u8; 2] = [5, 2];
const MOST_NAMES_SHOWN: usize = 5;

#[derive(Debug)]
pub struct Keytab(Vec<Entry>);

#[derive(Debug)]
struct Entry {
    principal: Principal,
    version: u32,
    cipher_number: i64,
    key: Option<Key>,
}

/// The newest keys of one principal, one for each cipher.
#[derive(Debug, PartialEq)]
pub struct Keys {
    pub(crate) principal: Principal,
    pub(crate) version: u32,
    pub(crate) keys: Vec<Key>,
}

impl Keytab {
    /// The keys of `principal` in the keytab of this name, which may start with `FILE:`.
    pub fn load(name: &Path, principal: &Principal, config: &Config) -> Result<Keys> {
        let (kind, path) = files::split_type(name);
        let keys = match kind.as_str() {
            "FILE" | "WRFILE" => files::read(&path, Cause::Keytab)
                .and_then(|bytes| Self::parse(&bytes)?.keys_of(principal, config)),
            _ => Err(fault("is not a file, and only files are read")),
        };
        keys.map_err(|error| error.about(format_args!("the keytab {}", files::shown_name(name))))
    }

    pub fn parse(bytes: &[u8]) -> Result<Self> {
        let Some(records) = bytes.strip_prefix(&MAGIC) else {
            return Err(fault("does not start as a keytab does, with the bytes 05 02"));
        };
        entries(Cursor(records)).map(Self).map_err(|Malformed| fault("is damaged or cut off"))
    }

    /// Older versions are never tried, since each wrong key counts towards locking the account.
    pub fn keys_of(&self, wanted: &Principal, config: &Config) -> Result<Keys> {
        let mut principal = wanted.clone();
        if principal.realm.is_empty() {
            principal.realm = config.default_realm().unwrap_or_default().to_owned();
        }
        let names = || self.0.iter().map(|entry| &entry.principal);
        let exact = names().find(|name| **name == principal);
        let Some(name) = exact.or_else(|| names().find(|name| principal.matches(name))) else {
            return Err(self.lacks(&principal));
        };
        if principal.realm.is_empty() {
            principal.realm = name.realm.clone();
        }
        let own = || self.0.iter().filter(|entry| entry.principal == *name);
        let version = own().map(|entry| entry.version).max().unwrap_or_default();
        let newest = || own().filter(|entry| entry.version == version);
        let keys = Vec::from_iter(newest().filter_map(|entry| entry.key.clone()));
        if keys.is_empty() {
            let ciphers = cipher_names(newest().map(|entry| entry.cipher_number));
            return Err(fault(format!("has no AES key for {principal}, only {ciphers}")));
        }
        Ok(Keys { principal, version, keys })
    }

    fn lacks(&self, principal: &Principal) -> Error {
        let names = BTreeSet::from_iter(self.0.iter().map(|entry| entry.principal.to_string()));
        let held = match Vec::from_iter(names.into_iter().take(MOST_NAMES_SHOWN)) {
            names if names.is_empty() => "it is empty".to_owned(),
            names => format!("it has keys for {}", names.join(", ")),
        };
        Error::new(Cause::Principal, format!("has no key for {principal}: {held}"))
    }
}

fn fault(message: impl Into<String>) -> Error {
    Error::new(Cause::Keytab, message)
}

fn entries(mut file: Cursor<'_>) -> Result<Vec<Entry>, Malformed> {
    let mut entries = Vec::new();
    while !file.0.is_empty() {
        let size = i32::from_be_bytes(file.array()?);
        let record = file.take(size.unsigned_abs() as usize)?;
        match size {
            0 => break,
            // A deleted entry leaves a hole.
            ..0 => {}
            1.. => entries.push(entry(Cursor(record))?),
        }
    }
    Ok(entries)
}

fn entry(mut record: Cursor<'_>) -> Result<Entry, Malformed> {
    let count = record.u16()?;
    let principal = record.principal(count.into(), Cursor::short_bytes)?;
    let _name_type_and_time = record.take(8)?;
    let [short_version] = record.array()?;
    let cipher_number = record.u16()?.into();
    let key = Key::new(cipher_number, record.short_bytes()?);
    // The whole version was added to the format later. Zeros in its place are padding.
    let version = record.u32().ok().filter(|it| *it != 0).unwrap_or(short_version.into());
    Ok(Entry { principal, version, cipher_number, key })
}
