//! The `sasl.kerberos.` keys, and the options of Java's `Krb5LoginModule`.

use std::path::PathBuf;

use crate::sasl::Kerberos;
use crate::settings::sasl::{JAAS, LOGIN_KEYS, MECHANISM};
use crate::settings::security::unsupported;
use crate::settings::values::{choice, millis};
use crate::{Error, Result, Sasl, Settings};

const SERVICE_NAME: &str = "sasl.kerberos.service.name";
/// Neither Java nor librdkafka has it, but kafka-python and some vendors' builds do.
const SERVICE_HOST: &str = "sasl.kerberos.domain.name";
const PRINCIPAL: &str = "sasl.kerberos.principal";
const KEYTAB: &str = "sasl.kerberos.keytab";
const KINIT: &str = "sasl.kerberos.kinit.cmd";
const KINIT_INTERVAL: &str = "sasl.kerberos.min.time.before.relogin";
const LIBRDKAFKAS_PRINCIPAL: &str = "kafkaclient";

const KNOWN_KEYS: [&str; 9] = [
    SERVICE_NAME,
    SERVICE_HOST,
    PRINCIPAL,
    KEYTAB,
    KINIT,
    KINIT_INTERVAL,
    "sasl.kerberos.ticket.renew.window.factor",
    "sasl.kerberos.ticket.renew.jitter",
    "sasl.kerberos.principal.to.local.rules",
];
/// Java reads these in no other spelling, and passes over options that it does not know.
const IDENTITY_OPTIONS: [&str; 6] =
    ["useKeyTab", "keyTab", "principal", "useTicketCache", "ticketCache", "serviceName"];
const NO_PASSWORDS: &str = "name a keytab, or run kinit and use its ticket cache";

impl Settings {
    pub(super) fn kerberos(&self) -> Result<Sasl> {
        self.check_kerberos_keys()?;
        let mut login = Kerberos::ticket_cache();
        let (keytab, principal, service_name);
        (keytab, login.names.keytab) = self.key_or_option(KEYTAB, "keyTab")?;
        (principal, login.names.principal) = self.key_or_option(PRINCIPAL, "principal")?;
        (service_name, login.names.service_name) =
            self.key_or_option(SERVICE_NAME, "serviceName")?;
        login.names.service_host = self.label(SERVICE_HOST).to_string();
        login.names.cache = format!("KRB5CCNAME, or a keytab with {KEYTAB}");
        login.names.config_file = "KRB5_CONFIG".to_owned();
        (login.keytab, login.principal) = (keytab.map(PathBuf::from), principal.map(str::to_owned));
        if self.values.sasl.jaas.is_some() {
            self.apply_krb5_module(&mut login)?;
        } else if keytab.is_some() {
            login.uses_cache = false;
            login.principal.get_or_insert_with(|| LIBRDKAFKAS_PRINCIPAL.to_owned());
        }
        self.check_kinit(&login)?;
        if let Some(name) = service_name {
            login = login.service_name(name);
        }
        if let Some(host) = self.given(SERVICE_HOST) {
            login = login.service_host(host.trim());
        }
        Ok(Sasl::kerberos(login))
    }

    fn apply_krb5_module(&self, login: &mut Kerberos) -> Result<()> {
        let fault = |reason: &str| Error::config(format!("{}: {reason}", self.label(JAAS)));
        let mut names = self.values.sasl.jaas.iter().flat_map(|jaas| jaas.options.keys());
        let meant = |name: &String| {
            IDENTITY_OPTIONS.into_iter().find(|it| it != name && it.eq_ignore_ascii_case(name))
        };
        if let Some(option) = names.find_map(meant) {
            return Err(fault(&format!(
                "the Kerberos option {option} is in the wrong letter case"
            )));
        }
        if self.jaas_option("password").is_some() {
            return Err(unsupported(&self.label(JAAS), "a password for Kerberos", NO_PASSWORDS));
        }
        if self.krb5_flag("isInitiator")? == Some(false) {
            return Err(fault("isInitiator=false is for a Kerberos server, and gets no ticket"));
        }
        login.uses_cache = self.krb5_flag("useTicketCache")? == Some(true);
        login.cache = self.krb5_option("ticketCache").map(PathBuf::from);
        login.names.cache = format!("ticketCache in {}", self.label(JAAS));
        if login.cache.is_some() && !login.uses_cache {
            return Err(fault("the Kerberos option ticketCache needs useTicketCache=true"));
        }
        let uses_keytab = self.krb5_flag("useKeyTab")?.unwrap_or(self.given(KEYTAB).is_some());
        if !uses_keytab && self.given(KEYTAB).is_some() {
            return Err(self.conflict(KEYTAB, "is ruled out by useKeyTab=false in", JAAS));
        }
        if login.keytab.take_if(|_| !uses_keytab).is_some() {
            tracing::warn!("{} has no effect without useKeyTab=true", login.names.keytab);
        }
        match (uses_keytab, login.uses_cache) {
            (true, _) if login.keytab.is_none() || login.principal.is_none() => {
                Err(fault("the Kerberos option useKeyTab=true needs keyTab and principal"))
            }
            (false, false) => Err(fault("Kerberos needs useKeyTab=true or useTicketCache=true")
                .with_advice("no password is ever asked for")),
            _ => Ok(()),
        }
    }

