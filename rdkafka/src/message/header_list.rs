//! Keeping headers.

use std::borrow::Cow;
use std::fmt;
use std::ops::Range;

use super::{Header, Headers, ToBytes};

/// A guess that spares most lists from growing.
const BYTES_PER_HEADER: usize = 48;

/// A program's hint reserves room for no more headers than this.
const MOST_RESERVED: usize = 1024;

/// The headers of a [`BorrowedMessage`](super::BorrowedMessage).
///
/// A name reads as far as its first NUL, and bytes that are not UTF-8 read as U+FFFD. A header
/// that is sent on keeps its name as it was written.
pub struct BorrowedHeaders {
    /// All names and values, end to end.
    bytes: Vec<u8>,
    places: Vec<Place>,
}

/// Where the parts of one header are.
#[derive(Clone)]
struct Place {
    written_name: Range<usize>,
    /// This is always UTF-8.
    shown_name: Range<usize>,
    value: Option<Range<usize>>,
}

impl BorrowedHeaders {
    /// A copy that can outlive the message.
    pub fn detach(&self) -> OwnedHeaders {
        OwnedHeaders(Box::new(Self { bytes: self.bytes.clone(), places: self.places.clone() }))
    }

    fn push(&mut self, name: &[u8], value: Option<&[u8]>) {
        let written_name = self.append(name);
        let before_nul = name.iter().position(|&byte| byte == 0).unwrap_or(name.len());
        let shown_name = match String::from_utf8_lossy(&name[..before_nul]) {
            Cow::Borrowed(_) => written_name.start..written_name.start + before_nul,
            Cow::Owned(mended) => self.append(mended.as_bytes()),
        };
        let value = value.map(|value| self.append(value));
        self.places.push(Place { written_name, shown_name, value });
    }

    fn append(&mut self, part: &[u8]) -> Range<usize> {
        let start = self.bytes.len();
        self.bytes.extend_from_slice(part);
        start..self.bytes.len()
    }

    #[inline]
    fn value_at(&self, place: &Place) -> Option<&[u8]> {
        place.value.clone().map(|range| &self.bytes[range])
    }
}

impl Headers for BorrowedHeaders {
    #[inline]
    fn count(&self) -> usize {
        self.places.len()
    }

    #[inline]
    fn try_get(&self, idx: usize) -> Option<Header<'_, &[u8]>> {
        let place = self.places.get(idx)?;
        let key = str::from_utf8(&self.bytes[place.shown_name.clone()]);
        Some(Header { key: key.expect("`push` mends names"), value: self.value_at(place) })
    }
}

/// Values stay out, as they may be secrets.
impl fmt::Debug for BorrowedHeaders {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.iter().map(|header| header.key)).finish()
    }
}

/// Headers to send with a message, or that were copied from one.
///
/// ```
/// # use gracchus_rdkafka as rdkafka;
/// use rdkafka::message::{Header, Headers, OwnedHeaders};
///
/// let headers = OwnedHeaders::new().insert(Header { key: "format", value: Some("json") });
/// assert_eq!(headers.get_as::<str>(0)?.value, Some("json"));
/// # Ok::<(), std::str::Utf8Error>(())
/// ```
// The box keeps small the many messages that have no headers.
#[derive(Debug)]
pub struct OwnedHeaders(Box<BorrowedHeaders>);

impl OwnedHeaders {
    /// An empty list.
    pub fn new() -> OwnedHeaders {
        Self::new_with_capacity(4)
    }

    /// An empty list with room for about this many headers. It grows as needed.
    pub fn new_with_capacity(initial_capacity: usize) -> OwnedHeaders {
        let count = initial_capacity.min(MOST_RESERVED);
        Self::with_room(count, count * BYTES_PER_HEADER)
    }

    /// Adds a header at the end, even if one of that name is there already.
    pub fn insert<V>(mut self, header: Header<'_, &V>) -> OwnedHeaders
    where
        V: ToBytes + ?Sized,
    {
        self.0.push(header.key.as_bytes(), header.value.map(V::to_bytes));
        self
    }

    /// The same headers, for code that takes those of a borrowed message.
    #[inline]
    pub fn as_borrowed(&self) -> &BorrowedHeaders {
        &self.0
    }

    /// Each name and value as it goes to the broker.
    pub(crate) fn raw(&self) -> impl ExactSizeIterator<Item = (&[u8], Option<&[u8]>)> + Clone {
        let list = self.as_borrowed();
        list.places.iter().map(|at| (&list.bytes[at.written_name.clone()], list.value_at(at)))
    }

    pub(super) fn fetched(headers: gracchus::Headers<'_>) -> Self {
        let size =
            |it: gracchus::Header<'_>| it.raw_key().len() + it.value().map_or(0, <[u8]>::len);
        let mut copy = Self::with_room(headers.len(), headers.clone().map(size).sum());
        headers.for_each(|header| copy.0.push(header.raw_key(), header.value()));
        copy
    }

    fn with_room(count: usize, bytes: usize) -> Self {
        let (bytes, places) = (Vec::with_capacity(bytes), Vec::with_capacity(count));
        Self(Box::new(BorrowedHeaders { bytes, places }))
    }
}

impl Default for OwnedHeaders {
    fn default() -> Self {
        Self::new()
    }
}

impl Clone for OwnedHeaders {
    fn clone(&self) -> Self {
        self.0.detach()
    }
}

impl Headers for OwnedHeaders {
    #[inline]
    fn count(&self) -> usize {
        self.0.count()
    }

    #[inline]
    fn try_get(&self, idx: usize) -> Option<Header<'_, &[u8]>> {
        self.0.try_get(idx)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_is_sent_on_as_it_was_written() {
        let written: [(&[u8], Option<&[u8]>); 2] = [(b"a\xff", None), (b"b\0c", Some(b"v"))];
        let mut headers = OwnedHeaders::new();
        written.iter().for_each(|&(name, value)| headers.0.push(name, value));
        assert_eq!(Vec::from_iter(headers.clone().raw()), written);
    }
}
