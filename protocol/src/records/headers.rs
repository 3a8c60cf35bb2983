//! A record's headers, parsed only when asked for.

use super::varint;

/// The keys and values of a record's headers, in order and with duplicates.
#[derive(Debug, Clone)]
pub struct Headers<'a> {
    remaining: usize,
    rest: &'a [u8],
}

impl<'a> Headers<'a> {
    /// `section` is a count and that many headers, or nothing in the old message formats.
    #[inline]
    pub(super) fn new(mut section: &'a [u8]) -> Self {
        let count = varint::read(&mut section).and_then(|count| count.try_into().ok());
        Self { remaining: count.unwrap_or(0), rest: section }
    }

    /// Whether `section` is exactly a count and that many headers.
    #[inline(never)]
    pub(super) fn is_well_formed(mut section: &[u8]) -> bool {
        match varint::read(&mut section) {
            Some(count @ 0..) => {
                (0..count).all(|_| read_header(&mut section).is_some()) && section.is_empty()
            }
            _ => false,
        }
    }
}

#[inline(always)]
fn read_header<'a>(input: &mut &'a [u8]) -> Option<(&'a [u8], Option<&'a [u8]>)> {
    Some((varint::nullable_bytes(input)??, varint::nullable_bytes(input)?))
}

impl<'a> Iterator for Headers<'a> {
    type Item = (&'a [u8], Option<&'a [u8]>);

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        self.remaining = self.remaining.checked_sub(1)?;
        read_header(&mut self.rest)
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        (self.remaining, Some(self.remaining))
    }
}

impl ExactSizeIterator for Headers<'_> {}
