//! SCRAM-SHA-256 and SCRAM-SHA-512 (RFC 5802, RFC 7677), without channel binding.

use std::ops::RangeInclusive;
use std::sync::Mutex;

use base64::Engine;
use base64::prelude::BASE64_STANDARD as BASE64;
use hmac::{Hmac, KeyInit, Mac};
use sha2::{Digest, Sha256, Sha512};

use super::{BoxError, Exchange, Login, Mechanism};
use crate::runtime::lock;

/// Fewer would make a captured proof cheap to crack, and more would stall the runtime. Kafka
/// allows 4,096 to 16,384.
const ITERATIONS: RangeInclusive<u32> = 4096..=100_000;

#[derive(Clone, Copy)]
pub(crate) enum Hash {
    Sha256,
    Sha512,
}

impl Hash {
    fn digest(self, data: &[u8]) -> Vec<u8> {
        match self {
            Self::Sha256 => Sha256::digest(data).to_vec(),
            Self::Sha512 => Sha512::digest(data).to_vec(),
        }
    }

    fn hmac(self, key: &[u8], data: &[u8]) -> Vec<u8> {
        fn sign<M: Mac + KeyInit>(key: &[u8], data: &[u8]) -> Vec<u8> {
            let mac = M::new_from_slice(key).expect("HMAC takes a key of any length");
            mac.chain_update(data).finalize().into_bytes().to_vec()
        }
        match self {
            Self::Sha256 => sign::<Hmac<Sha256>>(key, data),
            Self::Sha512 => sign::<Hmac<Sha512>>(key, data),
        }
    }

    /// The salted password, which takes milliseconds to compute.
    pub(crate) fn stretch(self, password: &[u8], salt: &[u8], iterations: u32) -> Vec<u8> {
        use pbkdf2::pbkdf2_hmac_array as pbkdf2;
        match self {
            Self::Sha256 => pbkdf2::<Sha256, 32>(password, salt, iterations).to_vec(),
            Self::Sha512 => pbkdf2::<Sha512, 64>(password, salt, iterations).to_vec(),
        }
    }
}

#[derive(PartialEq)]
struct Stretching {
    salt: Vec<u8>,
    iterations: u32,
}

pub(super) struct Scram {
    hash: Hash,
    login: Login,
    is_delegation_token: bool,
    /// Stretching takes milliseconds, and every broker asks for the same.
    stretched: Mutex<Option<(Stretching, Vec<u8>)>>,
}

/// Our last message, and the broker's signature if it knows the password.
struct Proof {
    message: String,
    expected_signature: Vec<u8>,
}

impl Scram {
    pub(super) fn new(hash: Hash, login: Login) -> Self {
        Self { hash, login, is_delegation_token: false, stretched: Mutex::new(None) }
    }

    pub(super) fn of_token(self) -> Self {
        Self { is_delegation_token: true, ..self }
    }

    fn greeting(&self, nonce: &str) -> String {
        let name = self.login.username.replace('=', "=3D").replace(',', "=2C");
        let extension = if self.is_delegation_token { ",tokenauth=true" } else { "" };
        format!("n={name},r={nonce}{extension}")
    }

    fn prove(&self, nonce: &str, challenge: &str) -> Result<Proof, BoxError> {
        let (both_nonces, stretching) = parse_challenge(challenge)?;
        if both_nonces.strip_prefix(nonce).is_none_or(str::is_empty) {
            return Err("the broker's nonce does not extend ours".into());
        }
        let (hash, key) = (self.hash, self.stretched_password(stretching));
        let unproven = format!("c=biws,r={both_nonces}");
        let transcript = format!("{},{challenge},{unproven}", self.greeting(nonce));
        let client_key = hash.hmac(&key, b"Client Key");
        let signature = hash.hmac(&hash.digest(&client_key), transcript.as_bytes());
        let proof: Vec<_> = client_key.iter().zip(signature).map(|(a, b)| a ^ b).collect();
        Ok(Proof {
            message: format!("{unproven},p={}", BASE64.encode(proof)),
            expected_signature: hash.hmac(&hash.hmac(&key, b"Server Key"), transcript.as_bytes()),
        })
    }

    fn stretched_password(&self, stretching: Stretching) -> Vec<u8> {
        let mut stretched = lock(&self.stretched);
        stretched.take_if(|(known, _)| *known != stretching);
        let (_, key) = stretched.get_or_insert_with(|| {
            let password = self.login.password.expose().as_bytes();
            let key = self.hash.stretch(password, &stretching.salt, stretching.iterations);
            (stretching, key)
        });
        key.clone()
    }
}

