//! From the bytes of a file that a person saved to its text.

use std::borrow::Cow;

use encoding_rs::mem::decode_latin1;
use encoding_rs::{UTF_8, UTF_16BE, UTF_16LE};

/// Reads UTF-8 and UTF-16, and anything else as Latin-1, which Java takes every file for.
pub(crate) fn decode(bytes: &[u8]) -> Cow<'_, str> {
    // A byte order mark overrules this.
    let encoding = match bytes {
        [_, 0, ..] => UTF_16LE,
        [0, _, ..] => UTF_16BE,
        _ => UTF_8,
    };
    match encoding.decode(bytes) {
        (text, _, false) => text,
        _ => decode_latin1(bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes)),
    }
}
