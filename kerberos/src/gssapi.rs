//! The client's side of SASL's GSSAPI mechanism (RFC 4752), with the tokens of RFC 4121.
//!
//! | The client sends | The service answers |
//! |---|---|
//! | Its ticket, from [`Initiator::start`] | Its proof, for [`Initiator::verify`] |
//! | Nothing | The security layers that it offers, for [`Established::choose_no_layer`] |
//! | Its choice | Nothing |

use crate::asn1::{self, Fields};
use crate::binary::Cursor;
use crate::clock::Stamp;
use crate::crypto::{Key, Usage, cipher_name, random_number};
use crate::error::Malformed;
use crate::messages::{AP_REP, Authenticator, Proof, Refusal};
use crate::{Cause, Error, Principal, Result, Ticket};

/// The object identifier 1.2.840.113554.1.2.2, encoded.
pub(crate) const KERBEROS: [u8; 11] = [6, 9, 0x2a, 0x86, 0x48, 0x86, 0xf7, 0x12, 1, 2, 2];
const REQUEST_TOKEN: [u8; 2] = [1, 0];
pub(crate) const REPLY_TOKEN: [u8; 2] = [2, 0];
const ERROR_TOKEN: [u8; 2] = [3, 0];
const WRAP_TOKEN: [u8; 2] = [5, 4];

const MUTUAL_REQUIRED: u32 = 1 << 29;
const GSSAPI_CHECKSUM: i64 = 0x8003;
/// Mutual authentication, sequence numbers and integrity. Credentials are never delegated.
const CONTEXT_FLAGS: u32 = 2 | 8 | 32;

pub(crate) const SENT_BY_ACCEPTOR: u8 = 1;
pub(crate) const ACCEPTOR_SUBKEY: u8 = 4;
const NO_SECURITY_LAYER: u8 = 1;

/// A client that has shown its ticket.
#[derive(Debug)]
pub struct Initiator {
    server: Principal,
    session_key: Key,
    subkey: Key,
    stamp: Stamp,
    sequence_number: u32,
}

/// A client to which the service has proved itself.
#[derive(Debug)]
pub struct Established {
    key: Key,
    /// Says whose key it is.
    key_flag: u8,
    own_number: u32,
    service_number: Option<u32>,
}

impl Initiator {
    /// Also gives the first message, which is good for one connection.
    pub fn start(ticket: &Ticket) -> Result<(Self, Vec<u8>)> {
        let initiator = Self {
            server: ticket.server.clone(),
            session_key: ticket.session_key.clone(),
            subkey: Key::random(ticket.session_key.cipher)?,
            stamp: ticket.clock.stamp(),
            sequence_number: random_number()?,
        };
        let no_bindings = [0; 16];
        let checksum =
            [&16u32.to_le_bytes()[..], &no_bindings, &CONTEXT_FLAGS.to_le_bytes()].concat();
        let authenticator = Authenticator {
            checksum: (GSSAPI_CHECKSUM, &checksum),
            stamp: initiator.stamp,
            subkey: Some(&initiator.subkey),
            sequence_number: Some(initiator.sequence_number),
        };
        let request =
            authenticator.with_ticket(ticket, MUTUAL_REQUIRED, Usage::ServiceAuthenticator)?;
        Ok((initiator, asn1::application(0, &[&KERBEROS[..], &REQUEST_TOKEN, &request].concat())))
    }

    /// Only the holder of the service's key can have learnt the session key and the time stamp.
    pub fn verify(self, answer: &[u8]) -> Result<Established> {
        let server = &self.server;
        let unproven = |reason: &str| {
            Error::new(
                Cause::Protocol,
                format!("the broker did not prove to be {server}: {reason}"),
            )
        };
        let malformed = |Malformed| unproven("its answer is malformed");
        let sealed =
            read_reply(answer).map_err(malformed)?.map_err(|Refusal { code, .. }| {
                Error::new(
                    Cause::Service,
                    format!("{server} refused the ticket (Kerberos error {code})"),
                )
            })?;
        let opened = self.session_key.decrypt(Usage::ServiceReply, sealed);
        let opened = opened.ok_or_else(|| unproven("its answer is not authentic"))?;
        let proof = Proof::read(&opened).map_err(malformed)?;
        if proof.stamp != self.stamp {
            return Err(unproven("its answer is to another login"));
        }
        let (key, key_flag) = match proof.subkey {
            Some(Ok(key)) => (key, ACCEPTOR_SUBKEY),
            Some(Err(cipher)) => {
                return Err(unproven(&format!("its key is {}", cipher_name(cipher))));
            }
            None => (self.subkey, 0),
        };
        let (own_number, service_number) = (self.sequence_number, proof.sequence_number);
        Ok(Established { key, key_flag, own_number, service_number })
    }
}

