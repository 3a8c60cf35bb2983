//! The syntax of `java.util.Properties`.

use std::str::Chars;

const BLANKS: [char; 3] = [' ', '\t', '\u{c}'];

#[derive(Default)]
pub(super) struct Property {
    pub line: usize,
    pub key: String,
    pub value: String,
    /// Whether a backslash stood before a character that needs none.
    pub lost_backslash: bool,
}

/// The values of keys that are `is_literal` keep their backslashes. An error is the number of a
/// line with a bad `\u`.
pub(super) fn parse(
    text: &str,
    is_literal: impl Fn(&str) -> bool,
) -> impl Iterator<Item = Result<Property, usize>> {
    // Files that were joined have a byte order mark in the middle.
    let lines = text.lines().flat_map(|line| line.split('\r'));
    let mut lines = (1..).zip(lines.map(|line| line.trim_start_matches('\u{feff}')));
    std::iter::from_fn(move || {
        let (number, first) = lines.find_map(|(number, line)| {
            let line = line.trim_start_matches(BLANKS);
            let is_void = line.trim().is_empty() || line == "\\" || line.starts_with(['#', '!']);
            (!is_void).then_some((number, line))
        })?;
        let (key, value) = split(first);
        if is_literal(key) && value != "\\" {
            let (key, value) = (key.to_owned(), value.to_owned());
            return Some(Ok(Property { line: number, key, value, lost_backslash: false }));
        }
        let (mut whole, mut part) = (String::new(), first);
        while let Some(continued) = strip_continuation(part) {
            whole.push_str(continued);
            part = lines.next().map_or("", |(_, line)| line.trim_start_matches(BLANKS));
        }
        whole.push_str(part);
        Some(property(number, &whole, &is_literal).ok_or(number))
    })
}

fn strip_continuation(line: &str) -> Option<&str> {
    let backslashes = line.len() - line.trim_end_matches('\\').len();
    line.strip_suffix('\\').filter(|_| backslashes % 2 == 1)
}

fn property(line: usize, text: &str, is_literal: impl Fn(&str) -> bool) -> Option<Property> {
    let (key, value) = split(text);
    let (key, _) = unescape(key)?;
    let (value, lost_backslash) =
        if is_literal(&key) { (value.to_owned(), false) } else { unescape(value)? };
    Some(Property { line, key, value, lost_backslash })
}

fn split(line: &str) -> (&str, &str) {
    let mut is_escaped = false;
    let end = line.find(|c| {
        let ends = !is_escaped && (c == '=' || c == ':' || BLANKS.contains(&c));
        is_escaped = !is_escaped && c == '\\';
        ends
    });
    let (key, rest) = line.split_at(end.unwrap_or(line.len()));
    let rest = rest.trim_start_matches(BLANKS);
    (key, rest.strip_prefix(['=', ':']).unwrap_or(rest).trim_start_matches(BLANKS))
}

fn unescape(text: &str) -> Option<(String, bool)> {
    let (mut plain, mut lost_backslash, mut rest) = (String::new(), false, text.chars());
    while let Some(c) = rest.next() {
        plain.push(match c {
            '\\' => match rest.next()? {
                't' => '\t',
                'n' => '\n',
                'r' => '\r',
                'f' => '\u{c}',
                'u' => code_point(&mut rest)?,
                other => {
                    lost_backslash |= !"\\=:#! \"'".contains(other);
                    other
                }
            },
            other => other,
        });
    }
    Some((plain, lost_backslash))
}

/// Reads what follows `\u`, and a second escape if the character takes two.
fn code_point(rest: &mut Chars<'_>) -> Option<char> {
    let unit = |rest: &mut Chars<'_>| {
        (0..4).try_fold(0, |unit: u16, _| Some(unit << 4 | rest.next()?.to_digit(16)? as u16))
    };
    let first = unit(rest)?;
    char::from_u32(first.into()).or_else(|| {
        *rest = rest.as_str().strip_prefix("\\u")?.chars();
        char::decode_utf16([first, unit(rest)?]).next()?.ok()
    })
}
