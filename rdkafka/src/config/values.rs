//! The kinds of values, read as leniently and as strictly as librdkafka reads them.

use std::borrow::Cow;

/// No `f64` needs more characters than this.
const LONGEST_NUMBER: usize = 64;

#[derive(Clone, Copy)]
pub(super) enum Kind {
    /// Any text, and the default.
    Text(Option<&'static str>),
    /// The default, and the test that a text must pass.
    Checked(&'static str, fn(&str) -> bool),
    /// The default.
    Flag(bool),
    /// The least, the most and the default.
    Integer(i32, i32, i32),
    /// A number of replicas, or `all`.
    Acks,
    /// The most and the default. The least is 0.
    Fraction(f64, f64),
    /// One of some words, of which the first is the default. A `|` joins those that mean the same.
    Choice(&'static [&'static str]),
    /// Any of some words, and whether the default is all of them or none.
    Set(&'static [&'static str], bool),
    /// A C pointer, which no text can give.
    Pointer,
    /// A key of Java's, and what to do in its place.
    Java(&'static str),
}

#[derive(Clone)]
pub(super) enum Value {
    Absent,
    Text(Cow<'static, str>),
    Flag(bool),
    Integer(i64),
    Fraction(f64),
}

impl Value {
    pub fn spelt(&self) -> Option<String> {
        Some(match self {
            Self::Absent => return None,
            Self::Text(text) => text.to_string(),
            Self::Flag(flag) => flag.to_string(),
            Self::Integer(number) => number.to_string(),
            Self::Fraction(number) => number.to_string(),
        })
    }
}

impl Kind {
    pub fn default(self) -> Value {
        match self {
            Self::Text(None) | Self::Pointer | Self::Java(_) => Value::Absent,
            Self::Text(Some(text)) | Self::Checked(text, _) => Value::Text(text.into()),
            Self::Flag(flag) => Value::Flag(flag),
            Self::Integer(.., number) => Value::Integer(number.into()),
            Self::Acks => Value::Integer(-1),
            Self::Fraction(_, number) => Value::Fraction(number),
            Self::Choice(words) => chosen(words[0]),
            Self::Set(words, true) => Value::Text(words.join(",").into()),
            Self::Set(_, false) => Value::Text("".into()),
        }
    }

    /// Reads the value of the key `name`, or says what is wrong without quoting it.
    pub fn parse(self, name: &str, given: &str) -> Result<Value, String> {
        let expected = |what: &str| format!("{name} must be {what}");
        let text = given.trim_start_matches(is_space);
        match self {
            Self::Pointer => Err(format!("{name} is a pointer, which only a C program can give")),
            Self::Java(advice) => Err(format!("{name} is for Java's client: {advice}")),
            Self::Text(_) if given.is_empty() => Ok(self.default()),
            _ if given.is_empty() => Err(format!("{name} must not be empty")),
            // The protocol has these two as they are.
            Self::Text(_) if matches!(name, "client.rack" | "group.protocol.type") => {
                Ok(Value::Text(given.to_owned().into()))
            }
            Self::Checked(default, is_valid) if !is_valid(text) => {
                Err(expected(&format!("a known value, such as {default}")))
            }
            Self::Text(_) | Self::Checked(..) => Ok(Value::Text(text.to_owned().into())),
            Self::Flag(_) => match given.to_ascii_lowercase().as_str() {
                "true" | "t" | "1" => Ok(Value::Flag(true)),
                "false" | "f" | "0" => Ok(Value::Flag(false)),
                _ => Err(expected("true or false")),
            },
            Self::Acks if given.eq_ignore_ascii_case("all") => Ok(self.default()),
            Self::Acks => Self::Integer(-1, 1000, -1).parse(name, given),
            Self::Integer(least, most, _) => match leading_integer(text) {
                Some(number) if (least..=most).contains(&number) => {
                    Ok(Value::Integer(number.into()))
                }
                Some(number) => Err(out_of_range(name, number, least, most)),
                None => Err(expected("a whole number")),
            },
            Self::Fraction(most, _) => match leading_fraction(text) {
                Some(number) if (0.0..=most).contains(&number) => Ok(Value::Fraction(number.abs())),
                Some(number) => Err(out_of_range(name, number, 0.0, most)),
                None => Err(expected("a number")),
            },
            Self::Choice(_) | Self::Set(..) if text.is_empty() => Ok(self.default()),
            Self::Choice(words) => (words.iter())
                .find(|spellings| spellings.split('|').any(|it| it.eq_ignore_ascii_case(text)))
                .map(|spellings| chosen(spellings))
                .ok_or_else(|| expected(&format!("one of {}", words.join("|").replace('|', ", ")))),
            Self::Set(words, is_full) => subset(words, is_full, text)
                .ok_or_else(|| expected(&format!("a list of any of {}", words.join(", ")))),
        }
    }
}

/// Programs compare this text, down to its line break.
fn out_of_range<T: std::fmt::Display>(name: &str, number: T, least: T, most: T) -> String {
    format!(
        "Configuration property \"{name}\" value {number} is outside allowed range {least}..{most}\n"
    )
}

fn chosen(spellings: &'static str) -> Value {
    Value::Text(spellings.split_once('|').map_or(spellings, |(first, _)| first).into())
}

/// A word with `-` before it is taken out of the set, and `all` stands for every word.
fn subset(words: &[&str], is_full: bool, list: &str) -> Option<Value> {
    let mut is_in = vec![is_full; words.len()];
    for item in list.split(',').map(|item| item.trim_start_matches(is_space)) {
        let word = item.strip_prefix(['+', '-']).unwrap_or(item);
        if word.is_empty() {
            continue;
        }
        let at = words.iter().position(|known| known.eq_ignore_ascii_case(word))?;
        let is_added = !item.starts_with('-');
        for (known, is_in) in words.iter().zip(&mut is_in) {
            if words[at] == "all" || *known == words[at] || (*known == "all" && !is_added) {
                *is_in = is_added;
            }
        }
    }
    let members = words.iter().zip(is_in).filter_map(|(word, is_in)| is_in.then_some(*word));
    Some(Value::Text(Vec::from_iter(members).join(",").into()))
}

fn is_space(c: char) -> bool {
    c.is_ascii_whitespace() || c == '\x0b'
}

/// As C reads a `long` and cuts it to an `int`: `010` is octal, and what follows a number is dropped.
fn leading_integer(text: &str) -> Option<i32> {
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    let (radix, digits) = match unsigned.as_bytes() {
        [b'0', b'x' | b'X', digit, ..] if digit.is_ascii_hexdigit() => (16, &unsigned[2..]),
        [b'0', ..] => (8, unsigned),
        _ => (10, unsigned),
    };
    let sign = if text.starts_with('-') { -1 } else { 1 };
    let digits = digits.chars().map_while(|c| c.to_digit(radix)).map(|it| sign * i64::from(it));
    let number = digits.reduce(|sum, it| sum.saturating_mul(radix.into()).saturating_add(it))?;
    Some(number as i32)
}

fn leading_fraction(text: &str) -> Option<f64> {
    if text.starts_with("0x") || text.starts_with("0X") {
        return leading_integer(text).map(f64::from);
    }
    (1..=text.len().min(LONGEST_NUMBER)).rev().find_map(|end| text.get(..end)?.parse().ok())
}
