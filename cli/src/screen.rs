//! The terminal, which records, messages and progress bars share.

use std::io::{self, Write};
use std::sync::LazyLock;

use console::Term;
use indicatif::{MultiProgress, ProgressDrawTarget, TermLike};

const MAX_REDRAWS_A_SECOND: u8 = 20;

/// What is redrawn in place on standard error, below the messages. Drawing blocks while the
/// terminal is stopped, so it must stay off the thread that handles signals.
pub fn bars() -> &'static MultiProgress {
    static BARS: LazyLock<MultiProgress> = LazyLock::new(|| {
        let terminal = Box::new(Unfailing(Term::buffered_stderr()));
        MultiProgress::with_draw_target(match can_show_status() {
            true => ProgressDrawTarget::term_like_with_hz(terminal, MAX_REDRAWS_A_SECOND),
            false => ProgressDrawTarget::hidden(),
        })
    });
    &BARS
}

pub fn can_show_status() -> bool {
    !ProgressDrawTarget::stderr().is_hidden()
}

/// `MultiProgress::suspend` panics when a write fails, as on a terminal that was closed.
#[derive(Debug)]
struct Unfailing(Term);

macro_rules! ignoring_errors {
    ($($method:ident($($name:ident: $type:ty)?)),*) => {$(
        fn $method(&self, $($name: $type)?) -> io::Result<()> {
            self.0.$method($($name)?).or(Ok(()))
        }
    )*};
}

impl TermLike for Unfailing {
    fn width(&self) -> u16 {
        self.0.width()
    }

    fn height(&self) -> u16 {
        self.0.height()
    }

    ignoring_errors! {
        move_cursor_up(rows: usize), move_cursor_down(rows: usize),
        move_cursor_left(columns: usize), move_cursor_right(columns: usize),
        write_line(line: &str), write_str(text: &str), clear_line(), flush()
    }
}

/// Whether a terminal would move its cursor, end a line or reorder the text for this character.
fn is_obeyed(character: char) -> bool {
    let is_separator = matches!(character, '\u{2028}' | '\u{2029}');
    let sets_direction = matches!(
        character,
        '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}'
    );
    character.is_control() || is_separator || sets_direction
}

/// Spells out characters that a terminal would obey, and bytes that are not UTF-8.
pub fn push_escaped(line: &mut Vec<u8>, bytes: &[u8]) {
    for chunk in bytes.utf8_chunks() {
        for character in chunk.valid().chars() {
            let mut utf8 = [0; 4];
            let utf8 = character.encode_utf8(&mut utf8).as_bytes();
            match is_obeyed(character) {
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

/// Gives lines of JSON with the same meaning, in which a terminal finds nothing to obey. JSON
/// itself escapes only the controls below the space.
pub fn escaped_json(lines: &str) -> String {
    let mut json = Vec::new();
    for character in lines.chars() {
        let _ = match character >= ' ' && is_obeyed(character) {
            true => write!(json, "\\u{:04x}", u32::from(character)),
            false => write!(json, "{character}"),
        };
    }
    String::from_utf8_lossy(&json).into_owned()
}

#[cfg(test)]
mod tests {
    use serde_json::Value;

    use super::*;

    #[test]
    fn only_what_is_printable_is_kept() {
        let mut line = Vec::new();
        push_escaped(&mut line, b"\"\xc3\xa9\"\x1b[2J\r\n\x7f\xc2\x9b\xff");
        assert_eq!(String::from_utf8(line).unwrap(), r#""é"\x1b[2J\r\n\x7f\xc2\x9b\xff"#);
        assert_eq!(escaped("a\u{202e}b\u{2028}שלום"), r"a\xe2\x80\xaeb\xe2\x80\xa8שלום");
    }

    #[test]
    fn escaped_json_keeps_its_lines_and_its_meaning() {
        let name = Value::from("\n\x1b\x7f\u{9b}\u{2028}\u{2066}é");
        let json = escaped_json(&format!("{name}\n"));
        assert_eq!(json, "\"\\n\\u001b\\u007f\\u009b\\u2028\\u2066é\"\n");
        assert_eq!(serde_json::from_str::<Value>(&json).unwrap(), name);
    }
}
