//! Certificates and keys.
#![no_main]

use gracchus::{Client, Tls};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let tls = Tls::new().ca_pem(input).certificate_pem(input).key_password("password");
    gracchus_fuzz::connect(Client::builder("broker.test").tls(tls));
});
