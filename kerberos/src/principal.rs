//! The names of clients and services.

use std::fmt;

use crate::error::printable;
use crate::{Cause, Error, Result};

const TICKET_GRANTER: &str = "krbtgt";
const LONGEST_NAME: usize = 1024;

/// A name such as `kafka/broker.example@EXAMPLE`. The realm is empty if it was left out.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Principal {
    pub(crate) parts: Vec<String>,
    pub(crate) realm: String,
}

impl Principal {
    /// A backslash takes the meaning from the `/`, `@` or backslash after it.
    pub fn parse(text: &str) -> Result<Self> {
        let malformed = || {
            let message = "the principal is not of the form name@REALM or name/host@REALM";
            Error::new(Cause::Principal, message)
        };
        if text.len() > LONGEST_NAME || text.trim().contains(char::is_control) {
            return Err(malformed());
        }
        let (mut parts, mut part, mut has_realm) = (Vec::new(), String::new(), false);
        let mut characters = text.trim().chars();
        while let Some(character) = characters.next() {
            match character {
                '\\' => part.push(characters.next().ok_or_else(malformed)?),
                '@' if has_realm => return Err(malformed()),
                '/' | '@' if !has_realm => {
                    parts.push(std::mem::take(&mut part));
                    has_realm = character == '@';
                }
                _ => part.push(character),
            }
        }
        parts.push(part);
        if parts.iter().any(String::is_empty) {
            return Err(malformed());
        }
        let realm = parts.pop_if(|_| has_realm).unwrap_or_default();
        Ok(Self { parts, realm })
    }

    /// The service of the realm `issuer` that gives tickets for use in `realm`.
    pub(crate) fn ticket_granter(realm: &str, issuer: &str) -> Self {
        Self { parts: vec![TICKET_GRANTER.into(), realm.into()], realm: issuer.into() }
    }

    /// For a ticket-granting service, the realm in which its tickets are used.
    pub(crate) fn granted_realm(&self) -> Option<&str> {
        match &self.parts[..] {
            [service, realm] if service == TICKET_GRANTER => Some(realm),
            _ => None,
        }
    }

    /// Whether `other` is the one meant. Active Directory and Java disregard the case of letters.
    pub(crate) fn matches(&self, other: &Self) -> bool {
        (self.realm.is_empty() || self.realm.eq_ignore_ascii_case(&other.realm))
            && self.parts.len() == other.parts.len()
            && self.parts.iter().zip(&other.parts).all(|(a, b)| a.eq_ignore_ascii_case(b))
    }
}

impl fmt::Display for Principal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let at = if self.realm.is_empty() { "" } else { "@" };
        f.write_str(&printable(&format!("{}{at}{}", self.parts.join("/"), self.realm)))
    }
}
