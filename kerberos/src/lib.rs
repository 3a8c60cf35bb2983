//! The Kerberos client behind `gracchus`. It is no stable API of its own.
//!
//! A login has three steps:
//!
//! 1. It gets a ticket-granting ticket, either from the key distribution centre (KDC) with the keys
//!    of a [`Keytab`], or from the [`Cache`] that `kinit` has written.
//! 2. [`Client`] trades that for a ticket to the service, through other realms if need be.
//! 3. [`Initiator`] shows this ticket to the service, and checks that the service could read it.
//!
//! The crate opens no connection: [`Network`] carries its messages. The functions named `load` read
//! files, and block while they do.

mod asn1;
mod binary;
mod cache;
mod client;
mod clock;
mod config;
mod crypto;
mod error;
mod files;
mod gssapi;
mod keytab;
mod messages;
mod principal;
#[cfg(test)]
mod tests;
mod ticket;

pub use cache::Cache;
pub use client::{Client, Network, check_answer};
pub use config::{Address, Config};
pub use error::{Cause, Error, Result};
pub use files::shown_name;
pub use gssapi::{Established, Initiator};
pub use keytab::{Keys, Keytab};
pub use principal::Principal;
pub use ticket::Ticket;

/// Gives the bytes to every reader of messages, for fuzzing. Some of these readers otherwise see
/// only what has been decrypted.
#[doc(hidden)]
pub fn read_as_every_message(bytes: &[u8]) {
    let _ = messages::Answer::read(bytes);
    let _ = messages::Grant::read(bytes);
    let _ = messages::Hints::read(bytes);
    let _ = messages::Proof::read(bytes);
    let _ = gssapi::read_reply(bytes);
    let _ = gssapi::Wrapped::read(bytes);
}
