//! Laying one source's settings over another's.

use super::providers::PROVIDERS;
use super::references::Reference;
use super::{Settings, keys, sasl};

impl Settings {
    /// Adds `later`, whose values win. If it declares config providers or refers to any, the
    /// references of both are resolved again, which blocks while it reads their files.
    pub fn merge(mut self, mut later: Self) -> Self {
        let mut declarations = later.deferred.keys().filter(|name| name.starts_with(PROVIDERS));
        let may_resolve_otherwise = !later.references.is_empty()
            || declarations.any(|name| {
                !self.deferred.contains_key(name) || self.given(name) != later.given(name)
            });
        self.make_way_for(&later);
        for (path, entry) in later.entries {
            let outcome = (entry.field.set)(&mut self.values, entry.text.expose());
            debug_assert!(outcome.is_ok(), "it was accepted before");
            self.entries.insert(path, entry);
        }
        self.deferred.extend(later.deferred);
        self.references.extend(later.references);
        if may_resolve_otherwise {
            self.resolve_again();
        }
        self.garbled_protocol = self.garbled_protocol.or(later.garbled_protocol);
        self.key_of_librdkafka = self.key_of_librdkafka.or(later.key_of_librdkafka);
        self.warnings.truncate(self.warnings.len() - self.doubts);
        later.warnings.truncate(later.warnings.len() - later.doubts);
        self.warnings.extend(later.warnings);
        self.list_doubts();
        self
    }

    /// Forgets what `later` replaces without overwriting it.
    fn make_way_for(&mut self, later: &Self) {
        if later.values.sasl.jaas.is_some() {
            (self.values.sasl.username, self.values.sasl.password) = (None, None);
            self.entries.retain(|_, entry| !sasl::LOGIN_KEYS.contains(&&*entry.label.name));
            self.references.retain(|_, it| !sasl::LOGIN_KEYS.contains(&&*it.label.name));
        }
        let is_filled =
            |name: &str| keys::field(name).is_some_and(|it| later.entries.contains_key(it.path));
        self.deferred.retain(|name, _| !is_filled(name));
        self.references.retain(|_, Reference { label, .. }| {
            !is_filled(&label.name) && !later.deferred.contains_key(&label.name)
        });
    }
}
