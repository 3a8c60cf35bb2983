//! The one loader of certificates and keys. It reads PEM whatever has become of its line breaks,
//! since properties files and environment variables lose them.

use std::fmt;
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use base64::Engine;
use base64::prelude::BASE64_STANDARD as BASE64;
use pkcs8::EncryptedPrivateKeyInfoRef;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};

use crate::security::Secret;
use crate::{Error, Result};

/// A system's whole bundle of roots is about 200 KiB.
const MAX_FILE_BYTES: u64 = 16 << 20;
const REENCRYPT: &str = "convert it: openssl pkcs8 -topk8 -v2 aes256 -in KEY -out new.pem";

#[derive(Clone, PartialEq)]
pub(super) enum Source {
    File(PathBuf),
    Memory(Arc<[u8]>),
}

struct Section {
    label: String,
    body: String,
}

impl Source {
    /// `role` says what they are for, in errors.
    pub(super) fn certificates(&self, role: &str) -> Result<Vec<CertificateDer<'static>>> {
        let sections = self.sections(role)?;
        let certificates = sections
            .iter()
            .filter(|section| matches!(&*section.label, "CERTIFICATE" | "X509 CERTIFICATE"));
        let certificates: Vec<_> = certificates
            .map(|section| Ok(self.decode(role, section)?.into()))
            .collect::<Result<_>>()?;
        if certificates.is_empty() {
            return Err(self.fault(role, "holds no PEM CERTIFICATE"));
        }
        Ok(certificates)
    }

    pub(super) fn key(&self, password: Option<&Secret>) -> Result<PrivateKeyDer<'static>> {
        let role = "the client key";
        let mut keys = self.sections(role)?;
        keys.retain(|section| section.label.ends_with("PRIVATE KEY"));
        let [section] = &keys[..] else {
            return Err(self.fault(role, format!("holds {} PEM PRIVATE KEYs", keys.len())));
        };
        if section.body.contains("Proc-Type:") {
            return Err(self
                .fault(role, "is encrypted in OpenSSL's old way")
                .with_advice(REENCRYPT));
        }
        let der = self.decode(role, section)?;
        match (&*section.label, password) {
            ("PRIVATE KEY", _) => Ok(PrivateKeyDer::Pkcs8(der.into())),
            ("RSA PRIVATE KEY", _) => Ok(PrivateKeyDer::Pkcs1(der.into())),
            ("EC PRIVATE KEY", _) => Ok(PrivateKeyDer::Sec1(der.into())),
            ("ENCRYPTED PRIVATE KEY", None) => {
                Err(self.fault(role, "is encrypted").with_advice("give its key_password"))
            }
            ("ENCRYPTED PRIVATE KEY", Some(password)) => {
                let encrypted = EncryptedPrivateKeyInfoRef::try_from(&der[..]).ok();
                // Under scrypt the file would decide how much memory is taken.
                let uses_pbkdf2 = |key: &EncryptedPrivateKeyInfoRef<'_>| {
                    key.encryption_algorithm.pbes2().is_some_and(|pbes2| pbes2.kdf.is_pbkdf2())
                };
                let encrypted = encrypted.filter(uses_pbkdf2).ok_or_else(|| {
                    self.fault(role, "is not encrypted with AES and PBKDF2").with_advice(REENCRYPT)
                })?;
                let key = encrypted.decrypt(password.expose()).ok();
                let key = key.and_then(|key| key.as_bytes().to_vec().try_into().ok());
                key.ok_or_else(|| {
                    let advice = format!("check key_password; if that is right, {REENCRYPT}");
                    self.fault(role, "does not open with the password").with_advice(advice)
                })
            }
            _ => Err(self.fault(role, "is not an RSA, EC or PKCS#8 key")),
        }
    }

    pub(super) fn fault(&self, role: &str, reason: impl fmt::Display) -> Error {
        Error::config(format!("{role} {self:?} {reason}"))
    }

    fn sections(&self, role: &str) -> Result<Vec<Section>> {
        let bytes = match self {
            Self::File(path) => read(path)
                .map_err(|cause| self.fault(role, format_args!("cannot be read: {cause}")))?,
            Self::Memory(bytes) => bytes.to_vec(),
        };
        let sections = split(&as_text(&bytes))
            .ok_or_else(|| self.fault(role, "is cut off: a BEGIN line lacks its END"))?;
        match other_format(&bytes).filter(|_| sections.is_empty()) {
            Some((format, advice)) => {
                Err(self.fault(role, format_args!("is {format}, not PEM")).with_advice(advice))
            }
            None => Ok(sections),
        }
    }

    fn decode(&self, role: &str, section: &Section) -> Result<Vec<u8>> {
        let digits: String = section.body.split_whitespace().collect();
        BASE64.decode(digits).map_err(|_| self.fault(role, "is damaged: its base64 is invalid"))
    }
}

