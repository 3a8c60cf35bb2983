//! Settings by their Java and librdkafka names.
//!
//! No message quotes a value: even under a harmless key, a slip can put a secret there.

/// Calls the builder's method of the same name for each field that is set.
macro_rules! apply {
    ($options:ident, $builder:ident: $($field:ident),+) => {
        $(if let Some(value) = $options.$field.clone() {
            $builder = $builder.$field(value);
        })+
    };
}

mod connecting;
mod consuming;
mod dialect;
mod file;
mod flink;
mod jaas;
mod keys;
mod levels;
mod logins;
mod merging;
mod producing;
mod properties;
mod providers;
mod references;
#[cfg(feature = "__http")]
pub(crate) mod registry;
mod rules;
mod sasl;
mod security;
mod sharing;
mod source;
mod steering;
mod tls;
mod transport;
mod unknown;
mod unsecured;
mod values;

use std::collections::BTreeMap;
use std::fmt;
use std::path::Path;
use std::sync::{Arc, OnceLock};

use self::references::Reference;
use self::rules::{Field, Values};
use self::source::{Origin, Source};
use self::values::{Reason, Spelt};
use crate::security::Secret;
use crate::{Client, ClientBuilder, ConsumerBuilder, Error, ProducerBuilder, Result};

/// Settings under Java's and librdkafka's names, from a file, the environment or pairs.
///
/// ```no_run
/// # async fn run() -> gracchus::Result<()> {
/// use gracchus::Settings;
///
/// let settings = Settings::from_file("client.properties")?.merge(Settings::from_env("KAFKA_")?);
/// let client = settings.client().connect().await?;
/// let consumer = client.consumer().group("billing").subscribe(["orders"])?;
/// # Ok(()) }
/// ```
///
/// Java's config providers for files, directories and variables work as they do there.
///
/// A bad value is an error at once. What depends on several keys, as security does, is checked by
/// [`connect`](ClientBuilder::connect) before it opens any connection.
#[derive(Clone, Default)]
#[must_use]
pub struct Settings {
    values: Values,
    /// By the field that they fill, which several names may share.
    entries: BTreeMap<&'static str, Entry>,
    /// The known keys that fill no field. Some are read once their login or layer is in use.
    deferred: BTreeMap<String, (Label, Secret)>,
    /// By the key in `entries` or `deferred` under which each was resolved.
    references: BTreeMap<String, Reference>,
    /// Where `security.protocol` seems to be meant, but is not set.
    garbled_protocol: Option<Origin>,
    /// The first key that shows a source to have been written for librdkafka.
    key_of_librdkafka: Option<Label>,
    warnings: Vec<String>,
    /// How many of the last warnings are doubts: they depend on several keys, so a merge may end them.
    doubts: usize,
    has_logged_defaults: OnceLock<()>,
    has_logged_group_configs: OnceLock<()>,
}

#[derive(Clone)]
struct Entry {
    field: &'static Field,
    label: Label,
    text: Secret,
}

/// A key as it was written, and where.
#[derive(Clone)]
struct Label {
    name: String,
    origin: Origin,
}

impl Settings {
    /// No settings.
    pub fn new() -> Self {
        Self::default()
    }

    /// Reads a Java or librdkafka properties file of up to 1 MiB, in UTF-8, UTF-16 or Latin-1. It
    /// blocks while it reads.
    pub fn from_file(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        file::parse(&file::read(path)?, Some(path.display().to_string().into()))
    }

    /// Reads the text of a properties file.
    pub fn from_properties(text: impl AsRef<str>) -> Result<Self> {
        file::parse(text.as_ref(), None)
    }

    /// Takes keys and values. Nothing is unescaped, and a password is taken exactly as it is.
    pub fn from_pairs(
        pairs: impl IntoIterator<Item = (impl AsRef<str>, impl AsRef<str>)>,
    ) -> Result<Self> {
        let mut source = Source::default();
        for (key, value) in pairs {
            source.add(key.as_ref(), value.as_ref(), Origin::Pair);
        }
        source.finish()
    }

    /// As [`from_pairs`](Self::from_pairs), for values that are final. No `${...}` in them is taken
    /// for a reference, and the ids of clients, groups, members and racks keep any spaces around them.
    pub fn from_literal_pairs(
        pairs: impl IntoIterator<Item = (impl AsRef<str>, impl AsRef<str>)>,
    ) -> Result<Self> {
        source::from_literals(pairs)
    }

    /// Reads the variables whose names start with `prefix`. With `"KAFKA_"`, the variable
    /// `KAFKA_GROUP_ID` gives `group.id`.
    pub fn from_env(prefix: impl AsRef<str>) -> Result<Self> {
        source::from_variables(prefix.as_ref(), std::env::vars_os())
    }

    /// Sets one key, in place of any value that it has under any of its names.
    pub fn set(self, key: impl AsRef<str>, value: impl AsRef<str>) -> Result<Self> {
        let mut source = Source::after(&self);
        source.add(key.as_ref(), value.as_ref(), Origin::Pair);
        // A key that is set by itself says nothing of the client that the others were written for.
        Ok(self.merge(Self { key_of_librdkafka: None, ..source.finish()? }))
    }

