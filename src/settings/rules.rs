//! What can become of a key. The table in `keys` gives each key one of these rules.

use super::connecting::Connecting;
use super::consuming::Consuming;
use super::dialect::Dialect;
use super::flink::Flink;
use super::producing::Producing;
use super::sasl::SaslValues;
use super::security::Protocol;
use super::tls::TlsValues;
use super::values::Reason;

/// What was set. `None` leaves a builder as it is.
#[derive(Clone, Default, PartialEq)]
pub(super) struct Values {
    pub defaults: Option<Dialect>,
    pub connecting: Connecting,
    pub consuming: Consuming,
    pub producing: Producing,
    pub flink: Flink,
    pub push_metrics: Option<bool>,
    pub protocol: Option<Protocol>,
    pub tls: TlsValues,
    pub sasl: SaslValues,
}

/// A row of the table.
pub(super) struct Key {
    /// Java's first, where it has one.
    pub names: &'static [Name],
    pub rule: Rule,
    /// Values that ask for nothing, or for what is done anyway. They are harmless under any rule.
    pub idle: &'static [&'static str],
}

pub(super) struct Name {
    /// A `*` at its end stands for any ending. No such name covers a key of the two clients that
    /// the table does not list in full.
    pub text: &'static str,
    pub is_only_librdkafkas: bool,
}

pub(super) enum Rule {
    /// Honoured, and read at once.
    Sets(Field),
    /// Honoured, and read through `Settings::given` once its login or layer is known to be in use.
    Deferred,
    /// Like `Deferred`, but it only tunes something, and so does not show that a layer is wanted.
    Tunes,
    /// Passed over in silence, since nothing that an application can observe depends on it.
    Harmless,
    /// Passed over with a warning that gives this reason.
    Warned(&'static str),
    /// An error that gives this advice, since the connection would be weaker than was asked for.
    Refused(&'static str),
    /// In a family of keys, but not known. It is warned of, and never stops a file from loading.
    Unlisted,
}

pub(super) struct Field {
    /// Several rows may fill one field.
    pub path: &'static str,
    pub set: fn(&mut Values, &str) -> Result<(), Reason>,
    pub get: fn(&Values) -> Option<String>,
}

impl Key {
    pub fn field(&self) -> Option<&Field> {
        if let Rule::Sets(field) = &self.rule { Some(field) } else { None }
    }

    pub fn is_honoured(&self) -> bool {
        matches!(self.rule, Rule::Sets(_) | Rule::Deferred | Rule::Tunes)
    }

    /// A blank value asks for nothing, unless the key is read at once and gives it a meaning.
    pub fn asks_for_nothing(&self, value: &str) -> bool {
        let value = value.trim();
        (value.is_empty() && self.field().is_none())
            || self.idle.iter().any(|word| word.eq_ignore_ascii_case(value))
    }
}

/// The rule for a key whose value `$parse` reads into this field of [`Values`].
macro_rules! sets {
    ($($field:ident).+: $parse:ident) => {
        Rule::Sets(Field {
            path: stringify!($($field).+),
            set: |values, text| $parse(text).map(|value| values.$($field).+ = Some(value)),
            get: |values| values.$($field).+.as_ref()?.spelt(),
        })
    };
}

/// Each row is `names => rule, unless [idle values];`.
macro_rules! table {
    ($($($($rd:ident)? $name:literal)|+ => $rule:expr $(, unless $idle:expr)?;)+) => {
        &[$(Key {
            names: &[$(Name {
                text: $name,
                is_only_librdkafkas: !stringify!($($rd)?).is_empty(),
            }),+],
            rule: $rule,
            idle: table!(@idle $($idle)?),
        }),+]
    };
    (@idle) => { &[] };
    (@idle $idle:expr) => { &$idle };
}

pub(super) use {sets, table};
