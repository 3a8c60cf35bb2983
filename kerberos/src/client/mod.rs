//! Getting tickets from KDCs.

mod initial;
mod refusals;
mod service;

use crate::clock::Clock;
use crate::crypto::cipher_name;
use crate::messages::{Answer, Grant, Reply, Request};
use crate::{Address, Cause, Config, Error, Principal, Result, Ticket};

/// The way to the KDCs.
pub trait Network: Sync {
    /// Sends the request to one of these KDCs, and gives an answer that passes [`check_answer`].
    fn ask(&self, kdcs: &[Address], request: &[u8])
    -> impl Future<Output = Result<Vec<u8>>> + Send;
}

/// Fails if another of the realm's KDCs should be asked. The message goes on from this one's name.
pub fn check_answer(answer: &[u8]) -> Result<()> {
    match Answer::read(answer) {
        Ok(Answer::Refusal(refusal)) if refusal.code == refusals::UNAVAILABLE => {
            Err(Error::new(Cause::Outage, "says that it is unavailable"))
        }
        Ok(_) => Ok(()),
        Err(_) => Err(Error::new(Cause::Outage, "does not answer as a KDC does")),
    }
}

#[derive(Debug)]
pub struct Client<'a, N> {
    config: &'a Config,
    network: &'a N,
}

impl<'a, N: Network> Client<'a, N> {
    pub fn new(config: &'a Config, network: &'a N) -> Self {
        Self { config, network }
    }

    async fn ask(&self, realm: &str, request: &[u8]) -> Result<Answer> {
        let answer = self.network.ask(&self.config.kdcs(realm)?, request).await?;
        Answer::read(&answer).map_err(|fault| fault.in_message("the KDC's answer"))
    }
}

/// Makes a ticket of a reply whose sealed part has been opened. The caller checks whom it is for.
fn accept(request: &Request<'_>, reply: Reply, opened: &[u8], clock: Clock) -> Result<Ticket> {
    let grant = Grant::read(opened).map_err(|fault| fault.in_message("the KDC's reply"))?;
    if grant.nonce != i64::from(request.nonce) {
        return Err(Error::new(Cause::Protocol, "the KDC's reply is to another request"));
    }
    let unasked = |number| {
        let message = format!("the KDC chose a key of {}, unasked", cipher_name(number));
        Error::new(Cause::Protocol, message)
    };
    let session_key = grant.session_key.map_err(unasked)?;
    if !request.ciphers.contains(&session_key.cipher) {
        return Err(unasked(session_key.cipher.number()));
    }
    let Grant { server, start, end, renew_until, .. } = grant;
    let (client, encoded) = (reply.client, reply.ticket);
    Ok(Ticket { client, server, session_key, start, end, renew_until, clock, encoded })
}

fn misdirected(wanted: &Principal, ticket: &Ticket) -> Error {
    let Ticket { client, server, .. } = ticket;
    let message =
        format!("asked for a ticket to {wanted}, the KDC gave one of {client} to {server}");
    Error::new(Cause::Protocol, message)
}
