//! The FORMAT of `consume -f`, in kcat's language.

use super::record::push_integer;
use super::shown::Shown;
use crate::screen::push_escaped;

const TOKENS: &str = "%t %p %o %k %K %s %S %R %T %h and %%, and with --share %d";
/// What kcat prints for the length of a null, and for a missing timestamp.
const ABSENT: i64 = -1;

#[derive(Clone, Debug, PartialEq)]
pub struct Template(Vec<Part>);

#[derive(Clone, Debug, PartialEq)]
enum Part {
    Text(Vec<u8>),
    Topic,
    Partition,
    Offset,
    Key,
    KeyLength,
    Value,
    ValueLength,
    BinaryValueLength,
    Timestamp,
    Headers,
    DeliveryCount,
}

impl Template {
    pub fn parse(mut format: &[u8]) -> Result<Self, String> {
        let mut parts = Vec::new();
        loop {
            let (text, rest) = format.split_at(format.iter().take_while(|&&b| b != b'%').count());
            if !text.is_empty() {
                parts.push(Part::Text(unescape(text)?));
            }
            let Some((_, rest)) = rest.split_first() else { return Ok(Self(parts)) };
            parts.push(token(rest)?);
            format = &rest[1..];
        }
    }

    /// The byte that ends every record, unless the format ends with a token.
    pub fn terminator(&self) -> Option<u8> {
        match self.0.last()? {
            Part::Text(text) => text.last().copied(),
            _ => None,
        }
    }

    pub fn has_delivery_count(&self) -> bool {
        self.0.contains(&Part::DeliveryCount)
    }

    /// `escapes_data` leaves the format's own text as it is.
    pub fn push(&self, line: &mut Vec<u8>, shown: Shown<'_>, escapes_data: bool) {
        let Shown { record, delivery_count, .. } = shown;
        let push_data = |line: &mut Vec<u8>, data: &[u8]| match escapes_data {
            true => push_escaped(line, data),
            false => line.extend_from_slice(data),
        };
        let length = |data: Option<&[u8]>| data.map_or(ABSENT, |data| data.len() as i64);
        for part in &self.0 {
            match part {
                Part::Text(text) => line.extend_from_slice(text),
                Part::Topic => push_data(line, record.topic().as_bytes()),
                Part::Partition => push_integer(line, record.partition()),
                Part::Offset => push_integer(line, record.offset()),
                Part::Key => push_data(line, shown.key().unwrap_or_default()),
                Part::KeyLength => push_integer(line, length(shown.key())),
                Part::Value => push_data(line, shown.value().unwrap_or_default()),
                Part::ValueLength => push_integer(line, length(shown.value())),
                Part::BinaryValueLength => {
                    push_data(line, &(length(shown.value()) as i32).to_be_bytes());
                }
                Part::Timestamp => push_integer(line, record.timestamp().unwrap_or(ABSENT)),
                Part::DeliveryCount => push_integer(line, delivery_count.map_or(ABSENT, i64::from)),
                Part::Headers => {
                    for (index, header) in record.headers().enumerate() {
                        line.extend((index > 0).then_some(b','));
                        push_data(line, header.raw_key());
                        line.push(b'=');
                        push_data(line, header.value().unwrap_or(b"NULL"));
                    }
                }
            }
        }
    }
}

fn token(after_percent: &[u8]) -> Result<Part, String> {
    Ok(match after_percent.first() {
        Some(b't') => Part::Topic,
        Some(b'p') => Part::Partition,
        Some(b'o') => Part::Offset,
        Some(b'k') => Part::Key,
        Some(b'K') => Part::KeyLength,
        Some(b's') => Part::Value,
        Some(b'S') => Part::ValueLength,
        Some(b'R') => Part::BinaryValueLength,
        Some(b'T') => Part::Timestamp,
        Some(b'h') => Part::Headers,
        Some(b'd') => Part::DeliveryCount,
        Some(b'%') => Part::Text(b"%".into()),
        _ => {
            let letter = String::from_iter(String::from_utf8_lossy(after_percent).chars().take(1));
            return Err(format!("'%{letter}' is not a token; there are {TOKENS}"));
        }
    })
}

fn unescape(mut text: &[u8]) -> Result<Vec<u8>, String> {
    let mut bytes = Vec::new();
    loop {
        let byte;
        (byte, text) = match text {
            [] => return Ok(bytes),
            [b'\\', b'n', rest @ ..] => (b'\n', rest),
            [b'\\', b'r', rest @ ..] => (b'\r', rest),
            [b'\\', b't', rest @ ..] => (b'\t', rest),
            [b'\\', b'x', rest @ ..] | [b'\\', b'0', b'x', rest @ ..] => numbered_byte(rest, 16)?,
            [b'\\', b'0', ..] => numbered_byte(&text[1..], 8)?,
            [b'\\', b'1'..=b'9', ..] => numbered_byte(&text[1..], 10)?,
            [b'\\', byte, rest @ ..] | [byte, rest @ ..] => (*byte, rest),
        };
        bytes.push(byte);
    }
}

/// Reads the number of an escape, and gives the text after it. Like kcat, it takes every digit.
pub fn numbered_byte(text: &[u8], radix: u32) -> Result<(u8, &[u8]), String> {
    let count = text.iter().take_while(|&&byte| char::from(byte).is_digit(radix)).count();
    let digits = String::from_utf8_lossy(&text[..count]);
    match u8::from_str_radix(&digits, radix) {
        Ok(byte) => Ok((byte, &text[count..])),
        Err(_) if count == 0 => Err(r"\x needs hexadecimal digits, as in \x1f".into()),
        Err(_) => Err(format!(
            "an escape takes all the digits that follow it, and {digits} is more than a byte"
        )),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_byte_can_be_written() {
        for byte in 0..=u8::MAX {
            for format in [format!(r"%s\x{byte:02x}"), format!(r"%s\0{byte:o}")] {
                let parts = vec![Part::Value, Part::Text(vec![byte])];
                assert_eq!(Template::parse(format.as_bytes()), Ok(Template(parts)), "{format}");
            }
        }
    }

    #[test]
    fn any_format_is_read_or_refused_with_a_cause() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut refused = 0;
        for _ in 0..20_000 {
            let length = random.usize(..8);
            let letter = |_| *random.choice(b"%%\\\\xskdn019fz\xc3\xff").unwrap();
            let format = Vec::from_iter((0..length).map(letter));
            match Template::parse(&format) {
                Ok(template) => assert!(template.0.len() <= length),
                Err(cause) => {
                    assert!(cause.contains("token") || cause.contains("digits"), "{cause}");
                    refused += 1;
                }
            }
        }
        assert!((1000..19_000).contains(&refused), "{refused}");
    }
}
