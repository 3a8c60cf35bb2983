//! Key stores and trust stores. Without a password, a changed store passes its checksum.
#![no_main]

use gracchus::{Client, Tls};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let with_key = |tls: Tls| tls.certificate_pem(input).key_password("password");
    for tls in [
        with_key(Tls::new().ca_pem(input)),
        with_key(Tls::new().ca_pem(input)).key_store_password(""),
    ] {
        gracchus_fuzz::connect(Client::builder("broker.test").tls(tls));
    }
});