    fn check_kerberos_keys(&self) -> Result<()> {
        let given = &self.values.sasl;
        if given.password.as_ref().is_some_and(|password| !password.expose().is_empty()) {
            let relation = "cannot be used with Kerberos, which is the";
            let advice = format!("choose PLAIN or SCRAM, or {NO_PASSWORDS}");
            return Err(self.conflict(LOGIN_KEYS[1], relation, MECHANISM).with_advice(advice));
        }
        if given.username.as_ref().is_some_and(|name| !name.expose().is_empty()) {
            tracing::warn!(
                "{} has no effect on Kerberos; see {PRINCIPAL}",
                self.label(LOGIN_KEYS[0])
            );
        }
        // A slip in one of these would log in as whoever last ran kinit.
        let mut keys = self.deferred.keys().filter(|key| key.starts_with("sasl.kerberos."));
        match keys.find(|key| !KNOWN_KEYS.contains(&key.as_str()) && self.given(key).is_some()) {
            Some(key) => {
                let advice = format!("a login has {KEYTAB}, {PRINCIPAL} and {SERVICE_NAME}");
                Err(unsupported(&self.label(key), "this Kerberos key", &advice))
            }
            None => Ok(()),
        }
    }

    /// No command is ever run, so one that holds the only mention of the credentials is refused.
    fn check_kinit(&self, login: &Kerberos) -> Result<()> {
        let is_off = matches!(self.parsed(KINIT_INTERVAL, millis), Ok(Some(it)) if it.is_zero());
        let Some(command) = self.given(KINIT).filter(|_| !is_off) else { return Ok(()) };
        let gives_credentials = |word: &str| {
            word.starts_with('<')
                || word == "|"
                || (word.starts_with('-') && word.contains(['k', 't']))
        };
        let has_own_credentials = !command.contains(&format!("%{{{KEYTAB}}}"))
            && command.split_whitespace().any(gives_credentials);
        if has_own_credentials && login.keytab.is_none() {
            let advice = format!(
                "set {KEYTAB} and {PRINCIPAL}, or run it yourself and set {KINIT_INTERVAL}=0"
            );
            return Err(unsupported(&self.label(KINIT), "running a command for Kerberos", &advice));
        }
        if has_own_credentials {
            tracing::warn!("{} is never run; {} is used", self.label(KINIT), login.names.keytab);
        }
        Ok(())
    }

    /// The value that a key or its JAAS option gives, and the name of the one that gave it.
    fn key_or_option(&self, key: &str, option: &str) -> Result<(Option<&str>, String)> {
        match (self.given(key).map(str::trim), self.krb5_option(option)) {
            (Some(direct), Some(in_jaas)) if direct != in_jaas => {
                let relation = format!("differs from {option} in");
                Err(self.conflict(key, &relation, JAAS).with_advice("keep one of them"))
            }
            (None, Some(in_jaas)) => {
                Ok((Some(in_jaas), format!("{option} in {}", self.label(JAAS))))
            }
            (direct, _) => Ok((direct, self.label(key).to_string())),
        }
    }

    fn krb5_option(&self, name: &str) -> Option<&str> {
        self.jaas_option(name).map(str::trim).filter(|value| !value.is_empty())
    }

    fn krb5_flag(&self, name: &str) -> Result<Option<bool>> {
        let fault = |reason| Error::config(format!("{name} in {}: {reason}", self.label(JAAS)));
        self.krb5_option(name).map(choice).transpose().map_err(fault)
    }
}
