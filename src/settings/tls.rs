//! The `ssl.` keys. They are read in every build, so that one without TLS can refuse them.

use std::ops::RangeInclusive;

use super::Settings;
use super::security::Layer;
use super::values::{Choice, Reason, Spelt, choice, non_empty};
use crate::Result;
use crate::security::Secret;

#[derive(Clone, Default, PartialEq)]
pub(super) struct TlsValues {
    pub authorities: Option<Pem>,
    pub truststore_type: Option<String>,
    pub certificate: Option<Pem>,
    pub keystore_type: Option<String>,
    pub key: Option<Pem>,
    pub key_password: Option<Secret>,
    pub host_names: Option<HostNames>,
    pub enabled_versions: Option<RangeInclusive<Version>>,
    pub max_version: Option<Version>,
    pub server_name: Option<String>,
}

#[derive(Clone, PartialEq)]
pub(super) enum Pem {
    File(String),
    Text(Secret),
}

impl Spelt for Pem {}

pub(super) fn pem_file(value: &str) -> Result<Pem, Reason> {
    non_empty(value).map(Pem::File)
}

pub(super) fn pem_text(value: &str) -> Result<Pem, Reason> {
    // Variables and command lines often spell a line break out.
    non_empty(&value.replace("\\n", "\n").replace("\\r", "")).map(|text| Pem::Text(text.into()))
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum HostNames {
    Verified,
    Any,
}

impl Choice for HostNames {
    const WORDS: &[(&str, Self)] =
        &[("https", Self::Verified), ("", Self::Any), ("none", Self::Any)];
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Version {
    V1_2,
    V1_3,
}

impl Choice for Version {
    const WORDS: &[(&str, Self)] = &[
        ("TLSv1.2", Self::V1_2),
        ("TLSv1.3", Self::V1_3),
        ("TLS", Self::V1_3),
        ("SSL", Self::V1_3),
    ];
}

/// Older versions are left out, which weakens nothing.
pub(super) fn enabled_versions(list: &str) -> Result<RangeInclusive<Version>, Reason> {
    let is_old = |name: &&str| {
        let old = ["", "TLSv1", "TLSv1.1", "SSLv2Hello", "SSLv3"];
        old.iter().any(|old| old.eq_ignore_ascii_case(name.trim()))
    };
    let versions: Result<Vec<Version>, _> =
        list.split(',').filter(|name| !is_old(name)).map(choice).collect();
    (versions.ok())
        .and_then(|versions| Some(*versions.iter().min()?..=*versions.iter().max()?))
        .ok_or_else(|| "expected a list with TLSv1.2, TLSv1.3 or both".into())
}

impl Spelt for RangeInclusive<Version> {
    fn spelt(&self) -> Option<String> {
        let (min, max) = (self.start().spelt()?, self.end().spelt()?);
        Some(if min == max { min } else { format!("{min},{max}") })
    }
}

#[cfg(not(feature = "tls"))]
impl Settings {
    pub(crate) fn refuse_tls(&self) -> Result<()> {
        if !self.uses(Layer::Tls) {
            return Ok(());
        }
        let protocol = self.label(super::security::PROTOCOL);
        let message = format!("{protocol} asks for TLS, which this build lacks");
        Err(crate::Error::new(crate::ErrorKind::Unsupported, message)
            .with_advice("enable the feature \"tls\""))
    }
}

#[cfg(feature = "tls")]
mod build {
    use super::*;
    use crate::settings::security::unsupported;
    use crate::{Error, Tls, TlsVersion};

    /// librdkafka's word for the system's roots.
    const SYSTEM_ROOTS: &str = "probe";
    /// A file is known by its content, so these all mean the same.
    const STORE_TYPES: [&str; 4] = ["PEM", "PKCS12", "JKS", "JCEKS"];

    impl Settings {
        pub(crate) fn tls(&self) -> Result<Option<Tls>> {
            if !self.uses(Layer::Tls) {
                return Ok(None);
            }
            let given = &self.values.tls;
            self.check_references(Some(Layer::Tls))?;
            self.check_refusals(Layer::Tls)?;
            self.check_stores()?;
            let mut tls = Tls::new().verify_host_name(given.host_names != Some(HostNames::Any));
            tls = match &given.authorities {
                Some(Pem::File(path)) if path != SYSTEM_ROOTS => tls.ca_file(path),
                Some(Pem::Text(pem)) => tls.ca_pem(pem.expose()),
                _ => tls,
            };
            tls = match &given.certificate {
                Some(Pem::File(path)) => tls.certificate_file(path),
                Some(Pem::Text(pem)) => tls.certificate_pem(pem.expose()),
                None if given.key.is_some() => {
                    let key = self.label("ssl.keystore.key");
                    return Err(Error::config(format!("{key} has no certificate")).with_advice(
                        "set ssl.keystore.certificate.chain or ssl.certificate.location",
                    ));
                }
                None => tls,
            };
            tls = match &given.key {
                Some(Pem::File(path)) => tls.key_file(path),
                Some(Pem::Text(pem)) => tls.key_pem(pem.expose()),
                None => tls,
            };
            if let Some(password) = &given.key_password {
                tls = tls.key_password(password.expose());
            }
            #[cfg(feature = "key-stores")]
            {
                let password = |name| self.given(name).into_iter();
                tls = password("ssl.truststore.password").fold(tls, Tls::trust_store_password);
                tls = password("ssl.keystore.password").fold(tls, Tls::key_store_password);
            }
            apply!(given, tls: server_name);
            Ok(Some(tls.versions(self.tls_versions()?)))
        }

        fn check_stores(&self) -> Result<()> {
            let given = &self.values.tls;
            for (store, file, kind) in [
                ("ssl.truststore", &given.authorities, &given.truststore_type),
                ("ssl.keystore", &given.certificate, &given.keystore_type),
            ] {
                let location = format!("{store}.location");
                let is_used =
                    matches!(file, Some(Pem::File(_))) && self.label(&location).name == location;
                let is_known =
                    |kind: &String| STORE_TYPES.iter().any(|it| it.eq_ignore_ascii_case(kind));
                if kind.as_ref().is_none_or(is_known) {
                    continue;
                }
                let label = self.label(&format!("{store}.type"));
                if is_used {
                    let what = "a type other than PEM, PKCS12, JKS and JCEKS";
                    let advice = format!("export the store in {location} as one of those");
                    return Err(unsupported(&label, what, &advice));
                }
                tracing::warn!("{label} has no effect here: only stores in files are read");
            }
            Ok(())
        }

        fn tls_versions(&self) -> Result<RangeInclusive<TlsVersion>> {
            let given = &self.values.tls;
            let enabled = given.enabled_versions.clone().unwrap_or(Version::V1_2..=Version::V1_3);
            let (min, max) = enabled.into_inner();
            let max = max.min(given.max_version.unwrap_or(max));
            if max < min {
                return Err(self.conflict(
                    "ssl.protocol",
                    "rules out all of",
                    "ssl.enabled.protocols",
                ));
            }
            let public = |version| match version {
                Version::V1_2 => TlsVersion::V1_2,
                Version::V1_3 => TlsVersion::V1_3,
            };
            Ok(public(min)..=public(max))
        }
    }
}
