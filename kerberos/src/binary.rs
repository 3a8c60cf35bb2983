//! The big-endian fields of keytabs, caches and GSSAPI's tokens.

use crate::Principal;
use crate::error::Malformed;

/// No principal in use has more than three.
const MOST_NAME_PARTS: u32 = 16;

pub(crate) struct Cursor<'a>(pub &'a [u8]);

impl<'a> Cursor<'a> {
    pub fn take(&mut self, length: usize) -> Result<&'a [u8], Malformed> {
        self.0.split_off(..length).ok_or(Malformed)
    }

    pub fn array<const N: usize>(&mut self) -> Result<[u8; N], Malformed> {
        self.take(N)?.try_into().map_err(|_| Malformed)
    }

    pub fn u16(&mut self) -> Result<u16, Malformed> {
        self.array().map(u16::from_be_bytes)
    }

    pub fn u32(&mut self) -> Result<u32, Malformed> {
        self.array().map(u32::from_be_bytes)
    }

    /// Bytes after a length of 16 bits.
    pub fn short_bytes(&mut self) -> Result<&'a [u8], Malformed> {
        let length = self.u16()?;
        self.take(length.into())
    }

    /// Bytes after a length of 32 bits.
    pub fn long_bytes(&mut self) -> Result<&'a [u8], Malformed> {
        let length = self.u32()?;
        self.take(length as usize)
    }

    /// A realm and then `count` parts of a name, each of which `bytes` reads.
    pub fn principal(
        &mut self,
        count: u32,
        bytes: fn(&mut Self) -> Result<&'a [u8], Malformed>,
    ) -> Result<Principal, Malformed> {
        if count > MOST_NAME_PARTS {
            return Err(Malformed);
        }
        let mut text = || bytes(self).map(|it| String::from_utf8_lossy(it).into_owned());
        let realm = text()?;
        Ok(Principal { realm, parts: (0..count).map(|_| text()).collect::<Result<_, _>>()? })
    }
}
