//! The delegation tokens. Nobody logs in with them, so their HMACs are no secret.
//!
//! All times are in milliseconds.

use crate::codes;

/// Kafka's defaults for `delegation.token.expiry.time.ms` and `delegation.token.max.lifetime.ms`.
const RENEWAL_PERIOD: i64 = 24 * 60 * 60 * 1000;
const MAX_LIFETIME: i64 = 7 * RENEWAL_PERIOD;
const HMAC_LEN: usize = 64;

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Principal {
    pub kind: String,
    pub name: String,
}

impl Principal {
    pub fn new(kind: &str, name: &str) -> Self {
        Self { kind: kind.to_owned(), name: name.to_owned() }
    }

    /// Who every request comes from, as on a listener of Kafka that has no logins.
    pub fn anonymous() -> Self {
        Self::new("User", "ANONYMOUS")
    }
}

#[derive(Debug, Clone)]
pub(crate) struct Token {
    pub id: String,
    pub hmac: Vec<u8>,
    pub owner: Principal,
    pub renewers: Vec<Principal>,
    pub issued: i64,
    pub expiry: i64,
    pub latest_expiry: i64,
}

impl Token {
    /// Whether the principal owns the token, asked for it or may renew it.
    pub fn concerns(&self, principal: &Principal) -> bool {
        [&self.owner, &Principal::anonymous()].contains(&principal)
            || self.renewers.contains(principal)
    }

    fn expire_after(&mut self, period: i64, now: i64) -> Result<i64, i16> {
        if self.expiry < now {
            return Err(codes::DELEGATION_TOKEN_EXPIRED);
        }
        self.expiry = now.saturating_add(period).min(self.latest_expiry);
        Ok(self.expiry)
    }
}

#[derive(Debug, Default)]
pub(crate) struct Tokens {
    tokens: Vec<Token>,
    issued: u64,
}

impl Tokens {
    pub fn iter(&self) -> impl Iterator<Item = &Token> {
        self.tokens.iter()
    }

    pub fn create(
        &mut self,
        owner: Principal,
        renewers: Vec<Principal>,
        lifetime: i64,
        now: i64,
    ) -> Result<Token, i16> {
        if renewers.iter().any(|renewer| renewer.kind != "User") {
            return Err(codes::INVALID_PRINCIPAL_TYPE);
        }
        self.issued += 1;
        let id = format!("mock-token-{:011}", self.issued);
        let hmac = id.bytes().cycle().take(HMAC_LEN).collect();
        let latest_expiry = now + at_most(MAX_LIFETIME, lifetime);
        let expiry = latest_expiry.min(now + RENEWAL_PERIOD);
        let token = Token { id, hmac, owner, renewers, issued: now, expiry, latest_expiry };
        self.tokens.push(token.clone());
        Ok(token)
    }

    /// Returns the new expiry.
    pub fn renew(&mut self, hmac: &[u8], period: i64, now: i64) -> Result<i64, i16> {
        let index = self.index_of(hmac)?;
        self.tokens[index].expire_after(at_most(RENEWAL_PERIOD, period), now)
    }

    /// Returns the new expiry. A negative period deletes the token.
    pub fn expire(&mut self, hmac: &[u8], period: i64, now: i64) -> Result<i64, i16> {
        let index = self.index_of(hmac)?;
        if period < 0 {
            self.tokens.remove(index);
            return Ok(now);
        }
        self.tokens[index].expire_after(period, now)
    }

    fn index_of(&self, hmac: &[u8]) -> Result<usize, i16> {
        self.iter().position(|token| token.hmac == hmac).ok_or(codes::DELEGATION_TOKEN_NOT_FOUND)
    }
}

/// A request asks for the limit itself with a period that is not positive.
fn at_most(limit: i64, asked: i64) -> i64 {
    if asked > 0 { asked.min(limit) } else { limit }
}
