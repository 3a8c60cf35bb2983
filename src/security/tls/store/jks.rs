//! Java's JKS and JCEKS: a list of entries, and a SHA-1 checksum that depends on the password.

use bytes::Buf;
use rustls::pki_types::CertificateDer;
use sha1::{Digest, Sha1};

use super::{DAMAGED, Fault, KeyEntry, Store, StoredKey};

const PRIVATE_KEY: u32 = 1;
const TRUSTED_CERTIFICATE: u32 = 2;
const SECRET_KEY: u32 = 3;
/// Java hashes this between the password and the entries.
const WHITENER: &str = "Mighty Aphrodite";

/// Without a password the checksum is passed over, as in Java.
pub(super) fn read(bytes: &[u8], password: Option<&str>) -> Result<Store, Fault> {
    let (body, checksum) = bytes.split_last_chunk::<20>().ok_or(DAMAGED)?;
    let store = read_entries(body)?;
    if let Some(password) = password {
        let password = Vec::from_iter(password.encode_utf16().flat_map(u16::to_be_bytes));
        let hash = Sha1::new_with_prefix(password).chain_update(WHITENER).chain_update(body);
        if hash.finalize()[..] != checksum[..] {
            return Err(Fault::Password);
        }
    }
    Ok(store)
}

fn read_entries(body: &[u8]) -> Result<Store, Fault> {
    let (mut reader, mut store) = (Reader(body), Store::default());
    let (_magic, version, count) = (reader.number()?, reader.number()?, reader.number()?);
    if version != 2 {
        return Err(Fault::Other("is a Java key store of another version than 2"));
    }
    for _ in 0..count {
        let (kind, _alias, _date) = (reader.number()?, reader.text()?, reader.take(8)?);
        match kind {
            PRIVATE_KEY => {
                let key = StoredKey::Encrypted(reader.bytes()?.to_vec());
                let chain = (0..reader.number()?).map(|_| reader.certificate());
                store.keys.push(KeyEntry { key, chain: chain.collect::<Result<_, _>>()? });
            }
            TRUSTED_CERTIFICATE => store.trusted.push(reader.certificate()?),
            // Its length is known only to Java's serialization.
            SECRET_KEY => {
                return Err(Fault::Other(
                    "is a JCEKS store with a secret key, which cannot be read",
                ));
            }
            _ => return Err(DAMAGED),
        }
    }
    if reader.0.is_empty() { Ok(store) } else { Err(DAMAGED) }
}

struct Reader<'a>(&'a [u8]);

impl<'a> Reader<'a> {
    fn number(&mut self) -> Result<u32, Fault> {
        self.0.try_get_u32().map_err(|_| DAMAGED)
    }

    fn take(&mut self, len: usize) -> Result<&'a [u8], Fault> {
        self.0.split_off(..len).ok_or(DAMAGED)
    }

    fn text(&mut self) -> Result<&'a [u8], Fault> {
        let len = self.0.try_get_u16().map_err(|_| DAMAGED)?;
        self.take(len.into())
    }

    fn bytes(&mut self) -> Result<&'a [u8], Fault> {
        let len = self.number()?;
        self.take(len as usize)
    }

    fn certificate(&mut self) -> Result<CertificateDer<'static>, Fault> {
        let _type = self.text()?;
        Ok(self.bytes()?.to_vec().into())
    }
}