    /// The value that was given under any of a key's names, as Java spells it. Credentials,
    /// certificates and keys are never given back.
    pub fn get(&self, key: impl AsRef<str>) -> Option<String> {
        match key.as_ref() {
            dialect::COMMIT_INTERVAL => self.commit_interval()?.spelt(),
            name => (keys::field(name)?.get)(&self.values),
        }
    }

    /// What was unknown, without effect or in doubt. Each also goes to `tracing`: at once, or
    /// when the settings are used if a later source could have settled it.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    /// Starts a client, whose consumers and producers start from these settings too. Calls on the
    /// builders win over them.
    pub fn client(&self) -> ClientBuilder {
        let connecting = &self.values.connecting;
        let builder = Client::builder(connecting.bootstrap.as_deref().unwrap_or_default());
        let builder = connecting.configure(builder, self.values.flink.discovery_interval());
        self.configure_transport(builder).settings(Arc::new(self.clone()))
    }

    pub(crate) fn check(&self) -> Result<()> {
        if self.values.connecting.bootstrap.is_none() {
            return Err(Error::config("bootstrap.servers is not set"));
        }
        self.check_references(None)?;
        self.check_protocol()?;
        self.check_transport()?;
        self.check_consuming()?;
        self.check_producing()?;
        self.check_flink()?;
        self.general_doubts().for_each(|doubt| tracing::warn!("{doubt}"));
        Ok(())
    }

    pub(crate) fn consumer(&self, builder: ConsumerBuilder) -> ConsumerBuilder {
        self.log_doubt_about_defaults();
        let builder =
            self.values.push_metrics.into_iter().fold(builder, ConsumerBuilder::push_metrics);
        self.configure_scan(self.with_defaults().consuming.configure(builder))
    }

    pub(crate) fn producer(&self, builder: ProducerBuilder) -> ProducerBuilder {
        self.log_doubt_about_defaults();
        let builder =
            self.values.push_metrics.into_iter().fold(builder, ProducerBuilder::push_metrics);
        let builder = self.with_defaults().producing.configure(builder);
        let builder = self.configure_steering(self.configure_levels(builder));
        self.values.flink.partitioner().into_iter().fold(builder, ProducerBuilder::partitioner)
    }

    /// It concerns only a client that reads or writes.
    fn log_doubt_about_defaults(&self) {
        self.has_logged_defaults.get_or_init(|| {
            self.doubt_about_defaults().inspect(|doubt| tracing::warn!("{doubt}"));
        });
    }

    fn general_doubts(&self) -> impl Iterator<Item = String> {
        (self.doubts_about_references().chain(self.doubts_about_layers()))
            .chain(self.doubts_about_flink())
            .chain(self.doubt_about_commit_interval())
            .chain(self.doubts_about_transport())
            .chain(self.doubts_about_levels())
            .chain(self.doubts_about_steering())
            .chain(self.doubt_about_acquire_mode())
    }

    fn list_doubts(&mut self) {
        let doubts = Vec::from_iter(self.general_doubts().chain(self.doubt_about_defaults()));
        self.doubts = doubts.len();
        self.warnings.extend(doubts);
    }

    /// Under which of its names, and where, a key was given.
    fn label(&self, name: &str) -> Label {
        let entry = keys::field(name).and_then(|field| self.entries.get(field.path));
        let label = entry.map(|entry| &entry.label).or(self.deferred.get(name).map(|(it, _)| it));
        label.cloned().unwrap_or_else(|| Label { name: name.to_owned(), origin: Origin::Pair })
    }

    /// The text of a deferred key, exactly as it was given. A blank one counts as not set.
    fn given(&self, name: &str) -> Option<&str> {
        self.deferred.get(name).map(|(_, text)| text.expose()).filter(|it| !it.trim().is_empty())
    }

    /// The value of a deferred key, or an error that names it.
    #[cfg(any(feature = "kerberos", feature = "proxy"))]
    fn parsed<T>(&self, name: &str, parse: fn(&str) -> Result<T, Reason>) -> Result<Option<T>> {
        let fault = |reason| Error::config(format!("{}: {reason}", self.label(name)));
        self.given(name).map(parse).transpose().map_err(fault)
    }

    /// The value of a deferred key for which released versions took any value. Such files must go on
    /// working, so a bad value counts as not set, and `doubt_about_value` warns of it.
    fn valid<T>(&self, name: &str, parse: impl Fn(&str) -> Result<T, Reason>) -> Option<T> {
        parse(self.given(name)?).ok()
    }

    fn doubt_about_value<T>(
        &self,
        name: &str,
        parse: impl Fn(&str) -> Result<T, Reason>,
    ) -> Option<String> {
        let reason = parse(self.given(name)?).err()?;
        Some(format!("{}: {reason}; its default is used", self.label(name)))
    }

    fn conflict(&self, first: &str, relation: &str, second: &str) -> Error {
        Error::config(format!("{} {relation} {}", self.label(first), self.label(second)))
    }
}

impl fmt::Debug for Settings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let keys = Vec::from_iter(self.entries.values().map(|entry| &entry.label.name));
        f.debug_struct("Settings").field("keys", &keys).finish_non_exhaustive()
    }
}

impl fmt::Display for Label {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.origin {
            Origin::Pair => f.write_str(&self.name),
            origin => write!(f, "{} ({origin})", self.name),
        }
    }
}
