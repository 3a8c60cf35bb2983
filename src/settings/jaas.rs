//! The value of `sasl.jaas.config`: `Module required name="value" ...;`

use std::collections::BTreeMap;

use super::values::{Reason, Spelt};
use crate::security::Secret;

const FLAGS: [&str; 4] = ["required", "requisite", "sufficient", "optional"];

#[derive(Clone, PartialEq)]
pub(super) struct Jaas {
    pub module: Module,
    pub options: BTreeMap<String, Secret>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Module {
    /// Java takes the modules of PLAIN and SCRAM for each other.
    Password,
    OAuthBearer,
    Kerberos,
    AwsIam,
    Other,
}

impl Spelt for Jaas {}

pub(super) fn jaas(text: &str) -> Result<Jaas, Reason> {
    parse(&mut Scanner(text)).map_err(|fault| {
        format!(
            "{fault}; write Module required username=\"...\" password=\"...\"; and in a file end \
             each line but the last with a backslash"
        )
    })
}

fn parse(scanner: &mut Scanner<'_>) -> Result<Jaas, &'static str> {
    // The package is left out, as shaded jars change it.
    let module = match scanner.word().rsplit('.').next() {
        Some("PlainLoginModule" | "ScramLoginModule") => Module::Password,
        Some("OAuthBearerLoginModule") => Module::OAuthBearer,
        Some("Krb5LoginModule") => Module::Kerberos,
        Some("IAMLoginModule") => Module::AwsIam,
        _ => Module::Other,
    };
    let flag = scanner.word();
    if !FLAGS.iter().any(|known| known.eq_ignore_ascii_case(flag)) {
        return Err("it does not start with a login module and the word required");
    }
    let mut options = BTreeMap::new();
    while !scanner.takes(';') {
        let name = scanner.word();
        if name.is_empty() && scanner.0.is_empty() {
            return Err("it does not end with a semicolon");
        }
        if name.is_empty() || !scanner.takes('=') {
            return Err("an option is not of the form name=\"value\"");
        }
        options.insert(name.to_owned(), scanner.value()?.into());
    }
    while scanner.takes(';') {}
    match scanner.0 {
        "" => Ok(Jaas { module, options }),
        _ => Err("it goes on after the semicolon"),
    }
}

/// Splits text as `java.io.StreamTokenizer` does for Kafka.
struct Scanner<'a>(&'a str);

impl<'a> Scanner<'a> {
    fn skip_blanks_and_comments(&mut self) {
        loop {
            self.0 = self.0.trim_start();
            let end = match self.0.get(..2) {
                Some("/*") => "*/",
                Some("//") => "\n",
                _ => return,
            };
            self.0 = self.0[2..].split_once(end).map_or("", |(_, rest)| rest);
        }
    }

    fn takes(&mut self, sign: char) -> bool {
        self.skip_blanks_and_comments();
        self.0.strip_prefix(sign).map(|rest| self.0 = rest).is_some()
    }

    fn word(&mut self) -> &'a str {
        self.until(|c| c.is_whitespace() || "=;\"'".contains(c))
    }

    fn until(&mut self, ends: fn(char) -> bool) -> &'a str {
        self.skip_blanks_and_comments();
        let word;
        (word, self.0) = self.0.split_at(self.0.find(ends).unwrap_or(self.0.len()));
        word
    }

    fn value(&mut self) -> Result<String, &'static str> {
        let Some(quote) = ['"', '\''].into_iter().find(|quote| self.takes(*quote)) else {
            return match self.until(|c| c.is_whitespace() || c == ';') {
                "" => Err("an option has no value"),
                word if word.starts_with(['“', '„', '‘']) => Err("its quotes are curly"),
                word => Ok(word.to_owned()),
            };
        };
        let mut value = String::new();
        loop {
            match self.next()? {
                '\\' => value.push(self.escaped()?),
                c if c == quote => return Ok(value),
                c => value.push(c),
            }
        }
    }

    fn next(&mut self) -> Result<char, &'static str> {
        let c = self.0.chars().next().ok_or("a quote is not closed")?;
        self.0 = &self.0[c.len_utf8()..];
        Ok(c)
    }

    fn escaped(&mut self) -> Result<char, &'static str> {
        Ok(match self.next()? {
            'a' => '\u{7}',
            'b' => '\u{8}',
            'f' => '\u{c}',
            'n' => '\n',
            'r' => '\r',
            't' => '\t',
            'v' => '\u{b}',
            first @ '0'..='7' => {
                let mut code = first as u8 - b'0';
                for _ in 0..if first <= '3' { 2 } else { 1 } {
                    if self.0.starts_with(|c: char| c.is_digit(8)) {
                        code = code * 8 + (self.next()? as u8 - b'0');
                    }
                }
                code.into()
            }
            other => other,
        })
    }
}
