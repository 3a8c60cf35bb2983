//! Records as a test writes and reads them.

/// A record to [append](crate::Cluster::append). Strings and byte vectors convert into one.
#[derive(Debug, Clone, PartialEq, Eq)]
#[must_use]
pub struct Record {
    pub(crate) timestamp: Option<i64>,
    pub(crate) key: Option<Vec<u8>>,
    pub(crate) value: Option<Vec<u8>>,
    pub(crate) headers: Vec<(Vec<u8>, Option<Vec<u8>>)>,
}

impl Record {
    /// A record with this value and no key.
    pub fn new(value: impl AsRef<[u8]>) -> Self {
        value.as_ref().to_vec().into()
    }

    /// A record whose value is null.
    pub fn tombstone() -> Self {
        Self { timestamp: None, key: None, value: None, headers: Vec::new() }
    }

    /// Sets the key.
    pub fn key(mut self, key: impl AsRef<[u8]>) -> Self {
        self.key = Some(key.as_ref().to_vec());
        self
    }

    /// Adds a header. Keys may repeat.
    pub fn header(mut self, key: impl AsRef<[u8]>, value: impl AsRef<[u8]>) -> Self {
        self.headers.push((key.as_ref().to_vec(), Some(value.as_ref().to_vec())));
        self
    }

    /// Adds a header whose value is null.
    pub fn null_header(mut self, key: impl AsRef<[u8]>) -> Self {
        self.headers.push((key.as_ref().to_vec(), None));
        self
    }

    /// Sets the timestamp, in milliseconds since the epoch. The default is the wall clock at the
    /// time of the append.
    pub fn timestamp(mut self, millis: i64) -> Self {
        self.timestamp = Some(millis);
        self
    }
}

impl From<Vec<u8>> for Record {
    fn from(value: Vec<u8>) -> Self {
        Self { value: Some(value), ..Self::tombstone() }
    }
}

impl From<String> for Record {
    fn from(value: String) -> Self {
        value.into_bytes().into()
    }
}

impl From<&str> for Record {
    fn from(value: &str) -> Self {
        Self::new(value)
    }
}

/// A record as it stands in a log.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct StoredRecord {
    /// Its offset.
    pub offset: i64,
    /// The epoch of the leader that wrote it.
    pub leader_epoch: i32,
    /// Milliseconds since the epoch, or -1 if it has no timestamp.
    pub timestamp: i64,
    /// Its key, unless that is null.
    pub key: Option<Vec<u8>>,
    /// Its value, unless that is null.
    pub value: Option<Vec<u8>>,
    /// Its headers in order. Bytes of a key that are not UTF-8 are replaced.
    pub headers: Vec<(String, Option<Vec<u8>>)>,
    /// Whether it belongs to a transaction that was aborted.
    pub aborted: bool,
}