impl Proof {
    /// The signature is good for this exchange alone, so the time that comparing takes tells nothing.
    fn check(&self, verdict: &str) -> Result<(), BoxError> {
        let first = verdict.split(',').next().unwrap_or_default();
        if let Some(reason) = first.strip_prefix("e=") {
            return Err(format!("the broker answered {reason:?}").into());
        }
        let signature = first.strip_prefix("v=").and_then(|text| BASE64.decode(text).ok());
        if signature.as_ref() != Some(&self.expected_signature) {
            return Err("the broker's signature is wrong, so it does not know the password".into());
        }
        Ok(())
    }
}

fn parse_challenge(challenge: &str) -> Result<(&str, Stretching), BoxError> {
    let mut fields = challenge.split(',');
    let mut field = |name| fields.next()?.strip_prefix(name);
    let nonce = field("r=");
    let salt = field("s=").and_then(|salt| BASE64.decode(salt).ok());
    let iterations = field("i=").and_then(|count| count.parse().ok());
    let (Some(nonce), Some(salt), Some(iterations)) = (nonce, salt, iterations) else {
        return Err("the broker's challenge is malformed".into());
    };
    if !ITERATIONS.contains(&iterations) {
        let message = format!("the broker asks for {iterations} iterations, not {ITERATIONS:?}");
        return Err(message.into());
    }
    Ok((nonce, Stretching { salt, iterations }))
}

impl Mechanism for Scram {
    fn name(&self) -> &str {
        match self.hash {
            Hash::Sha256 => "SCRAM-SHA-256",
            Hash::Sha512 => "SCRAM-SHA-512",
        }
    }

    async fn authenticate(&self, broker: &mut Exchange<'_>) -> Result<(), BoxError> {
        let mut random = [0; 24];
        getrandom::fill(&mut random).map_err(|cause| format!("no random numbers: {cause}"))?;
        let nonce = BASE64.encode(random);
        let challenge = broker.send(format!("n,,{}", self.greeting(&nonce)).as_bytes()).await?;
        let proof = self.prove(&nonce, &String::from_utf8_lossy(&challenge))?;
        let verdict = broker.send(proof.message.as_bytes()).await?;
        proof.check(&String::from_utf8_lossy(&verdict))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    // The exchange of RFC 7677, section 3.
    const NONCE: &str = "rOprNGfwEbeRWgbNEkqO";
    const BOTH_NONCES: &str = "rOprNGfwEbeRWgbNEkqO%hvYDpWUa2RaTCAfuxFIlj)hNlF$k0";
    const SALT: &str = "W22ZaJ0SNY7soEsUEjb6gQ==";
    const PROOF: &str = "dHzbZapWIk4jUhN+Ute9ytag9zjfMHgsqmmiz7AndVQ=";
    const SIGNATURE: &str = "6rriTRBi23WpRR/wtup+mMhUZUn/dB5nLTJRsjl95G4=";

    fn scram(username: &str) -> Scram {
        Scram::new(Hash::Sha256, Login { username: username.into(), password: "pencil".into() })
    }

    #[test]
    fn the_exchange_is_that_of_rfc_7677_and_no_other_signature_passes() {
        let scram = scram("user");
        scram.prove(NONCE, &format!("r={BOTH_NONCES},s=b3RoZXI=,i=4096")).unwrap();
        let proof = scram.prove(NONCE, &format!("r={BOTH_NONCES},s={SALT},i=4096")).unwrap();
        assert_eq!(proof.message, format!("c=biws,r={BOTH_NONCES},p={PROOF}"));
        proof.check(&format!("v={SIGNATURE}")).unwrap();
        for verdict in ["", "v=", &format!("v={PROOF}"), SIGNATURE, "e=other-error"] {
            assert!(proof.check(verdict).is_err(), "{verdict}");
        }
    }

    #[test]
    fn a_challenge_that_weakens_or_stalls_the_exchange_is_refused() {
        for (challenge, cause) in [
            (format!("r={NONCE},s={SALT},i=4096"), "nonce"),
            (format!("r=x{BOTH_NONCES},s={SALT},i=4096"), "nonce"),
            (format!("r={BOTH_NONCES},s={SALT},i=1"), "iterations"),
            (format!("r={BOTH_NONCES},s={SALT},i=4000000000"), "iterations"),
            (format!("r={BOTH_NONCES},s=?,i=4096"), "malformed"),
            (format!("m=new,r={BOTH_NONCES},s={SALT},i=4096"), "malformed"),
            (String::new(), "malformed"),
        ] {
            let error = scram("user").prove(NONCE, &challenge).err().unwrap();
            assert!(error.to_string().contains(cause), "{challenge}: {error}");
        }
    }

    #[test]
    fn separators_in_a_name_are_escaped() {
        assert_eq!(scram("a=b,c").greeting("x"), "n=a=3Db=2Cc,r=x");
    }
}