impl fmt::Debug for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            // A key that was given where its path belongs.
            Self::File(path) if looks_like_pem(path) => f.write_str("(PEM text given as a path)"),
            Self::File(path) => write!(f, "\"{}\"", path.display()),
            Self::Memory(_) => f.write_str("(given as text)"),
        }
    }
}

fn looks_like_pem(path: &Path) -> bool {
    path.to_string_lossy().contains("-----") || path.as_os_str().len() > 1024
}

/// A file, or all the files of a directory.
fn read(path: &Path) -> io::Result<Vec<u8>> {
    let mut files = vec![path.to_owned()];
    if path.is_dir() {
        files = fs::read_dir(path)?.map(|entry| Ok(entry?.path())).collect::<io::Result<_>>()?;
        files.retain(|file| file.is_file());
        files.sort();
    }
    let mut bytes = Vec::new();
    for file in files {
        File::open(file)?.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes)?;
        if bytes.len() as u64 > MAX_FILE_BYTES {
            return Err(io::Error::other(format!("it is over {} MiB", MAX_FILE_BYTES >> 20)));
        }
    }
    Ok(bytes)
}

/// PEM is ASCII, so leaving out zero bytes is all that UTF-16 needs.
fn as_text(bytes: &[u8]) -> String {
    let bytes: Vec<_> = bytes.iter().copied().filter(|byte| *byte != 0).collect();
    String::from_utf8_lossy(&bytes).replace("\\r", " ").replace("\\n", " ")
}

fn split(text: &str) -> Option<Vec<Section>> {
    let section = |text: &str| {
        let (label, rest) = text.split_once("-----")?;
        let (body, _) = rest.split_once("-----END")?;
        let label = label.split_whitespace().collect::<Vec<_>>().join(" ");
        Some(Section { label, body: body.to_owned() })
    };
    text.split("-----BEGIN").skip(1).map(section).collect()
}

/// Names what else people keep certificates in, and how to make PEM of it.
fn other_format(bytes: &[u8]) -> Option<(&'static str, &'static str)> {
    match bytes {
        [0xfe, 0xed, 0xfe, 0xed, ..] | [0xce, 0xce, 0xce, 0xce, ..] => Some((
            "a Java key store",
            "convert it: keytool -importkeystore -srckeystore STORE -destkeystore store.p12 \
             -deststoretype PKCS12, then openssl pkcs12 -in store.p12 -out store.pem",
        )),
        [0x30, 0x82, _, _, 0x02, 0x01, 0x03, ..] | [0x30, 0x80, 0x02, 0x01, 0x03, ..] => {
            Some(("a PKCS#12 store", "convert it: openssl pkcs12 -in STORE -out store.pem"))
        }
        [0x30, 0x81 | 0x82, ..] => Some((
            "DER",
            "convert it: openssl x509 (for a key, pkey) -inform der -in FILE -out new.pem",
        )),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const BUNDLE: &str = "Subject: one\n-----BEGIN CERTIFICATE-----\nAQID\nBA==\n-----END CERTIFICATE-----\n\
        -----BEGIN PRIVATE KEY-----\nCQk=\n-----END PRIVATE KEY-----\n\
        -----BEGIN CERTIFICATE-----\nBQY=\n-----END CERTIFICATE-----\n";

    fn source(bytes: impl AsRef<[u8]>) -> Source {
        Source::Memory(bytes.as_ref().into())
    }

    #[test]
    fn pem_reads_the_same_however_it_was_saved() {
        let utf16 = format!("\u{feff}{BUNDLE}").encode_utf16().flat_map(u16::to_le_bytes).collect();
        let texts = ["\n", "\r\n", "\r", " ", "", "\\n", "\\r\\n", " \n\t  "]
            .map(|line_break| format!("\u{feff}{}", BUNDLE.replace('\n', line_break)).into_bytes());
        for saved in texts.into_iter().chain([utf16]).map(source) {
            let certificates = saved.certificates("it").unwrap();
            assert_eq!(certificates, [vec![1, 2, 3, 4].into(), vec![5, 6].into()]);
            assert_eq!(saved.key(None).unwrap().secret_der(), [9, 9]);
        }
    }

    #[test]
    fn what_is_not_pem_is_named() {
        for (bytes, cause) in [
            (&b""[..], "no PEM CERTIFICATE"),
            (&BUNDLE.as_bytes()[..BUNDLE.len() - 30], "cut off"),
            (b"-----BEGIN CERTIFICATE-----?-----END CERTIFICATE-----", "base64"),
            (b"\xfe\xed\xfe\xed\0\0", "keytool"),
            (b"\x30\x82\x09\x00\x02\x01\x03", "PKCS#12"),
            (b"\x30\x82\x03\x00\x30\x82", "DER"),
        ] {
            let error = source(bytes).certificates("it").unwrap_err();
            assert!(error.to_string().contains(cause), "{error}");
        }
    }

    #[test]
    fn a_key_given_as_its_own_path_is_not_shown() {
        let error = Source::File(BUNDLE.into()).key(None).unwrap_err().to_string();
        assert!(error.contains("given as a path") && !error.contains("CQk="), "{error}");
    }
}
