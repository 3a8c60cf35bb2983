//! Standard input as numbered lines of bounded length.

use std::io::{self, Read};
use std::time::Duration;
use std::{fmt, mem};

use tokio::task::{JoinHandle, spawn_blocking};

use crate::failure::Failure;

const CHUNK_BYTES: usize = 64 * 1024;
const LAST_READ_PATIENCE: Duration = Duration::from_millis(200);
pub const UTF8_BOM: &[u8] = b"\xef\xbb\xbf";
const UTF16_BOMS: [&[u8]; 2] = [b"\xff\xfe", b"\xfe\xff"];

#[derive(Debug, PartialEq)]
pub struct Line {
    pub number: u64,
    pub content: Result<Vec<u8>, TooLong>,
}

#[derive(Debug, PartialEq)]
pub struct TooLong {
    limit: usize,
}

impl fmt::Display for TooLong {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "longer than {} bytes; raise -X max.request.size", self.limit)
    }
}

#[derive(Debug)]
pub struct Input {
    splitter: Splitter,
    reading: Option<JoinHandle<io::Result<Vec<u8>>>>,
    has_ended: bool,
}

impl Input {
    pub fn stdin(max_line_bytes: usize) -> Self {
        Self { splitter: Splitter::new(max_line_bytes), reading: None, has_ended: false }
    }

    /// The lines that one read completes. It never reads ahead, and is cancel safe.
    pub async fn next_lines(&mut self) -> Result<Option<Vec<Line>>, Failure> {
        if self.has_ended {
            return Ok(None);
        }
        let read = self.reading.get_or_insert_with(|| spawn_blocking(read_chunk)).await;
        self.reading = None;
        let chunk = (read.unwrap_or_else(|panic| Err(io::Error::other(panic))))
            .map_err(|error| Failure::new(format!("cannot read standard input: {error}")))?;
        self.has_ended = chunk.is_empty();
        if self.has_ended { self.splitter.finish() } else { self.splitter.split(&chunk) }.map(Some)
    }

    /// What a read that is under way has taken from the input, and would otherwise be lost.
    pub async fn lines_already_read(&mut self) -> Result<Vec<Line>, Failure> {
        if self.reading.is_none() {
            return Ok(Vec::new());
        }
        let read = tokio::time::timeout(LAST_READ_PATIENCE, self.next_lines()).await;
        // The signal may have ended the writer too, in the middle of a line.
        let lines = read.unwrap_or(Ok(None))?.filter(|_| !self.has_ended);
        Ok(lines.unwrap_or_default())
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

    fn split(&mut self, chunk: &[u8]) -> Result<Vec<Line>, Failure> {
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

    fn finish(&mut self) -> Result<Vec<Line>, Failure> {
        let is_only_a_mark = self.number == 0 && self.unfinished == UTF8_BOM;
        if self.unfinished.is_empty() || is_only_a_mark {
            return Ok(Vec::new());
        }
        Ok(vec![self.end_line()?])
    }

    fn end_line(&mut self) -> Result<Line, Failure> {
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
        let limit = self.limit;
        let content = if line.len() > limit { Err(TooLong { limit }) } else { Ok(line) };
        Ok(Line { number: self.number, content })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_do_not_depend_on_where_reads_end() {
        let input = b"\xef\xbb\xbfabcd\r\n\nabcde\nabcd\rmuch too long\na\rb";
        let too_long = || Err(TooLong { limit: 4 });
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
