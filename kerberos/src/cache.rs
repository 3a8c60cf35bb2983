//! Credential caches: the files in which `kinit` leaves its tickets. They are only ever read.

use std::path::{Path, PathBuf};

use crate::binary::Cursor;
use crate::clock::{Clock, Time};
use crate::crypto::{Key, cipher_name};
use crate::error::{Malformed, printable};
use crate::{Cause, Config, Error, Principal, Result, Ticket, files};

const DEFAULT_NAME: &str = "FILE:/tmp/krb5cc_%{uid}";
const CLOCK_OFFSET_TAG: u16 = 1;
const RENEWABLE: u32 = 1 << 23;
/// The flag of a postdated ticket that has not been validated.
const INVALID: u32 = 1 << 24;

#[derive(Debug)]
pub struct Cache {
    owner: Principal,
    /// Those that grant tickets in the owner's realm, or the number of a cipher that is refused.
    granting: Vec<Result<Ticket, i64>>,
}

impl Cache {
    /// The name that `kinit` uses when `KRB5CCNAME` is not set.
    pub fn default_name(config: &Config) -> Result<PathBuf> {
        let mut name = config.default_cache().unwrap_or(DEFAULT_NAME).to_owned();
        #[cfg(unix)]
        for (token, id) in [
            ("%{uid}", rustix::process::getuid()),
            ("%{USERID}", rustix::process::getuid()),
            ("%{euid}", rustix::process::geteuid()),
        ] {
            name = name.replace(token, &id.as_raw().to_string());
        }
        name = name.replace("%{TEMP}", &std::env::temp_dir().to_string_lossy());
        if name.contains("%{") {
            let name = printable(&name);
            return Err(fault(format!("the default ticket cache {name} cannot be expanded here")));
        }
        Ok(name.into())
    }

    /// The ticket-granting ticket in the cache of this name. See [`ticket`](Self::ticket).
    pub fn load(name: &Path, owner: Option<&Principal>, held: Option<&Ticket>) -> Result<Ticket> {
        let load =
            || Self::parse(&files::read(&file_of(name)?, Cause::Cache)?)?.ticket(owner, held);
        load().map_err(|error| {
            error.about(format_args!("the ticket cache {}", files::shown_name(name)))
        })
    }

    pub fn parse(bytes: &[u8]) -> Result<Self> {
        let [5, version @ (3 | 4), rest @ ..] = bytes else {
            return Err(fault("does not start as a ticket cache does, with the bytes 05 04"));
        };
        Self::read(Cursor(rest), *version).map_err(|Malformed| fault("is damaged or cut off"))
    }

    /// The ticket-granting ticket that lasts longest. `held` is one that was renewed in memory, and
    /// counts for as long as the cache belongs to the same principal.
    pub fn ticket(&self, owner: Option<&Principal>, held: Option<&Ticket>) -> Result<Ticket> {
        let found = &self.owner;
        if let Some(wanted) = owner.filter(|wanted| !wanted.matches(found)) {
            let message = format!("belongs to {found}, and not to {wanted}");
            return Err(Error::new(Cause::Principal, message));
        }
        let held = held.filter(|ticket| found.matches(&ticket.client));
        let best = held.into_iter().chain(self.granting.iter().flatten()).max_by_key(|it| it.end);
        Err(fault(match (best, self.granting.first()) {
            (Some(ticket), _) if !ticket.time_left().is_zero() => return Ok(ticket.clone()),
            (Some(ticket), _) => {
                let ago = ticket.clock.now().0 - ticket.end.0;
                format!("has a ticket of {found} that expired {ago} s ago")
            }
            (None, Some(Err(cipher))) => {
                format!("has a ticket of {found} whose key is {}", cipher_name(*cipher))
            }
            (None, _) => format!("has no valid ticket-granting ticket of {found}"),
        }))
    }

    fn read(mut file: Cursor<'_>, version: u8) -> Result<Self, Malformed> {
        let clock =
            if version == 4 { clock(Cursor(file.short_bytes()?))? } else { Clock::default() };
        let mut cache = Self { owner: principal(&mut file)?, granting: Vec::new() };
        while !file.0.is_empty() {
            match cache.read_entry(&mut file, version, clock) {
                // Another program may be adding a ticket at this moment.
                Err(Malformed) if !cache.granting.is_empty() => break,
                outcome => outcome?,
            }
        }
        Ok(cache)
    }

    fn read_entry(
        &mut self,
        file: &mut Cursor<'_>,
        version: u8,
        clock: Clock,
    ) -> Result<(), Malformed> {
        let (client, server) = (principal(file)?, principal(file)?);
        let cipher = file.u16()?.into();
        let _cipher_again = file.take(if version == 3 { 2 } else { 0 })?;
        let key = Key::new(cipher, file.long_bytes()?);
        let mut time = || file.u32().map(|seconds| Time(seconds.into()));
        let (logged_in, start, end, renew_until) = (time()?, time()?, time()?, time()?);
        let _is_user_to_user = file.take(1)?;
        let flags = file.u32()?;
        for _addresses_and_authorizations in 0..2 {
            for _ in 0..file.u32()? {
                let _type_and_value = (file.u16()?, file.long_bytes()?);
            }
        }
        let (encoded, _second_ticket) = (file.long_bytes()?, file.long_bytes()?);

        let granter = Principal::ticket_granter(&client.realm, &client.realm);
        if self.owner.matches(&client) && granter.matches(&server) && flags & INVALID == 0 {
            self.granting.push(key.ok_or(cipher).map(|session_key| Ticket {
                client,
                server,
                session_key,
                start: start.max(logged_in),
                end,
                renew_until: (flags & RENEWABLE != 0).then_some(renew_until),
                clock,
                encoded: encoded.to_vec(),
            }));
        }
        Ok(())
    }
}

fn fault(message: impl Into<String>) -> Error {
    Error::new(Cause::Cache, message)
}

fn file_of(name: &Path) -> Result<PathBuf> {
    let (kind, path) = files::split_type(name);
    match (kind.as_str(), path.to_str().and_then(|path| path.strip_prefix(':'))) {
        ("FILE", _) => Ok(path),
        ("DIR", Some(file)) => Ok(file.into()),
        // In a directory of caches, the file `primary` names the one in use.
        ("DIR", None) => {
            let primary = files::read(&path.join("primary"), Cause::Cache)?;
            Ok(path.join(String::from_utf8_lossy(&primary).trim()))
        }
        _ => Err(fault(format!(
            "is of the type {kind}, and only files are read, such as `kinit -c FILE:path` writes"
        ))),
    }
}

fn clock(mut header: Cursor<'_>) -> Result<Clock, Malformed> {
    while !header.0.is_empty() {
        let (tag, value) = (header.u16()?, header.short_bytes()?);
        if tag == CLOCK_OFFSET_TAG {
            let mut value = Cursor(value);
            let mut number = || value.array().map(i32::from_be_bytes);
            let (seconds, micros) = (number()?, number()?);
            return Ok(Clock { offset: (f64::from(seconds) + f64::from(micros) / 1e6) as i32 });
        }
    }
    Ok(Clock::default())
}

fn principal(file: &mut Cursor<'_>) -> Result<Principal, Malformed> {
    let (_name_type, count) = (file.u32()?, file.u32()?);
    file.principal(count, Cursor::long_bytes)
}
