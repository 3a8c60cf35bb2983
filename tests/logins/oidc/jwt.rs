//! Issues tokens that the node accepts, and takes assertions apart.

use std::time::SystemTime;

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD as BASE64;
use rustls::SignatureScheme;
use rustls::pki_types::PrivateKeyDer;
use rustls::pki_types::pem::PemObject;
use serde_json::{Value, json};
use test_support::programs::from_tests_run;

pub fn now() -> i64 {
    SystemTime::UNIX_EPOCH.elapsed().unwrap().as_secs() as i64
}

/// A token that is good for an hour, unless `changes` to its claims say otherwise.
pub fn token(changes: Value) -> String {
    let mut claims = json!({
        "iss": "https://issuer.test", "aud": "kafka", "sub": "billing", "iat": now(), "exp": now() + 3600,
    });
    claims.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    let parts = [json!({"alg": "RS256", "kid": "issuer"}), claims];
    let content = parts.map(|part| BASE64.encode(part.to_string())).join(".");
    let key = PrivateKeyDer::from_pem_file(from_tests_run("GRACCHUS_OIDC_ISSUER_KEY")).unwrap();
    let key = rustls_graviola::default_provider().key_provider.load_private_key(key).unwrap();
    let signer = key.choose_scheme(&[SignatureScheme::RSA_PKCS1_SHA256]).unwrap();
    format!("{content}.{}", BASE64.encode(signer.sign(content.as_bytes()).unwrap()))
}

pub fn good_token() -> String {
    token(json!({}))
}

/// The header, the claims and the signature.
pub fn parts(jwt: &str) -> (Value, Value, Vec<u8>) {
    let parts = Vec::from_iter(jwt.split('.').map(|part| BASE64.decode(part).unwrap()));
    let [header, claims, signature] = parts.try_into().unwrap();
    (serde_json::from_slice(&header).unwrap(), serde_json::from_slice(&claims).unwrap(), signature)
}
