//! Tickets that are got with a ticket-granting ticket (RFC 4120, section 3.3, and RFC 6806).

use super::{Client, Network, accept, misdirected, refusals};
use crate::crypto::{Usage, random_number};
use crate::messages::{Answer, Authenticator, PA_TGS_REQ, Request, TGS_REQ};
use crate::{Cause, Error, Principal, Result, Ticket};

const RENEWABLE: u32 = 1 << 23;
/// Lets the KDC refer the client to another realm.
const CANONICALIZE: u32 = 1 << 16;
const RENEW: u32 = 1 << 1;
/// MIT's limit too.
const MOST_REALMS: usize = 10;

impl<N: Network> Client<'_, N> {
    /// Gets a ticket to `service/host`. The host's name is not looked up in DNS.
    pub async fn ticket_to(&self, service: &str, host: &str, granting: &Ticket) -> Result<Ticket> {
        let host = host.trim_end_matches('.').to_ascii_lowercase();
        let mut failure = None;
        for realm in self.config.realms_of(&host, granting.realm_of_use()) {
            let server = Principal { parts: vec![service.to_owned(), host.clone()], realm };
            match self.ticket_in_realm(server, granting).await {
                Err(error) if error.cause() == Cause::Service => failure.get_or_insert(error),
                outcome => return outcome,
            };
        }
        Err(failure.expect("a host has at least one realm"))
    }

    /// Gets a ticket-granting ticket that lasts longer than this one, which must still be good.
    pub async fn renew(&self, granting: &Ticket) -> Result<Ticket> {
        self.request(&granting.server, RENEW | RENEWABLE, granting).await
    }

    async fn ticket_in_realm(&self, mut server: Principal, granting: &Ticket) -> Result<Ticket> {
        let mut ticket = granting.clone();
        let between = self.config.realms_between(granting.realm_of_use(), &server.realm);
        for realm in between.into_iter().take(MOST_REALMS).chain([server.realm.as_str()]) {
            ticket = self.cross_to(realm, ticket).await?;
        }
        for _ in 0..MOST_REALMS {
            server.realm = ticket.realm_of_use().to_owned();
            ticket = self.request(&server, CANONICALIZE, &ticket).await?;
            if server.matches(&ticket.server) {
                return Ok(ticket);
            }
        }
        Err(endless(&server))
    }

    /// A KDC that has no trust with the realm may give a ticket for one that is nearer to it.
    async fn cross_to(&self, realm: &str, mut granting: Ticket) -> Result<Ticket> {
        for _ in 0..MOST_REALMS {
            if granting.realm_of_use().eq_ignore_ascii_case(realm) {
                return Ok(granting);
            }
            let granter = Principal::ticket_granter(realm, granting.realm_of_use());
            granting = self.request(&granter, 0, &granting).await?;
        }
        Err(endless(&Principal::ticket_granter(realm, "")))
    }

    /// Gives a ticket to the server, or one that grants tickets in another realm.
    async fn request(&self, server: &Principal, options: u32, granting: &Ticket) -> Result<Ticket> {
        let is_wanted = |ticket: &Ticket| {
            let is_referral = options & RENEW == 0
                && ticket.server.granted_realm().is_some_and(|realm| realm != server.realm);
            granting.client.matches(&ticket.client)
                && (server.matches(&ticket.server) || is_referral)
        };
        let mut ticket = self.exchange(server, options, granting).await?;
        // Some KDCs take the option as leave to rename the server, or refer to their own realm.
        if options == CANONICALIZE && !is_wanted(&ticket) {
            ticket = self.exchange(server, 0, granting).await?;
        }
        if is_wanted(&ticket) { Ok(ticket) } else { Err(misdirected(server, &ticket)) }
    }

    async fn exchange(
        &self,
        server: &Principal,
        options: u32,
        granting: &Ticket,
    ) -> Result<Ticket> {
        let Ticket { session_key, clock, .. } = granting;
        let renew_until = granting.renew_until.filter(|_| options & RENEW != 0);
        let request = Request {
            options,
            client: None,
            server,
            until: renew_until.unwrap_or(granting.end),
            renew_until,
            nonce: random_number()?,
            ciphers: &self.config.ciphers("default_tgs_enctypes")?,
        };
        let checksum = session_key.checksum(Usage::RequestChecksum, &[&request.body()]);
        let authenticator = Authenticator {
            checksum: (session_key.cipher.checksum_type(), &checksum),
            stamp: clock.stamp(),
            subkey: None,
            sequence_number: None,
        };
        let data = [(PA_TGS_REQ, authenticator.with_ticket(granting, 0, Usage::KdcAuthenticator)?)];
        let reply = match self.ask(&server.realm, &request.message(TGS_REQ, &data)).await? {
            Answer::Reply(reply) => reply,
            Answer::Refusal(it) => {
                return Err(refusals::explain_with_ticket(&it, granting, server));
            }
        };
        let opened = session_key.decrypt(Usage::TicketReply, &reply.sealed);
        let forged = || Error::new(Cause::Protocol, "the KDC's reply is not authentic");
        accept(&request, reply, &opened.ok_or_else(forged)?, *clock)
    }
}

fn endless(server: &Principal) -> Error {
    let message = format!("the way to {server} leads through more than {MOST_REALMS} realms");
    Error::new(Cause::Service, message)
}
