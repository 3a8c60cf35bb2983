//! Trace context in a record's headers. Anyone may have written those, so a propagator is shown
//! only what an HTTP header could hold, which is what it was made for.

use std::marker::PhantomData;

use opentelemetry::Context;
use opentelemetry::propagation::{Extractor, Injector};

use super::settings::OpenTelemetry;
use crate::{Header, ProducerRecord};

/// The limit of W3C's baggage, which is the longest of the usual headers.
const MAX_VALUE_BYTES: usize = 8192;
/// The most names, or values of one name, that a propagator is given.
const MAX_LISTED: usize = 128;

impl OpenTelemetry {
    /// `base` with whatever the headers add to it.
    pub(super) fn extract<'a>(
        &self,
        base: &Context,
        headers: impl Iterator<Item = Header<'a>> + Clone,
    ) -> Context {
        let headers = Untrusted(headers, PhantomData);
        self.with_propagator(|propagator| propagator.extract_with_context(base, &headers))
    }

    pub(super) fn inject(&self, context: &Context) -> Injected {
        let mut injected = Injected::default();
        self.with_propagator(|propagator| propagator.inject_context(context, &mut injected));
        injected
    }
}

struct Untrusted<'a, I>(I, PhantomData<Header<'a>>);

impl<'a, I: Iterator<Item = Header<'a>> + Clone> Untrusted<'a, I> {
    /// Propagators expect names to match whatever their case.
    fn named(&self, name: &str) -> impl Iterator<Item = Header<'a>> {
        self.0.clone().filter(|header| header.raw_key().eq_ignore_ascii_case(name.as_bytes()))
    }
}

impl<'a, I: Iterator<Item = Header<'a>> + Clone> Extractor for Untrusted<'a, I> {
    fn get(&self, name: &str) -> Option<&str> {
        as_text(self.named(name).last()?.value()?)
    }

    fn keys(&self) -> Vec<&str> {
        self.0.clone().filter_map(|header| as_text(header.raw_key())).take(MAX_LISTED).collect()
    }

    fn get_all(&self, name: &str) -> Option<Vec<&str>> {
        let values = self.named(name).filter_map(|header| as_text(header.value()?));
        Some(Vec::from_iter(values.take(MAX_LISTED))).filter(|values| !values.is_empty())
    }
}

fn as_text(bytes: &[u8]) -> Option<&str> {
    let is_printable = |byte: &u8| matches!(byte, b' '..=b'~' | b'\t');
    let is_sound = bytes.len() <= MAX_VALUE_BYTES && bytes.iter().all(is_printable);
    is_sound.then(|| str::from_utf8(bytes).ok())?
}

/// The headers that a propagator has written.
#[derive(Default)]
pub struct Injected(Vec<(String, String)>);

impl Injected {
    /// An empty value, as of a `tracestate` with nothing in it, only removes the older header.
    pub fn replace_in<'a>(&'a self, record: ProducerRecord<'a>) -> ProducerRecord<'a> {
        self.0.iter().fold(record, |record, (name, value)| match value.is_empty() {
            true => record.remove_header(name),
            false => record.replace_header(name, value),
        })
    }
}

impl Injector for Injected {
    fn set(&mut self, name: &str, value: String) {
        self.0.push((name.to_owned(), value));
    }
}
