//! The terminal, which records, messages and one status line share.

use std::io::{self, IsTerminal, Write};
use std::sync::{Mutex, MutexGuard, PoisonError};

const ERASE_LINE: &str = "\r\x1b[K";

static SCREEN: Mutex<Screen> = Mutex::new(Screen { status: None });

#[derive(Debug)]
pub struct Screen {
    status: Option<String>,
}

impl Screen {
    pub fn lock() -> MutexGuard<'static, Self> {
        SCREEN.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// While the guard lives, neither a status nor a message gets between the caller's lines.
    pub fn without_status() -> MutexGuard<'static, Self> {
        let mut screen = Self::lock();
        let _ = screen.erase_status();
        screen
    }

    pub fn print(&mut self, lines: &str) -> io::Result<()> {
        self.erase_status()?;
        io::stderr().write_all(lines.as_bytes())
    }

    /// Takes ASCII. An unchanged line is not drawn again, which leaves a pager in peace.
    pub fn show_status(&mut self, mut line: String) -> io::Result<()> {
        // A longer line could not be erased. After a shorter one, what the next program in a
        // pipeline prints would go on in the same row.
        if let Some(columns) = columns() {
            line.truncate(columns);
            line.push_str(&" ".repeat(columns - line.len()));
        }
        if self.status.as_ref() != Some(&line) {
            io::stderr().write_all(format!("{ERASE_LINE}{line}").as_bytes())?;
            self.status = Some(line);
        }
        Ok(())
    }

    pub fn erase_status(&mut self) -> io::Result<()> {
        self.status.take().map_or(Ok(()), |_| io::stderr().write_all(ERASE_LINE.as_bytes()))
    }
}

pub fn can_show_status() -> bool {
    io::stderr().is_terminal() && std::env::var_os("TERM").is_none_or(|name| name != "dumb")
}

pub fn columns() -> Option<usize> {
    terminal_size::terminal_size_of(io::stderr()).map(|(width, _)| width.0.into())
}

/// Spells out control characters, and bytes that are not UTF-8.
pub fn push_escaped(line: &mut Vec<u8>, bytes: &[u8]) {
    for chunk in bytes.utf8_chunks() {
        for character in chunk.valid().chars() {
            let mut utf8 = [0; 4];
            let utf8 = character.encode_utf8(&mut utf8).as_bytes();
            match character.is_control() {
                true => line.extend(utf8.escape_ascii()),
                false => line.extend_from_slice(utf8),
            }
        }
        line.extend(chunk.invalid().escape_ascii());
    }
}

pub fn escaped(text: &str) -> String {
    let mut line = Vec::new();
    push_escaped(&mut line, text.as_bytes());
    String::from_utf8_lossy(&line).into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_is_printable_is_kept() {
        let mut line = Vec::new();
        push_escaped(&mut line, b"\"\xc3\xa9\"\x1b[2J\r\n\x7f\xc2\x9b\xff");
        assert_eq!(String::from_utf8(line).unwrap(), r#""é"\x1b[2J\r\n\x7f\xc2\x9b\xff"#);
    }
}
