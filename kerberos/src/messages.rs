//! The messages of RFC 4120, section 5, with the numbers that it gives their fields.

use crate::asn1::{self, Fields, application, fields, integer, octets, sequence, string};
use crate::clock::{Stamp, Time};
use crate::crypto::{Cipher, Key, Usage};
use crate::error::Malformed;
use crate::{Principal, Result, Ticket};

const VERSION: i64 = 5;

pub(crate) const AUTHENTICATOR: u32 = 2;
pub(crate) const AS_REQ: u32 = 10;
pub(crate) const AS_REP: u32 = 11;
pub(crate) const TGS_REQ: u32 = 12;
pub(crate) const TGS_REP: u32 = 13;
pub(crate) const AP_REQ: u32 = 14;
pub(crate) const AP_REP: u32 = 15;
pub(crate) const ENC_AS_REP_PART: u32 = 25;
pub(crate) const ENC_TGS_REP_PART: u32 = 26;
pub(crate) const ENC_AP_REP_PART: u32 = 27;
pub(crate) const KRB_ERROR: u32 = 30;

pub(crate) const PA_TGS_REQ: i64 = 1;
pub(crate) const PA_ENC_TIMESTAMP: i64 = 2;
pub(crate) const PA_ETYPE_INFO2: i64 = 19;
pub(crate) const PA_FX_COOKIE: i64 = 133;

const NT_PRINCIPAL: i64 = 1;
const NT_SRV_INST: i64 = 2;
/// MIT's KDC refers a client to another realm only for a name of this type.
const NT_SRV_HST: i64 = 3;

/// `KDC-REQ-BODY`.
pub(crate) struct Request<'a> {
    pub options: u32,
    /// Only a request that shows no ticket names its client.
    pub client: Option<&'a Principal>,
    pub server: &'a Principal,
    pub until: Time,
    pub renew_until: Option<Time>,
    pub nonce: u32,
    pub ciphers: &'a [Cipher],
}

impl Request<'_> {
    pub fn body(&self) -> Vec<u8> {
        let kind = if self.server.granted_realm().is_some() { NT_SRV_INST } else { NT_SRV_HST };
        fields([
            (0, asn1::flags(self.options)),
            (1, self.client.map(|client| name(NT_PRINCIPAL, client)).unwrap_or_default()),
            (2, string(&self.server.realm)),
            (3, name(kind, self.server)),
            (5, asn1::time(self.until)),
            (6, self.renew_until.map(asn1::time).unwrap_or_default()),
            (7, integer(self.nonce)),
            (8, sequence(self.ciphers.iter().map(|cipher| integer(cipher.number())))),
        ])
    }

    /// `AS-REQ` or `TGS-REQ`, with preauthentication data by its type.
    pub fn message(&self, number: u32, data: &[(i64, Vec<u8>)]) -> Vec<u8> {
        let each = data.iter().map(|(kind, it)| fields([(1, integer(*kind)), (2, octets(it))]));
        let data = if data.is_empty() { Vec::new() } else { sequence(each) };
        let all = [(1, integer(VERSION)), (2, integer(number)), (3, data), (4, self.body())];
        application(number, &fields(all))
    }
}

/// `Authenticator`, which proves that whoever shows a ticket has its session key.
pub(crate) struct Authenticator<'a> {
    pub checksum: (i64, &'a [u8]),
    pub stamp: Stamp,
    pub subkey: Option<&'a Key>,
    pub sequence_number: Option<u32>,
}

impl Authenticator<'_> {
    /// `AP-REQ`.
    pub fn with_ticket(&self, ticket: &Ticket, options: u32, usage: Usage) -> Result<Vec<u8>> {
        let subkey = self.subkey.map(|key| typed(key.cipher.number(), key.expose()));
        let own = fields([
            (0, integer(VERSION)),
            (1, string(&ticket.client.realm)),
            (2, name(NT_PRINCIPAL, &ticket.client)),
            (3, typed(self.checksum.0, self.checksum.1)),
            (4, integer(self.stamp.micros)),
            (5, asn1::time(self.stamp.time)),
            (6, subkey.unwrap_or_default()),
            (7, self.sequence_number.map(integer).unwrap_or_default()),
        ]);
        let request = fields([
            (0, integer(VERSION)),
            (1, integer(AP_REQ)),
            (2, asn1::flags(options)),
            (3, ticket.encoded.clone()),
            (4, encrypted(&ticket.session_key, usage, &application(AUTHENTICATOR, &own))?),
        ]);
        Ok(application(AP_REQ, &request))
    }
}

/// `PA-ENC-TIMESTAMP`.
pub(crate) fn encrypted_timestamp(key: &Key, stamp: Stamp) -> Result<Vec<u8>> {
    let plain = fields([(0, asn1::time(stamp.time)), (1, integer(stamp.micros))]);
    encrypted(key, Usage::Timestamp, &plain)
}

pub(crate) fn encrypted(key: &Key, usage: Usage, plain: &[u8]) -> Result<Vec<u8>> {
    Ok(fields([(0, integer(key.cipher.number())), (2, octets(&key.encrypt(usage, plain)?))]))
}

