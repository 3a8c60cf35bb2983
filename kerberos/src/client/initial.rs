//! The first ticket, which is got with a long-term key (RFC 4120, section 3.1).

use super::refusals::{self, PREAUTHENTICATION_FAILED, PREAUTHENTICATION_REQUIRED};
use super::{Client, Network, accept, misdirected};
use crate::clock::{Clock, Time};
use crate::crypto::{Cipher, Key, Usage, cipher_names, random_number};
use crate::messages::{self, AS_REQ, Answer, Hints, PA_ENC_TIMESTAMP, PA_FX_COOKIE, Request};
use crate::{Cause, Error, Keys, Principal, Result, Ticket};

impl<N: Network> Client<'_, N> {
    /// Gets a ticket-granting ticket.
    pub async fn log_in(&self, keys: &Keys) -> Result<Ticket> {
        let (client, clock) = (&keys.principal, Clock::default());
        let mut ciphers = self.config.ciphers("default_tkt_enctypes")?;
        // The KDC seals its reply with the first cipher for which it has a key.
        ciphers.sort_by_key(|cipher| keys.keys.iter().all(|key| key.cipher != *cipher));
        let request = Request {
            options: 0,
            client: Some(client),
            server: &Principal::ticket_granter(&client.realm, &client.realm),
            until: Time(clock.now().0 + self.config.ticket_lifetime()),
            renew_until: None,
            nonce: random_number()?,
            ciphers: &ciphers,
        };
        let reply = match self.ask_with_keys(&request, keys).await? {
            Answer::Reply(reply) => reply,
            Answer::Refusal(it) if it.code == PREAUTHENTICATION_FAILED => {
                return Err(wrong_key(keys));
            }
            Answer::Refusal(it) => {
                return Err(refusals::explain(&it, client, request.server, clock));
            }
        };
        let key = choose(keys, &[reply.cipher_number], &ciphers)?;
        let opened =
            key.decrypt(Usage::InitialReply, &reply.sealed).ok_or_else(|| wrong_key(keys))?;
        let ticket = accept(&request, reply, &opened, clock)?;
        if !client.matches(&ticket.client) || !request.server.matches(&ticket.server) {
            return Err(misdirected(request.server, &ticket));
        }
        // Without preauthentication, the KDC has not seen this machine's time.
        if (ticket.start.0 - clock.now().0).abs() > self.config.clock_skew() {
            return Err(refusals::skewed(ticket.start, clock));
        }
        Ok(ticket)
    }

    async fn ask_with_keys(&self, request: &Request<'_>, keys: &Keys) -> Result<Answer> {
        let realm = &request.server.realm;
        let hints = match self.ask(realm, &request.message(AS_REQ, &[])).await? {
            Answer::Refusal(it) if it.code == PREAUTHENTICATION_REQUIRED => {
                Hints::read(&it.data)
                    .map_err(|fault| fault.in_message("the KDC's demand for preauthentication"))?
            }
            answer => return Ok(answer),
        };
        if !hints.takes_timestamp {
            let message = format!(
                "the KDC wants more than a key from {}, such as a smart card, a one-time password \
                 or FAST, or has no AES key for it",
                keys.principal
            );
            return Err(Error::new(Cause::Principal, message));
        }
        let mut wanted = hints.cipher_numbers;
        if wanted.is_empty() {
            wanted.extend(request.ciphers.iter().map(|cipher| cipher.number()));
        }
        let key = choose(keys, &wanted, request.ciphers)?;
        let mut data = Vec::from_iter(hints.cookie.map(|cookie| (PA_FX_COOKIE, cookie)));
        data.push((
            PA_ENC_TIMESTAMP,
            messages::encrypted_timestamp(key, Clock::default().stamp())?,
        ));
        self.ask(realm, &request.message(AS_REQ, &data)).await
    }
}

/// The key for the first of the KDC's ciphers that is allowed here.
fn choose<'a>(keys: &'a Keys, wanted: &[i64], allowed: &[Cipher]) -> Result<&'a Key> {
    // Of two keys of one version and cipher, the one that was added later corrects the other.
    let usable = || keys.keys.iter().rev().filter(|key| allowed.contains(&key.cipher));
    let key = wanted.iter().find_map(|it| usable().find(|key| key.cipher.number() == *it));
    key.ok_or_else(|| {
        let message = format!(
            "the KDC wants a key of {} from {}, the keytab has {}, and krb5.conf allows {}",
            cipher_names(wanted.iter().copied()),
            keys.principal,
            cipher_names(keys.keys.iter().map(|key| key.cipher.number())),
            cipher_names(allowed.iter().map(|cipher| cipher.number())),
        );
        Error::new(Cause::Keytab, message)
    })
}

fn wrong_key(Keys { principal, version, .. }: &Keys) -> Error {
    let message = format!(
        "the keytab's key for {principal} (version {version}) is not the one that the KDC has, as \
         when the key has been changed since"
    );
    Error::new(Cause::Keytab, message)
}
