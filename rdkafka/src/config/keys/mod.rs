//! The one table of keys. It has every key of librdkafka 2.16, with its values and its rule.

/// Each row is `names: kind => rule;`, with `, deprecated` before its end if the key is.
macro_rules! rows {
    ($($($name:literal)|+: $kind:expr => $rule:expr $(, $deprecated:ident)?;)+) => {
        &[$(super::Key {
            names: &[$($name),+],
            kind: $kind,
            rule: $rule,
            is_deprecated: !stringify!($($deprecated)?).is_empty(),
        }),+]
    };
}

mod client;
mod consumer;
mod producer;
mod security;

use super::values::Kind;

const MINUTE: i32 = 60_000;
const HOUR: i32 = 60 * MINUTE;
const DAY: i32 = 24 * HOUR;
const MAX: i32 = i32::MAX;

pub(super) struct Key {
    /// The first is the one that the native client is given.
    pub names: &'static [&'static str],
    pub kind: Kind,
    pub rule: Rule,
    pub is_deprecated: bool,
}

pub(super) enum Rule {
    /// The native client gets the value, or else librdkafka's default.
    Always,
    /// The native client gets the value if there is one. Its own default only works better.
    IfSet,
    /// This crate acts on the key itself.
    Own,
    /// The key only tunes librdkafka's insides.
    Harmless,
    /// An error with this reason, unless the value is one of these, which ask for what is done anyway.
    Refused(&'static str, &'static [&'static str]),
}

/// The clients to which a key applies. Others pass over it.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Audience {
    All,
    Consumers,
    Producers,
    Tls,
    Kerberos,
    Oidc,
    UnsignedTokens,
}

/// librdkafka keeps the defaults for topics apart. Their keys may have `topic.` before them, and
/// need it where a key of the client has the same name.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Scope {
    Client,
    Topic,
}

static SECTIONS: [(Scope, Audience, &[Key]); 10] = [
    (Scope::Client, Audience::All, client::KEYS),
    (Scope::Client, Audience::All, security::KEYS),
    (Scope::Client, Audience::Tls, security::TLS),
    (Scope::Client, Audience::Kerberos, security::KERBEROS),
    (Scope::Client, Audience::Oidc, security::OIDC),
    (Scope::Client, Audience::UnsignedTokens, security::UNSIGNED_TOKENS),
    (Scope::Client, Audience::Consumers, consumer::KEYS),
    (Scope::Client, Audience::Producers, producer::KEYS),
    (Scope::Topic, Audience::Consumers, consumer::TOPIC_KEYS),
    (Scope::Topic, Audience::Producers, producer::TOPIC_KEYS),
];

/// A key, and where it is in the table.
#[derive(Clone, Copy)]
pub(super) struct Row {
    pub index: usize,
    pub scope: Scope,
    pub audience: Audience,
    pub key: &'static Key,
}

impl Row {
    pub fn name(&self) -> &'static str {
        self.key.names[0]
    }
}

pub(super) fn all() -> impl Iterator<Item = Row> {
    (SECTIONS.iter())
        .flat_map(|&(scope, audience, keys)| keys.iter().map(move |key| (scope, audience, key)))
        .enumerate()
        .map(|(index, (scope, audience, key))| Row { index, scope, audience, key })
}

pub(super) fn find(name: &str) -> Option<Row> {
    let in_topic = name.strip_prefix("topic.").unwrap_or(name);
    all().find(|row| match row.scope {
        Scope::Client => row.key.names.contains(&name),
        Scope::Topic => row.key.names.contains(&in_topic),
    })
}

/// It goes by the name alone, since a mistyped key or one of Java's may hold a secret too.
pub(super) fn is_secret(name: &str) -> bool {
    const SIGNS: [&str; 9] = [
        "passw",
        "pasw",
        "passphrase",
        "secret",
        "jaas",
        "key.pem",
        "keystore.key",
        "oauthbearer.config",
        "user.info",
    ];
    let name = name.to_ascii_lowercase().replace(['_', '-'], ".");
    let is_for_security = name.starts_with("sasl") || name.starts_with("ssl");
    SIGNS.iter().any(|sign| name.contains(sign))
        || name.ends_with("token")
        || name == "ssl.key"
        || (is_for_security && find(&name).is_none())
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    /// The tests of the API hold both this crate and the real one to that list.
    #[test]
    fn the_table_has_each_key_of_the_tested_list_once_and_no_other() {
        let list = include_str!("../../../tests/facade/client/keys.txt").lines().skip(1);
        let listed = BTreeSet::from_iter(list.filter_map(|line| line.split(' ').nth(1)));
        let mut found = BTreeSet::new();
        for (row, name) in all().flat_map(|row| row.key.names.iter().map(move |name| (row, name))) {
            let is_shadowed = find(name).is_some_and(|first| first.index != row.index);
            let name = if is_shadowed { format!("topic.{name}") } else { (*name).to_owned() };
            assert_eq!(find(&name).map(|row| row.index), Some(row.index), "{name}");
            found.insert(name);
        }
        assert_eq!(BTreeSet::from_iter(found.iter().map(String::as_str)), listed);
    }
}
