//! Turns a message of one flexible version into one of another.

use bytes::{Buf, Bytes};

/// Each method copies one field, and gives `None` if the message ends inside it.
pub(super) struct Rewriter {
    pub unread: Bytes,
    pub written: Vec<u8>,
}

impl Rewriter {
    pub fn apply(unread: Bytes, rewrite: impl FnOnce(&mut Self) -> Option<()>) -> Option<Bytes> {
        let mut rewriter = Self { unread, written: Vec::new() };
        rewrite(&mut rewriter)?;
        rewriter.written.extend(rewriter.unread);
        Some(rewriter.written.into())
    }

    pub fn structs(&mut self, mut fields: impl FnMut(&mut Self) -> Option<()>) -> Option<()> {
        for _ in 0..self.length()? {
            fields(self)?;
            for _ in 0..self.varint()? {
                let (_tag, len) = (self.varint()?, self.varint()?);
                self.fixed(len)?;
            }
        }
        Some(())
    }

    pub fn string(&mut self) -> Option<()> {
        self.length().and_then(|len| self.fixed(len))
    }

    /// Null counts as empty.
    pub fn length(&mut self) -> Option<usize> {
        Some(self.varint()?.saturating_sub(1))
    }

    fn varint(&mut self) -> Option<usize> {
        let len = 1 + self.unread.iter().take(5).position(|byte| byte & 0x80 == 0)?;
        let digits = self.unread[..len].iter().rev();
        let value = digits.fold(0, |value, byte| value << 7 | usize::from(byte & 0x7f));
        self.fixed(len).map(|()| value)
    }

    pub fn fixed(&mut self, len: usize) -> Option<()> {
        self.written.extend(self.unread.get(..len)?);
        self.unread.advance(len);
        Some(())
    }

    /// Takes a field out of the message.
    pub fn cut(&mut self, len: usize) -> Option<Bytes> {
        (len <= self.unread.len()).then(|| self.unread.split_to(len))
    }

    pub fn insert(&mut self, field: impl Iterator<Item = u8>) {
        self.written.extend(field);
    }
}
