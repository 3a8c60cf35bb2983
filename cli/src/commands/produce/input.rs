//! Standard input as numbered lines or JSON records, of bounded length.

use std::io::{self, Read};
use std::time::Duration;
use std::{fmt, mem};

use tokio::task::{JoinHandle, spawn_blocking};

use super::documents::Documents;
use crate::failure::Failure;

const CHUNK_BYTES: usize = 64 * 1024;
const LAST_READ_PATIENCE: Duration = Duration::from_millis(200);
pub const UTF8_BOM: &[u8] = b"\xef\xbb\xbf";
const UTF16_BOMS: [&[u8]; 2] = [b"\xff\xfe", b"\xfe\xff"];

/// A line, or a record of a JSON document.
#[derive(Debug, PartialEq)]
pub struct Item {
    pub place: Place,
    pub content: Result<Vec<u8>, Unreadable>,
}

impl Item {
    pub fn within_limit(place: Place, text: Vec<u8>, limit: usize) -> Self {
        let content =
            if text.len() > limit { Err(Unreadable::TooLong { limit }) } else { Ok(text) };
        Self { place, content }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Place {
    Line(u64),
    Record { number: u64, line: u64 },
}

impl fmt::Display for Place {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Line(line) => write!(formatter, "line {line}"),
            Self::Record { number, line } => write!(formatter, "line {line}, record {number}"),
        }
    }
}

#[derive(Debug, PartialEq)]
pub enum Unreadable {
    TooLong { limit: usize },
    Broken(&'static str),
}

impl fmt::Display for Unreadable {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::TooLong { limit } => {
                write!(formatter, "longer than {limit} bytes; raise -X max.request.size")
            }
            Self::Broken(cause) => formatter.write_str(cause),
        }
    }
}

#[derive(Debug)]
pub struct Input {
    shape: Shape,
    limit: usize,
    reading: Option<JoinHandle<io::Result<Vec<u8>>>>,
    has_ended: bool,
}

#[derive(Debug)]
enum Shape {
    /// The start of JSON that may be either of the others.
    Unknown(Vec<u8>),
    Lines(Splitter),
    Documents(Documents),
}

impl Input {
    pub fn stdin(limit: usize, json: bool) -> Self {
        let shape =
            if json { Shape::Unknown(Vec::new()) } else { Shape::Lines(Splitter::new(limit)) };
        Self { shape, limit, reading: None, has_ended: false }
    }

    /// The items that one read completes. It never reads ahead, and is cancel safe.
    pub async fn next_items(&mut self) -> Result<Option<Vec<Item>>, Failure> {
        if self.has_ended || matches!(&self.shape, Shape::Documents(it) if it.is_lost()) {
            return Ok(None);
        }
        let read = self.reading.get_or_insert_with(|| spawn_blocking(read_chunk)).await;
        self.reading = None;
        let chunk = (read.unwrap_or_else(|panic| Err(io::Error::other(panic))))
            .map_err(|error| Failure::new(format!("cannot read standard input: {error}")))?;
        self.has_ended = chunk.is_empty();
        let mut items = self.split(chunk)?;
        match &mut self.shape {
            Shape::Lines(lines) if self.has_ended => items.extend(lines.finish()?),
            Shape::Documents(documents) if self.has_ended => items.extend(documents.finish()),
            _ => {}
        }
        Ok(Some(items))
    }

    fn split(&mut self, chunk: Vec<u8>) -> Result<Vec<Item>, Failure> {
        let head = match &mut self.shape {
            Shape::Lines(lines) => return lines.split(&chunk),
            Shape::Documents(documents) => return Ok(documents.split(&chunk)),
            Shape::Unknown(head) => head,
        };
        head.extend(chunk);
        let shape = match Documents::recognizes(head) {
            None if !self.has_ended && head.len() <= CHUNK_BYTES => return Ok(Vec::new()),
            Some(true) => Shape::Documents(Documents::new(self.limit)),
            _ => Shape::Lines(Splitter::new(self.limit)),
        };
        let head = mem::take(head);
        self.shape = shape;
        self.split(head)
    }

    /// What a read that is under way has taken from the input, and would otherwise be lost.
    pub async fn items_already_read(&mut self) -> Result<Vec<Item>, Failure> {
        if self.reading.is_none() {
            return Ok(Vec::new());
        }
        let read = tokio::time::timeout(LAST_READ_PATIENCE, self.next_items()).await;
        // The signal may have ended the writer too, in the middle of a line.
        let items = read.unwrap_or(Ok(None))?.filter(|_| !self.has_ended);
        Ok(items.unwrap_or_default())
    }
}

fn read_chunk() -> io::Result<Vec<u8>> {
    let mut chunk = vec![0; CHUNK_BYTES];
    let length = loop {
        match io::stdin().read(&mut chunk) {
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            read => break read?,
        }
    };
    chunk.truncate(length);
    Ok(chunk)
}

#[derive(Debug)]
struct Splitter {
    limit: usize,
    number: u64,
    unfinished: Vec<u8>,
}

impl Splitter {
    fn new(limit: usize) -> Self {
        Self { limit, number: 0, unfinished: Vec::new() }
    }

    fn split(&mut self, chunk: &[u8]) -> Result<Vec<Item>, Failure> {
        // A line that is cut here stays over the limit once its mark and its CR are gone.
        let most_kept = self.limit.saturating_add(UTF8_BOM.len() + 2);
        let mut lines = Vec::new();
        for (index, piece) in chunk.split(|byte| *byte == b'\n').enumerate() {
            if index > 0 {
                lines.push(self.end_line()?);
            }
            let kept = piece.len().min(most_kept - self.unfinished.len());
            self.unfinished.extend_from_slice(&piece[..kept]);
        }
        Ok(lines)
    }

    fn finish(&mut self) -> Result<Vec<Item>, Failure> {
        let is_only_a_mark = self.number == 0 && self.unfinished == UTF8_BOM;
        if self.unfinished.is_empty() || is_only_a_mark {
            return Ok(Vec::new());
        }
        Ok(vec![self.end_line()?])
    }

    fn end_line(&mut self) -> Result<Item, Failure> {
        self.number += 1;
        let mut line = mem::take(&mut self.unfinished);
        if self.number == 1 && UTF16_BOMS.iter().any(|mark| line.starts_with(mark)) {
            return Err(Failure::new(
                "standard input is UTF-16; pass it through iconv -f UTF-16 -t UTF-8",
            ));
        }
        if self.number == 1 && line.starts_with(UTF8_BOM) {
            line.drain(..UTF8_BOM.len());
        }
        line.pop_if(|last| *last == b'\r');
        Ok(Item::within_limit(Place::Line(self.number), line, self.limit))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_do_not_depend_on_where_reads_end() {
        let input = b"\xef\xbb\xbfabcd\r\n\nabcde\nabcd\rmuch too long\na\rb";
        let too_long = || Err(Unreadable::TooLong { limit: 4 });
        let expected =
            [Ok(b"abcd".to_vec()), Ok(vec![]), too_long(), too_long(), Ok(b"a\rb".to_vec())];
        for size in 1..=input.len() {
            let mut splitter = Splitter::new(4);
            let mut lines = Vec::new();
            for chunk in input.chunks(size) {
                lines.extend(splitter.split(chunk).unwrap());
                assert!(splitter.unfinished.len() < 10);
            }
            lines.extend(splitter.finish().unwrap());
            assert_eq!(Vec::from_iter(lines.into_iter().map(|line| line.content)), expected);
        }
    }
}
