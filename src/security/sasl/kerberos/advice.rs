//! Ties each failure to the setting that would mend it.

use gracchus_kerberos::{Cause, Error as Failure};

use super::Kerberos;
use crate::{Error, ErrorKind};

/// What the application calls each setting: a method, or a key in its file.
#[derive(Debug, Clone)]
pub(crate) struct SettingNames {
    pub keytab: String,
    pub cache: String,
    pub principal: String,
    pub service_name: String,
    pub service_host: String,
    pub config_file: String,
}

impl Default for SettingNames {
    fn default() -> Self {
        Self {
            keytab: "the file given to Kerberos::keytab".into(),
            cache: "Kerberos::ticket_cache_file".into(),
            principal: "the principal given to Kerberos::keytab".into(),
            service_name: "Kerberos::service_name".into(),
            service_host: "Kerberos::service_host".into(),
            config_file: "Kerberos::config_file or KRB5_CONFIG".into(),
        }
    }
}

impl Kerberos {
    pub(super) fn explain(&self, failure: Failure) -> Error {
        let SettingNames { keytab, cache, principal, service_name, service_host, config_file } =
            &self.names;
        let advice = match failure.cause() {
            Cause::Config => format!("mend krb5.conf, or name another with {config_file}"),
            Cause::Outage => format!("check the realm's kdc lines in krb5.conf ({config_file})"),
            Cause::Keytab if self.keytab.is_some() => format!("check {keytab}"),
            Cause::Ticket if self.keytab.is_some() => "look for the reason in the KDC's log".into(),
            Cause::Principal if self.principal.is_some() => format!("check {principal}"),
            Cause::Keytab | Cause::Ticket | Cause::Principal | Cause::Cache => {
                format!("run kinit, or name another cache with {cache}")
            }
            Cause::Service => format!(
                "check {service_name} and [domain_realm] in krb5.conf, and reach brokers by the \
                 host names in their principals or set {service_host}"
            ),
            Cause::ServiceCipher => "give the brokers' account AES keys, in Active Directory with \
                                     msDS-SupportedEncryptionTypes, and give them a new keytab"
                .to_owned(),
            Cause::Clock => "set the clocks of this machine and the KDC right".to_owned(),
            Cause::Protocol => format!("check krb5.conf ({config_file}) and the broker's address"),
        };
        let is_outage = failure.cause() == Cause::Outage;
        let kind = if is_outage { ErrorKind::Unreachable } else { ErrorKind::Authentication };
        Error::new(kind, format!("the Kerberos login failed: {failure}")).with_advice(advice)
    }
}
