//! Client keys in every form that OpenSSL writes.

use gracchus::ErrorKind::Config;

use super::cluster::{Secure, assert_refused};
use super::credentials::{KEY_PASSWORD, NON_ASCII_PASSWORD, WRONG_PASSWORD};
use super::workshop::Workshop;

on_secure_cluster!(
    a_key_opens_with_its_password_alone_however_it_is_encrypted,
    the_key_that_a_new_request_comes_with_opens,
    a_key_and_certificates_in_der_are_read,
    a_key_that_would_take_too_long_to_open_is_refused,
);

const LEGACY: &str = "-provider legacy -provider default";

/// The arguments of `openssl` that encrypt a key.
fn forms() -> Vec<String> {
    let mut ciphers = vec!["aes128", "aes192", "aes256", "des3", "des"];
    let mut old_schemes = vec!["MD5-DES", "SHA1-DES", "SHA1-3DES", "SHA1-2DES"];
    let mut traditional_only = vec!["des-ede-cbc"];
    if cfg!(feature = "key-stores") {
        ciphers.extend([
            "aria128",
            "aria192",
            "aria256",
            "camellia128",
            "camellia192",
            "camellia256",
        ]);
        old_schemes.extend(["MD5-RC2-64", "SHA1-RC2-64", "SHA1-RC2-40", "SHA1-RC2-128"]);
        traditional_only.push("rc2");
    }
    let mut forms = Vec::from(["-scrypt", "-outform der"].map(|it| format!("pkcs8 -topk8 {it}")));
    forms.extend(ciphers.iter().map(|it| format!("pkcs8 -topk8 -v2 {it}")));
    forms.extend(
        [1, 224, 384, 512].map(|it| format!("pkcs8 -topk8 -v2 aes256 -v2prf hmacWithSHA{it}")),
    );
    forms.extend(old_schemes.iter().map(|it| format!("pkcs8 -topk8 -v1 PBE-{it}")));
    forms.extend(
        ciphers.iter().chain(&traditional_only).map(|it| format!("pkey -traditional -{it}")),
    );
    forms
}

async fn a_key_opens_with_its_password_alone_however_it_is_encrypted(kafka: &Secure) {
    let workshop = Workshop::new(kafka);
    for (index, form) in forms().iter().enumerate() {
        let name = ["client-rsa", "client-p256"][index % 2];
        tracing::info!(form, name);
        workshop.run(&format!(
            "openssl {form} {LEGACY} -in {name}.key -passout env:NON_ASCII -out key"
        ));
        let tls = kafka.tls_as(name).key_file(workshop.file("key"));
        let builder = |tls| kafka.builder("mtls").tls(tls);
        builder(tls.clone().key_password(NON_ASCII_PASSWORD)).connect().await.unwrap();
        assert_refused(builder(tls.clone()), Config, &["is encrypted", "ssl.key.password"]).await;
        let error = builder(tls.clone().key_password(WRONG_PASSWORD)).connect().await.unwrap_err();
        assert!(error.to_string().contains("does not open"), "{error}");
        if let Ok(pem) = String::from_utf8(workshop.read("key")) {
            let on_one_line = tls.key_pem(pem.replace('\n', "")).key_password(NON_ASCII_PASSWORD);
            builder(on_one_line).connect().await.unwrap();
        }
    }
}

async fn the_key_that_a_new_request_comes_with_opens(kafka: &Secure) {
    let workshop = Workshop::new(kafka);
    workshop.run(
        "printf '[req]\\ndistinguished_name=req\\n' >empty.cnf
         openssl req -config empty.cnf -newkey rsa:2048 -passout env:KEY -subj /CN=client -keyout key -out request
         openssl x509 -req -in request -CA ca.pem -CAkey ca.key -set_serial 7 -out certificate",
    );
    let tls = kafka.tls().certificate_file(workshop.file("certificate"));
    let builder = |tls| kafka.builder("mtls").tls(tls);
    let mismatched = builder(tls.clone().key_file(kafka.file("client-rsa.key")));
    assert_refused(mismatched, Config, &["does not belong"]).await;
    builder(tls.key_file(workshop.file("key")).key_password(KEY_PASSWORD)).connect().await.unwrap();
}

async fn a_key_and_certificates_in_der_are_read(kafka: &Secure) {
    let workshop = Workshop::new(kafka);
    workshop.run("for it in ca client-rsa client-p256; do openssl x509 -in $it.pem -outform der -out $it.der; done");
    for name in ["client-rsa", "client-p256"] {
        for form in ["pkey", "pkcs8 -topk8 -nocrypt"] {
            workshop.run(&format!("openssl {form} -in {name}.key -outform der -out key"));
            let tls = gracchus::Tls::new().ca_file(workshop.file("ca.der"));
            let tls = tls.certificate_file(workshop.file(&format!("{name}.der")));
            kafka.builder("mtls").tls(tls.key_file(workshop.file("key"))).connect().await.unwrap();
        }
    }
}

async fn a_key_that_would_take_too_long_to_open_is_refused(kafka: &Secure) {
    let workshop = Workshop::new(kafka);
    // Each is made with a number that is encoded in as many bytes as a far larger one.
    for (form, made, forged) in [
        ("-v2 aes256 -iter 4660", &[2, 2, 0x12, 0x34][..], None),
        ("-v1 PBE-SHA1-3DES -iter 4660", &[2, 2, 0x12, 0x34], None),
        ("-scrypt", &[2, 1, 8, 2, 1, 1], Some([2, 1, 127, 2, 1, 127])),
    ] {
        workshop.run(&format!(
            "openssl pkcs8 -topk8 {form} -in client-p256.key -passout env:KEY -outform der -out key"
        ));
        let mut key = workshop.read("key");
        let at = super::wiretap::find(&key, made).unwrap();
        match forged {
            Some(forged) => key[at..at + 6].copy_from_slice(&forged),
            // The salt before it gives up two bytes.
            None => {
                let salt = (0..at)
                    .rfind(|it| key[*it] == 4 && it + 2 + key[it + 1] as usize == at)
                    .unwrap();
                key[salt + 1] -= 2;
                key[at - 2..at + 4].copy_from_slice(&[2, 4, 0x7f, 0xff, 0xff, 0xff]);
            }
        }
        let tls = kafka.tls_as("client-p256").key_pem(key).key_password(KEY_PASSWORD);
        assert_refused(kafka.builder("mtls").tls(tls), Config, &["asks for more than"]).await;
    }
}
