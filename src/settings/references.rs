//! Values that hold references to config providers, which another source may declare.

use super::providers::{Providers, Unresolved};
use super::security::Layer;
use super::values::Reason;
use super::{Entry, Label, Settings, keys};
use crate::security::Secret;
use crate::{Error, Result};

#[derive(Clone)]
pub(super) struct Reference {
    pub label: Label,
    /// The value as it was written.
    pub written: Secret,
    pub unresolved: Option<Unresolved>,
    /// Why the key refused the value that a merge resolved it to.
    pub refused: Option<Reason>,
}

impl Unresolved {
    pub(super) fn describe(&self, label: &Label) -> String {
        format!("{label} has a ${{...}} that cannot be resolved: {}", self.reason)
    }
}

impl Settings {
    /// Java resolves the references of all sources together, so a merge has to do it again.
    pub(super) fn resolve_again(&mut self) {
        let mut providers = Providers::of(self);
        for reference in self.references.values_mut() {
            let (text, unresolved) = providers.resolve(reference.written.expose());
            let label = reference.label.clone();
            reference.unresolved = unresolved;
            let Some(field) = keys::field(&label.name) else {
                self.deferred.insert(label.name.clone(), (label, text.into()));
                continue;
            };
            if keys::find(&label.name).is_some_and(|key| key.asks_for_nothing(&text)) {
                reference.refused = None;
                continue;
            }
            reference.refused = (field.set)(&mut self.values, &text).err();
            if reference.refused.is_none() {
                self.entries.insert(field.path, Entry { field, label, text: text.into() });
            }
        }
    }

    /// Checks the keys of a layer that is about to be used, or with `None` all others. Java would
    /// send an unresolved reference itself as the password.
    pub(super) fn check_references(&self, layer: Option<Layer>) -> Result<()> {
        for Reference { label, unresolved, refused, .. } in self.references.values() {
            let is_for_security = match (layer, &*label.name) {
                // These go nowhere, and a store that needs one says so.
                (_, "ssl.keystore.password" | "ssl.truststore.password") => false,
                (Some(_), name) => Layer::of(name) == layer,
                (None, name) => name == "proxy.url",
            };
            match (unresolved, refused) {
                (Some(fault), _)
                    if refused.is_some() || is_for_security && fault.is_surely_reference =>
                {
                    return Err(Error::config(fault.describe(label)));
                }
                (_, Some(reason)) => return Err(Error::config(format!("{label}: {reason}"))),
                _ => {}
            }
        }
        Ok(())
    }

    pub(super) fn doubts_about_references(&self) -> impl Iterator<Item = String> {
        // A program may never use the registry. One that does gets an error then.
        let used = self.references.values().filter(|it| !keys::is_of_registry(&it.label.name));
        used.filter_map(|it| Some(it.unresolved.as_ref()?.describe(&it.label)))
    }
}
