//! Certificates and keys in PEM, or one alone in DER. It reads PEM whatever has become of its line
//! breaks, since properties files and environment variables lose them.

use base64::Engine;
use base64::prelude::BASE64_STANDARD as BASE64;
use pkcs8::der::Tag;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};

use super::der;
use super::encrypted::{self, Locked};
use super::source::Contents;
use super::store::StoreFormat;
use crate::security::Secret;
use crate::{Result, text};

const BEGIN: &str = "-----BEGIN";
const PASSWORD: &str = "key_password (ssl.key.password)";
const REENCRYPT: &str = "convert it: openssl pkcs8 -topk8 -v2 aes256 -in KEY -out new.pem";

struct Section {
    label: String,
    body: String,
}

impl Contents {
    pub(super) fn certificates(&self) -> Result<Vec<CertificateDer<'static>>> {
        if let Some(der) = self.lone_der() {
            return Ok(vec![der.to_vec().into()]);
        }
        let mut sections = self.sections()?;
        sections.retain(|section| matches!(&*section.label, "CERTIFICATE" | "X509 CERTIFICATE"));
        if sections.is_empty() {
            return Err(self.fault("holds no PEM CERTIFICATE"));
        }
        sections.iter().map(|section| Ok(self.decode(&section.body)?.into())).collect()
    }

    pub(super) fn key(&self, password: Option<&Secret>) -> Result<PrivateKeyDer<'static>> {
        if let Some(der) = self.lone_der() {
            return match encrypted::is_pkcs8(der) {
                true => self.unlock(password, |password| encrypted::open_pkcs8(der, password)),
                false => as_key(der.to_vec()).ok_or_else(|| self.fault("holds no private key")),
            };
        }
        let mut keys = self.sections()?;
        keys.retain(|section| section.label.ends_with("PRIVATE KEY"));
        let [Section { label, body }] = &keys[..] else {
            return Err(self.fault(format!("holds {} PEM PRIVATE KEYs", keys.len())));
        };
        let der = || self.decode(body);
        match (&**label, body.split_once("DEK-Info:")) {
            ("RSA PRIVATE KEY" | "EC PRIVATE KEY", Some((_, rest))) => {
                self.unlock(password, |password| open_traditional(rest, password))
            }
            ("PRIVATE KEY", _) => Ok(PrivateKeyDer::Pkcs8(der()?.into())),
            ("RSA PRIVATE KEY", _) => Ok(PrivateKeyDer::Pkcs1(der()?.into())),
            ("EC PRIVATE KEY", _) => Ok(PrivateKeyDer::Sec1(der()?.into())),
            ("ENCRYPTED PRIVATE KEY", _) => {
                let der = der()?;
                self.unlock(password, |password| encrypted::open_pkcs8(&der, password))
            }
            _ => Err(self.fault("is not an RSA, EC or PKCS#8 key")),
        }
    }

    pub(super) fn unlock(
        &self,
        password: Option<&Secret>,
        open: impl FnOnce(&str) -> Result<Vec<u8>, Locked>,
    ) -> Result<PrivateKeyDer<'static>> {
        let Some(password) = password else {
            return Err(self.fault("is encrypted").with_advice(format!("set {PASSWORD}")));
        };
        // One wrong password in 256 leaves valid padding, but hardly any leaves a key.
        let key = open(password.expose()).and_then(|der| as_key(der).ok_or(Locked::WrongPassword));
        key.map_err(|cause| match cause {
            Locked::WrongPassword => self.fault(cause).with_advice(format!("check {PASSWORD}")),
            Locked::Damaged => self.fault(cause),
            _ => self.fault(cause).with_advice(REENCRYPT),
        })
    }

    fn lone_der(&self) -> Option<&[u8]> {
        let [file] = &self.files[..] else { return None };
        let is_der = der::items(file, Tag::Sequence).is_some_and(|items| items.len() > 1);
        (is_der && StoreFormat::of(file).is_none()).then_some(file)
    }

    fn sections(&self) -> Result<Vec<Section>> {
        let mut sections = Vec::new();
        for part in self.files.iter().flat_map(|file| before_and_from_ascii_pem(file)) {
            let text = text::decode(part).replace('\0', "").replace("\\r", " ").replace("\\n", " ");
            for begun in text.split(BEGIN).skip(1) {
                let cut_off = || self.fault("is cut off: a BEGIN line lacks its END");
                let (label, rest) = begun.split_once("-----").ok_or_else(cut_off)?;
                let (body, _) = rest.split_once("-----END").ok_or_else(cut_off)?;
                let label = Vec::from_iter(label.split_whitespace()).join(" ");
                sections.push(Section { label, body: body.to_owned() });
            }
        }
        Ok(sections)
    }

    fn decode(&self, digits: &str) -> Result<Vec<u8>> {
        from_base64(digits).ok_or_else(|| self.fault("is damaged: its base64 is invalid"))
    }
}

