//! The memory that serializers write into, which is used again for later records.

use std::ops::Range;
use std::sync::Mutex;

use crate::ProducerRecord;
use crate::runtime::lock;

/// A send gives its buffers back as soon as it is queued, so few are in use at a time.
const MAX_KEPT: usize = 16;
/// Room for a record of the default limit, in a buffer that has grown by doubling.
const MAX_KEPT_BYTES: usize = 2 << 20;

/// A serialized key or value, with the headers that its serializer has added.
#[derive(Default)]
pub(super) struct Field {
    is_present: bool,
    bytes: Vec<u8>,
    header_names: String,
    header_values: Vec<u8>,
    /// Where each header's name and value lie in those two.
    headers: Vec<(Range<usize>, Range<usize>)>,
}

impl Field {
    pub(super) fn begin(&mut self) {
        self.is_present = true;
    }

    pub(super) fn set_null(&mut self) {
        self.is_present = false;
    }

    pub(super) fn buffer(&mut self) -> &mut Vec<u8> {
        &mut self.bytes
    }

    pub(super) fn add_header(&mut self, name: &str, value: &[u8]) {
        let (names, values) = (&mut self.header_names, &mut self.header_values);
        let (name_start, value_start) = (names.len(), values.len());
        names.push_str(name);
        values.extend_from_slice(value);
        self.headers.push((name_start..names.len(), value_start..values.len()));
    }

    fn get(&self) -> Option<&[u8]> {
        self.is_present.then_some(&self.bytes)
    }

    fn add_headers_to<'a>(&'a self, record: ProducerRecord<'a>) -> ProducerRecord<'a> {
        self.headers.iter().cloned().fold(record, |record, (name, value)| {
            record.replace_header(&self.header_names[name], &self.header_values[value])
        })
    }

    fn capacity(&self) -> usize {
        self.bytes.capacity() + self.header_names.capacity() + self.header_values.capacity()
    }

    fn clear(&mut self) {
        self.is_present = false;
        self.bytes.clear();
        self.header_names.clear();
        self.header_values.clear();
        self.headers.clear();
    }
}

/// The buffers that no send is using.
#[derive(Default)]
pub(super) struct Pool(Mutex<Vec<(Field, Field)>>);

/// One send's buffers, which go back to the pool when this is dropped.
pub(super) struct Buffers<'a> {
    pool: &'a Pool,
    pub key: Field,
    pub value: Field,
}

impl Pool {
    pub(super) fn take(&self) -> Buffers<'_> {
        let (key, value) = lock(&self.0).pop().unwrap_or_default();
        Buffers { pool: self, key, value }
    }
}

impl Buffers<'_> {
    /// Gives `record` the key, the value and the headers that have been written.
    pub(super) fn fill<'a>(&'a self, record: ProducerRecord<'a>) -> ProducerRecord<'a> {
        let record = record.optional_key(self.key.get()).optional_value(self.value.get());
        self.value.add_headers_to(self.key.add_headers_to(record))
    }
}

impl Drop for Buffers<'_> {
    fn drop(&mut self) {
        let (mut key, mut value) = (std::mem::take(&mut self.key), std::mem::take(&mut self.value));
        key.clear();
        value.clear();
        let mut kept = lock(&self.pool.0);
        if kept.len() < MAX_KEPT && key.capacity() + value.capacity() <= MAX_KEPT_BYTES {
            kept.push((key, value));
        }
    }
}