/// `EncryptionKey` or `Checksum`.
pub(crate) fn typed(kind: i64, bytes: &[u8]) -> Vec<u8> {
    fields([(0, integer(kind)), (1, octets(bytes))])
}

pub(crate) fn name(kind: i64, principal: &Principal) -> Vec<u8> {
    fields([(0, integer(kind)), (1, sequence(principal.parts.iter().map(|part| string(part))))])
}

pub(crate) enum Answer {
    Reply(Reply),
    Refusal(Refusal),
}

/// `KDC-REP`. Only what is sealed is authentic.
pub(crate) struct Reply {
    pub client: Principal,
    pub ticket: Vec<u8>,
    pub cipher_number: i64,
    pub sealed: Vec<u8>,
}

/// `KRB-ERROR`, which anyone on the way could have written.
pub(crate) struct Refusal {
    pub code: i64,
    pub server_time: Time,
    pub text: Option<String>,
    pub data: Vec<u8>,
}

impl Answer {
    pub fn read(bytes: &[u8]) -> Result<Self, Malformed> {
        let Ok(reply) = asn1::read_message(bytes, &[AS_REP, TGS_REP]) else {
            return Refusal::read(bytes).map(Self::Refusal);
        };
        let sealed: Fields<'_> = reply.get(6)?;
        Ok(Self::Reply(Reply {
            client: principal(&reply, 3, 4)?,
            ticket: reply.encoded(5)?.to_vec(),
            cipher_number: sealed.get(0)?,
            sealed: sealed.get::<&[u8]>(2)?.to_vec(),
        }))
    }
}

impl Refusal {
    pub fn read(bytes: &[u8]) -> Result<Self, Malformed> {
        let error = asn1::read_message(bytes, &[KRB_ERROR])?;
        Ok(Self {
            code: error.get(6)?,
            server_time: error.get(4)?,
            text: error.optional(11)?,
            data: error.optional::<&[u8]>(12)?.unwrap_or_default().to_vec(),
        })
    }
}

/// `METHOD-DATA`: how the KDC wants a client to preauthenticate.
#[derive(Default)]
pub(crate) struct Hints {
    pub takes_timestamp: bool,
    pub cipher_numbers: Vec<i64>,
    pub cookie: Option<Vec<u8>>,
}

impl Hints {
    pub fn read(bytes: &[u8]) -> Result<Self, Malformed> {
        let mut hints = Self::default();
        for method in asn1::read::<Vec<Fields<'_>>>(bytes)? {
            match (method.get(1)?, method.get::<&[u8]>(2)?) {
                (PA_ENC_TIMESTAMP, _) => hints.takes_timestamp = true,
                (PA_FX_COOKIE, cookie) => hints.cookie = Some(cookie.to_vec()),
                (PA_ETYPE_INFO2, entries) => {
                    let entries = asn1::read::<Vec<Fields<'_>>>(entries)?;
                    hints.cipher_numbers =
                        entries.iter().map(|entry| entry.get(0)).collect::<Result<_, _>>()?;
                }
                _ => {}
            }
        }
        Ok(hints)
    }
}

/// `EncKDCRepPart`: what the KDC tells a client about its new ticket.
pub(crate) struct Grant {
    /// The number of its cipher, if that is refused.
    pub session_key: Result<Key, i64>,
    pub nonce: i64,
    pub start: Time,
    pub end: Time,
    pub renew_until: Option<Time>,
    pub server: Principal,
}

impl Grant {
    pub fn read(bytes: &[u8]) -> Result<Self, Malformed> {
        // MIT's KDC uses the second number for both kinds of reply.
        let part = asn1::read_message(bytes, &[ENC_AS_REP_PART, ENC_TGS_REP_PART])?;
        Ok(Self {
            session_key: key(&part.get(0)?)?,
            nonce: part.get(2)?,
            start: part.optional(6)?.unwrap_or(part.get(5)?),
            end: part.get(7)?,
            renew_until: part.optional(8)?,
            server: principal(&part, 9, 10)?,
        })
    }
}

/// `EncAPRepPart`: the service's proof that it could read the ticket.
pub(crate) struct Proof {
    pub stamp: Stamp,
    pub subkey: Option<Result<Key, i64>>,
    pub sequence_number: Option<u32>,
}

impl Proof {
    pub fn read(bytes: &[u8]) -> Result<Self, Malformed> {
        let part = asn1::read_message(bytes, &[ENC_AP_REP_PART])?;
        Ok(Self {
            stamp: Stamp { time: part.get(0)?, micros: part.get(1)? },
            subkey: part.optional(2)?.as_ref().map(key).transpose()?,
            sequence_number: part.optional::<i64>(3)?.map(|number| number as u32),
        })
    }
}

fn key(key: &Fields<'_>) -> Result<Result<Key, i64>, Malformed> {
    let cipher_number = key.get(0)?;
    Ok(Key::new(cipher_number, key.get(1)?).ok_or(cipher_number))
}

pub(crate) fn principal(
    of: &Fields<'_>,
    realm: usize,
    name: usize,
) -> Result<Principal, Malformed> {
    Ok(Principal { realm: of.get(realm)?, parts: of.get::<Fields<'_>>(name)?.get(1)? })
}
