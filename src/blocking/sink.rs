//! Writing exactly once with a checkpoint.

use std::borrow::Borrow;

use super::runtime::{Runtime, without_timeout};
use crate::sink::{self, Prepared};
use crate::{ProducerRecord, Result};

/// Writes records that take effect together with a checkpoint, or not at all. It comes from
/// [`Client::sink`](super::Client::sink). See [`sink::Sink`].
///
/// ```no_run
/// use gracchus::ProducerRecord;
///
/// # fn save(_: &gracchus::sink::Prepared) {}
/// # fn example(client: gracchus::blocking::Client, stored: gracchus::sink::Prepared) -> gracchus::Result<()> {
/// let mut sink = client.sink("totals", stored, |producer| producer)?;
/// sink.send(ProducerRecord::to("totals").value("42"))?;
/// let prepared = sink.prepare()?;
/// save(&prepared);
/// sink.commit(prepared)?;
/// sink.close()
/// # }
/// ```
#[derive(Debug)]
pub struct Sink {
    inner: sink::Sink,
    runtime: Runtime,
    /// Whether anything was sent since the last `prepare`.
    has_sent: bool,
}

impl Sink {
    pub(super) fn new(inner: sink::Sink, runtime: &Runtime) -> Self {
        Self { inner, runtime: runtime.clone(), has_sent: false }
    }

    /// See [`sink::Sink::send`].
    pub fn send(&mut self, record: ProducerRecord<'_>) -> Result<()> {
        // The first may have to ask the coordinator.
        if !std::mem::replace(&mut self.has_sent, true) {
            return self.runtime.call(self.inner.send(record));
        }
        self.runtime.call_eagerly(self.inner.send(record), None).map(without_timeout)
    }

    /// See [`sink::Sink::prepare`].
    pub fn prepare(&mut self) -> Result<Prepared> {
        self.has_sent = false;
        self.runtime.call(self.inner.prepare())
    }

    /// See [`sink::Sink::commit`].
    pub fn commit(&mut self, prepared: impl Borrow<Prepared>) -> Result<()> {
        self.runtime.call(self.inner.commit(prepared.borrow()))
    }

    /// See [`sink::Sink::close`].
    pub fn close(self) -> Result<()> {
        self.runtime.call(self.inner.close())
    }
}