/// A bundle that was joined from several files may start in UTF-16 and go on in ASCII.
fn before_and_from_ascii_pem(file: &[u8]) -> [&[u8]; 2] {
    let start = file.windows(BEGIN.len()).position(|bytes| bytes == BEGIN.as_bytes());
    file.split_at(start.unwrap_or_default()).into()
}

fn from_base64(digits: &str) -> Option<Vec<u8>> {
    BASE64.decode(String::from_iter(digits.split_whitespace())).ok()
}

fn as_key(bytes: Vec<u8>) -> Option<PrivateKeyDer<'static>> {
    der::items(&bytes, Tag::Sequence)?;
    bytes.try_into().ok()
}

/// `text` follows `DEK-Info:`, and has the cipher, the IV and then the key. The cipher tells where
/// the IV ends, since no line break may be left to do so.
fn open_traditional(text: &str, password: &str) -> Result<Vec<u8>, Locked> {
    let (name, rest) = text.split_once(',').ok_or(Locked::Damaged)?;
    let cipher = encrypted::Cipher::named(name.trim())?;
    let (hex, digits) = rest.trim().split_at_checked(2 * cipher.iv_len).ok_or(Locked::Damaged)?;
    let iv = u128::from_str_radix(hex, 16).map_err(|_| Locked::Damaged)?.to_be_bytes();
    let data = from_base64(digits).ok_or(Locked::Damaged)?;
    encrypted::open_traditional(cipher, &iv[iv.len() - cipher.iv_len..], &data, password)
}

#[cfg(test)]
mod tests {
    use super::super::source::Source;
    use super::*;

    const BUNDLE: &str = "Subject: one\n-----BEGIN CERTIFICATE-----\nAQID\nBA==\n-----END CERTIFICATE-----\n\
        -----BEGIN PRIVATE KEY-----\nCQk=\n-----END PRIVATE KEY-----\n\
        -----BEGIN CERTIFICATE-----\nBQY=\n-----END CERTIFICATE-----\n";

    fn source(bytes: impl AsRef<[u8]>) -> Contents {
        Source::Memory(bytes.as_ref().into()).read("it").unwrap()
    }

    #[test]
    fn pem_reads_the_same_however_it_was_saved() {
        let utf_16 =
            [format!("\u{feff}{BUNDLE}"), BUNDLE.to_owned()].into_iter().flat_map(|text| {
                [u16::to_le_bytes, u16::to_be_bytes]
                    .map(|unit| text.encode_utf16().flat_map(unit).collect())
            });
        let (first, rest) = BUNDLE.split_at(BUNDLE.find("-----BEGIN PRIVATE").unwrap());
        let joined = ["", "\n"].map(|padding| {
            let first = first.encode_utf16().flat_map(u16::to_le_bytes);
            first.chain(rest.bytes()).chain(padding.bytes()).collect()
        });
        let latin_1 = [b"Subject: M\xfcller\n", BUNDLE.as_bytes(), b"\0"].concat();
        let utf_32 =
            format!("\u{feff}{BUNDLE}").chars().flat_map(|c| (c as u32).to_le_bytes()).collect();
        let texts = ["\n", "\r\n", "\r", " ", "", "\\n", "\\r\\n", " \n\t  "]
            .map(|line_break| format!("\u{feff}{}", BUNDLE.replace('\n', line_break)).into_bytes());
        for saved in
            texts.into_iter().chain(utf_16).chain(joined).chain([latin_1, utf_32]).map(source)
        {
            let certificates = saved.certificates().unwrap();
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
            (b"\x30\x82\x03\x00\x30\x82", "no PEM CERTIFICATE"),
        ] {
            let error = source(bytes).certificates().unwrap_err();
            assert!(error.to_string().contains(cause), "{error}");
        }
    }

    #[test]
    fn a_key_given_as_its_own_path_is_not_shown() {
        let error = Source::File(BUNDLE.into()).read("it").err().unwrap().to_string();
        assert!(error.contains("given as a path") && !error.contains("CQk="), "{error}");
    }
}
