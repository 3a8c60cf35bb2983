//! What a KDC or a broker sends during a Kerberos login, before and after it is decrypted.
#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| gracchus_kerberos::read_as_every_message(input));
