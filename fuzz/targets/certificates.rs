//! A broker's certificate, as it is read and rewritten before anything has vouched for it.
#![no_main]

#[allow(dead_code, reason = "the client uses the rest")]
#[path = "../../src/security/tls/certificate.rs"]
mod certificate;
#[path = "../../src/security/tls/der.rs"]
mod der;

use certificate::Certificate;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let Some(original) = Certificate::parse(input) else { return };
    let host = original.host_in_common_name();
    let encoded = original.rewritten(host).unwrap();
    let rewritten = Certificate::parse(&encoded).unwrap();
    assert!(!rewritten.is_version_1 && rewritten.issuer() == original.issuer());
    assert_eq!(rewritten.may_serve(), original.may_serve());
    assert_eq!(certificate::readable(&encoded), encoded);
});
