//! What the codes of a KDC's errors mean (RFC 4120, section 7.5.9).

use crate::clock::{Clock, Time};
use crate::error::printable;
use crate::messages::Refusal;
use crate::{Cause, Error, Principal, Ticket};

const NEVER_VALID: i64 = 11;
pub(super) const PREAUTHENTICATION_FAILED: i64 = 24;
pub(super) const PREAUTHENTICATION_REQUIRED: i64 = 25;
pub(super) const UNAVAILABLE: i64 = 29;
const NOT_YET_VALID: i64 = 33;
const SKEW: i64 = 37;

/// As [`explain`], for a request that was made with a ticket-granting ticket.
pub(super) fn explain_with_ticket(
    refusal: &Refusal,
    granting: &Ticket,
    server: &Principal,
) -> Error {
    let Ticket { client, clock, .. } = granting;
    let (cause, meaning) = match refusal.code {
        14 => (
            Cause::ServiceCipher,
            format!("has no AES cipher that krb5.conf allows for the service {server}"),
        ),
        // MIT has only the generic code for a ticket whose key it no longer holds.
        45 | 60 => (
            Cause::Ticket,
            format!(
                "refused {client} a ticket to {server}, as when the realm's key has been changed \
                 since the login"
            ),
        ),
        _ => return explain(refusal, client, server, *clock),
    };
    with_code(refusal, cause, &meaning)
}

pub(super) fn explain(
    refusal: &Refusal,
    client: &Principal,
    server: &Principal,
    clock: Clock,
) -> Error {
    let (cause, meaning) = match refusal.code {
        NEVER_VALID | NOT_YET_VALID | SKEW => return skewed(refusal.server_time, clock),
        1 => (Cause::Principal, format!("says that the account of {client} has expired")),
        6 => (Cause::Principal, format!("does not know the principal {client}")),
        18 => (Cause::Principal, format!("has disabled or locked the account of {client}")),
        68 => (Cause::Principal, format!("does not serve the realm of {client} or {server}")),
        23 => (Cause::Keytab, format!("says that the key of {client} has expired")),
        7 => match server.granted_realm() {
            Some(realm) => (
                Cause::Service,
                format!(
                    "of {} has no trust with the realm {}, and [capaths] names no way there",
                    printable(&server.realm),
                    printable(realm)
                ),
            ),
            None => (Cause::Service, format!("does not know the service {server}")),
        },
        8 => (Cause::Service, format!("has more than one account for {client} or {server}")),
        2 | 19 | 27 => (Cause::Service, format!("gives no tickets to {server}")),
        12 | 13 | 28 => {
            (Cause::Principal, format!("has a policy that keeps {client} from {server}"))
        }
        14 => (
            Cause::Principal,
            format!(
                "has no AES key that krb5.conf allows for {client} or for {server}, and weak \
                 ciphers such as RC4 and DES are refused"
            ),
        ),
        32 => (Cause::Ticket, format!("says that the ticket of {client} has expired")),
        20 | 31 | 35 | 41 | 44 => (Cause::Ticket, format!("does not take the ticket of {client}")),
        UNAVAILABLE | 34 => (Cause::Outage, "cannot serve the request for now".to_owned()),
        _ => (Cause::Protocol, format!("refused {client} a ticket to {server}")),
    };
    with_code(refusal, cause, &meaning)
}

fn with_code(refusal: &Refusal, cause: Cause, meaning: &str) -> Error {
    let text = refusal.text.as_ref().map(|it| format!(": {}", printable(it))).unwrap_or_default();
    Error::new(cause, format!("the KDC {meaning} (Kerberos error {}{text})", refusal.code))
}

pub(super) fn skewed(its_time: Time, clock: Clock) -> Error {
    let ahead = clock.now().0 - its_time.0;
    let (seconds, side) = (ahead.abs(), if ahead < 0 { "behind" } else { "ahead of" });
    let message =
        format!("the clock skew is too great: this machine is {seconds} s {side} the KDC");
    Error::new(Cause::Clock, message)
}
