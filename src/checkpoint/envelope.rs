//! What surrounds the lines of a stored value: a header with its version, and a checksum.

use std::fmt::Display;

const CHECKSUM: &str = "crc32c";
pub const MAX_BYTES: usize = 64 << 20;

/// `body` is whole lines, whose words are one space apart.
pub fn seal(magic: &str, version: u64, body: impl Display) -> String {
    let text = format!("{magic} {version}\n{body}");
    format!("{text}{CHECKSUM} {:08x}\n", crc32c::crc32c(text.as_bytes()))
}

/// Gives the version and the lines of the body. The error completes a sentence about the value,
/// such as one that begins "the checkpoint".
pub fn open<'a>(
    bytes: &'a [u8],
    magic: &str,
    newest: u64,
) -> Result<(u64, impl Iterator<Item = &'a str> + use<'a>), String> {
    if bytes.len() > MAX_BYTES {
        return Err(format!("is over the limit of {} MiB", MAX_BYTES >> 20));
    }
    let text = str::from_utf8(bytes).map_err(|_| "is damaged: it is not UTF-8 text")?;
    let text = text.strip_prefix('\u{feff}').unwrap_or(text);
    let mut lines = text.split(['\n', '\r']).map(str::trim_ascii).filter(|line| !line.is_empty());

    // A later version may be checked in another way.
    let header = lines.next().ok_or("is empty")?;
    let version = version_in(header, magic, newest)?;

    let stated = lines.next_back().and_then(|line| value_of(CHECKSUM, line));
    let stated = stated.filter(|digits| digits.len() == 8);
    let stated = stated.ok_or("is cut off or damaged: it does not end with its checksum")?;
    let actual = lines.clone().fold(add_to_checksum(0, header), add_to_checksum);
    if stated != format!("{actual:08x}") {
        return Err("is damaged: its checksum does not match".into());
    }
    Ok((version, lines))
}

fn version_in(header: &str, magic: &str, newest: u64) -> Result<u64, String> {
    match value_of(magic, header).and_then(|version| version.parse::<u64>().ok()) {
        Some(newer) if newer > newest => Err(format!(
            "is of version {newer}, from a newer release: this one reads up to version {newest}"
        )),
        Some(version @ 1..) => Ok(version),
        _ => Err(format!("is damaged or something else: it does not begin \"{magic} VERSION\"")),
    }
}

fn value_of<'a>(keyword: &str, line: &'a str) -> Option<&'a str> {
    let mut words = line.split_ascii_whitespace();
    match (words.next(), words.next(), words.next()) {
        (Some(first), value, None) if first == keyword => value,
        _ => None,
    }
}

/// Sums a line as it was written, since editors and transfers change spacing.
fn add_to_checksum(mut sum: u32, line: &str) -> u32 {
    let mut words = line.split_ascii_whitespace().peekable();
    while let Some(word) = words.next() {
        let separator = if words.peek().is_some() { b" " } else { b"\n" };
        sum = crc32c::crc32c_append(crc32c::crc32c_append(sum, word.as_bytes()), separator);
    }
    sum
}