impl Established {
    /// Gives the last message. Kafka has no security layers, and leaves encryption to TLS.
    pub fn choose_no_layer(self, offer: &[u8]) -> Result<Vec<u8>> {
        let fault =
            |it: &str| Error::new(Cause::Protocol, format!("the broker's GSSAPI offer {it}"));
        let offer = Wrapped::read(offer).map_err(|Malformed| fault("is malformed"))?;
        let signed = [&offer.message[..], &header(offer.flags, 0, offer.number)];
        if offer.flags & 7 != SENT_BY_ACCEPTOR | self.key_flag
            || self.service_number.is_some_and(|number| offer.number != u64::from(number))
            || !self.key.verifies(Usage::AcceptorWrap, &signed, &offer.checksum)
        {
            return Err(fault("is not authentic"));
        }
        let [layers, _, _, _] = offer.message[..] else { return Err(fault("is malformed")) };
        if layers & NO_SECURITY_LAYER == 0 {
            return Err(fault("demands a security layer, which is not supported"));
        }
        let choice = [NO_SECURITY_LAYER, 0, 0, 0];
        Ok(wrap(&self.key, Usage::InitiatorWrap, self.key_flag, self.own_number, &choice))
    }
}

/// The sealed part of the service's reply, or its refusal.
pub(crate) fn read_reply(token: &[u8]) -> Result<Result<&[u8], Refusal>, Malformed> {
    let (0, contents) = asn1::read_application(token)? else { return Err(Malformed) };
    let mut contents = Cursor(contents.strip_prefix(&KERBEROS).ok_or(Malformed)?);
    match contents.array()? {
        REPLY_TOKEN => {
            asn1::read_message(contents.0, &[AP_REP])?.get::<Fields<'_>>(2)?.get(2).map(Ok)
        }
        ERROR_TOKEN => Refusal::read(contents.0).map(Err),
        _ => Err(Malformed),
    }
}

/// A message that is signed, and not encrypted.
pub(crate) struct Wrapped {
    flags: u8,
    number: u64,
    message: Vec<u8>,
    checksum: Vec<u8>,
}

impl Wrapped {
    pub fn read(token: &[u8]) -> Result<Self, Malformed> {
        let mut token = Cursor(token);
        let (WRAP_TOKEN, [flags, 0xff]) = (token.array()?, token.array()?) else {
            return Err(Malformed);
        };
        let (checksum_length, rotation) = (token.u16()?, token.u16()?);
        let number = u64::from_be_bytes(token.array()?);
        let mut message = token.0.to_vec();
        // Windows moves the checksum to the front.
        message.rotate_left(usize::from(rotation).checked_rem(token.0.len()).ok_or(Malformed)?);
        let length = message.len().checked_sub(checksum_length.into()).ok_or(Malformed)?;
        let checksum = message.split_off(length);
        Ok(Self { flags, number, message, checksum })
    }
}

pub(crate) fn wrap(key: &Key, usage: Usage, flags: u8, number: u32, message: &[u8]) -> Vec<u8> {
    let checksum = key.checksum(usage, &[message, &header(flags, 0, number.into())]);
    [&header(flags, checksum.len() as u8, number.into()), message, &checksum].concat()
}

/// The checksum covers a header in which its own length is zero.
fn header(flags: u8, checksum_length: u8, number: u64) -> Vec<u8> {
    [&WRAP_TOKEN[..], &[flags, 0xff, 0, checksum_length, 0, 0], &number.to_be_bytes()].concat()
}
