//! The path from a schema's file to the message that a record holds: a count, and then the place of
//! each message among its neighbours. A count of zero is short for the file's first message.

use prost_reflect::{FileDescriptor, MessageDescriptor};

use crate::framing::Frame;
use crate::{Error, Result, limits, varint};

/// Indexes that are known to be whole, as they were written.
#[derive(Clone, Copy)]
pub struct Path<'a>(&'a [u8]);

/// Gives the path and the message's own bytes.
pub fn split(frame: Frame<'_>) -> Result<(Path<'_>, &[u8])> {
    let mut rest = frame.rest_of_header.unwrap_or(frame.data);
    let in_indexes = |error: Error| error.within("its message indexes");
    let count = varint::read(&mut rest).map_err(in_indexes)?;
    if !(0..=limits::DEPTH as i64).contains(&count) {
        return Err(Error::malformed(format_args!("it claims to have {count} message indexes")));
    }
    let start = rest;
    (0..count).try_for_each(|_| varint::read(&mut rest).map(drop)).map_err(in_indexes)?;
    let path = if count == 0 { &[0] } else { &start[..start.len() - rest.len()] };
    Ok((Path(path), if frame.rest_of_header.is_some() { frame.data } else { rest }))
}

impl Path<'_> {
    pub fn is(self, indexes: &[i64]) -> bool {
        self.indexes().eq(indexes.iter().copied())
    }

    pub fn follow(self, file: &FileDescriptor) -> Result<MessageDescriptor> {
        let mut indexes = self.indexes().map(|index| usize::try_from(index).unwrap_or(usize::MAX));
        let outermost = indexes.next().and_then(|index| file.messages().nth(index));
        let found = outermost.and_then(|it| {
            indexes.try_fold(it, |parent, index| parent.child_messages().nth(index))
        });
        found.ok_or_else(|| {
            let indexes = Vec::from_iter(self.indexes());
            Error::malformed(format_args!("its schema has no message at the indexes {indexes:?}"))
        })
    }

    fn indexes(mut self) -> impl Iterator<Item = i64> {
        std::iter::from_fn(move || (!self.0.is_empty()).then(|| varint::read(&mut self.0).ok())?)
    }
}

pub fn of(message: &MessageDescriptor) -> Vec<i64> {
    let (mut indexes, index) = match message.parent_message() {
        Some(parent) => (of(&parent), parent.child_messages().position(|it| it == *message)),
        None => (Vec::new(), message.parent_file().messages().position(|it| it == *message)),
    };
    indexes.extend(index.map(|index| index as i64));
    indexes
}

pub fn written(message: &MessageDescriptor) -> Vec<u8> {
    let (mut indexes, mut bytes) = (of(message), Vec::new());
    if indexes == [0] {
        indexes.clear();
    }
    varint::write(&mut bytes, indexes.len() as i64);
    indexes.into_iter().for_each(|index| varint::write(&mut bytes, index));
    bytes
}
