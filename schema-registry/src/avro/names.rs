//! Names of types that Java takes and `apache-avro` does not, such as `my-server.inventory.Value`.
//!
//! The parser is given them with each such character spelt out.

use std::fmt::Write;

const MARK: &str = "_0x_";

pub fn escaped(name: &str) -> String {
    let mut escaped = String::new();
    for character in name.chars() {
        let begins_a_part = escaped.is_empty() || escaped.ends_with('.');
        match character {
            'a'..='z' | 'A'..='Z' | '_' | '.' => escaped.push(character),
            '0'..='9' if !begins_a_part => escaped.push(character),
            _ => drop(write!(escaped, "{MARK}{:06x}", u32::from(character))),
        }
    }
    escaped
}

pub fn unescaped(name: &str) -> String {
    let mut parts = name.split(MARK);
    let start = parts.next().unwrap_or_default().to_owned();
    parts.fold(start, |name, part| {
        let code = part.get(..6).and_then(|digits| u32::from_str_radix(digits, 16).ok());
        match code.and_then(char::from_u32) {
            Some(character) => format!("{name}{character}{}", &part[6..]),
            None => format!("{name}{MARK}{part}"),
        }
    })
}
