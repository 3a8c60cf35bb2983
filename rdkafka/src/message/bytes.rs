//! Types that can be seen as bytes, and the reverse, without a copy.

use std::str::Utf8Error;

/// A type that a key, a payload or a header's value can be read as.
pub trait FromBytes {
    /// Why some bytes are not of this type.
    type Error;

    /// Checks `bytes`, and gives them as this type.
    fn from_bytes(bytes: &[u8]) -> Result<&Self, Self::Error>;
}

impl FromBytes for [u8] {
    type Error = ();

    #[inline]
    fn from_bytes(bytes: &[u8]) -> Result<&[u8], ()> {
        Ok(bytes)
    }
}

impl FromBytes for str {
    type Error = Utf8Error;

    #[inline]
    fn from_bytes(bytes: &[u8]) -> Result<&str, Utf8Error> {
        std::str::from_utf8(bytes)
    }
}

/// A type that can be sent as a key, a payload or a header's value.
pub trait ToBytes {
    /// What to send.
    fn to_bytes(&self) -> &[u8];
}

macro_rules! sent_as_they_are {
    ($($holder:ty),*) => {$(
        impl ToBytes for $holder {
            #[inline]
            fn to_bytes(&self) -> &[u8] {
                self.as_ref()
            }
        }
    )*};
}

sent_as_they_are!([u8], Vec<u8>, str, String);

impl<const N: usize> ToBytes for [u8; N] {
    fn to_bytes(&self) -> &[u8] {
        self.as_slice()
    }
}

/// This is empty, and not null.
impl ToBytes for () {
    #[inline]
    fn to_bytes(&self) -> &[u8] {
        b""
    }
}

impl<T: ToBytes> ToBytes for &T {
    fn to_bytes(&self) -> &[u8] {
        T::to_bytes(self)
    }
}
