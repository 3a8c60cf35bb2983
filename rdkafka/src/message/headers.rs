//! Reading headers.

use super::FromBytes;

/// One header of a message.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Header<'a, V> {
    /// The name, which other headers may have too.
    pub key: &'a str,
    /// The value. A null value is `None`, and differs from an empty one.
    pub value: Option<V>,
}

/// The headers of a message, in the order written.
pub trait Headers {
    /// How many there are.
    fn count(&self) -> usize;

    /// Like [`try_get`](Self::try_get), but panics if there is no such header.
    #[track_caller]
    fn get(&self, idx: usize) -> Header<'_, &[u8]> {
        let Some(header) = self.try_get(idx) else { out_of_bounds(idx, self.count()) };
        header
    }

    /// Like [`try_get_as`](Self::try_get_as), but panics if there is no such header.
    #[track_caller]
    fn get_as<V>(&self, idx: usize) -> Result<Header<'_, &V>, V::Error>
    where
        V: FromBytes + ?Sized,
    {
        let Some(header) = self.try_get_as(idx) else { out_of_bounds(idx, self.count()) };
        header
    }

    /// The header at this index, counting from 0.
    fn try_get(&self, idx: usize) -> Option<Header<'_, &[u8]>>;

    /// The header at this index, with its value read as a `V` such as `str`.
    fn try_get_as<V>(&self, idx: usize) -> Option<Result<Header<'_, &V>, V::Error>>
    where
        V: FromBytes + ?Sized,
    {
        let Header { key, value } = self.try_get(idx)?;
        Some(value.map(V::from_bytes).transpose().map(|value| Header { key, value }))
    }

    /// Each header in turn.
    fn iter(&self) -> HeadersIter<'_, Self>
    where
        Self: Sized,
    {
        HeadersIter { headers: self, indices: 0..self.count() }
    }
}

#[cold]
#[track_caller]
fn out_of_bounds(index: usize, count: usize) -> ! {
    panic!("there is no header at index {index}, since the message has {count}")
}

/// The iterator of [`Headers::iter`].
#[derive(Debug)]
pub struct HeadersIter<'a, H> {
    headers: &'a H,
    indices: std::ops::Range<usize>,
}

impl<'a, H: Headers> Iterator for HeadersIter<'a, H> {
    type Item = Header<'a, &'a [u8]>;

    fn next(&mut self) -> Option<Self::Item> {
        self.indices.next().map(|index| self.headers.get(index))
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        self.indices.size_hint()
    }
}
