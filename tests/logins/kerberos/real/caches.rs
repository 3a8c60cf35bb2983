//! Ticket caches as `kinit` writes them.

use super::*;

#[tokio::test]
#[ignore = "needs a KDC: run tests/run"]
async fn the_default_cache_and_the_default_configuration_need_no_settings() {
    assert_admitted(builder(Kerberos::ticket_cache())).await;
}

#[tokio::test]
#[ignore = "needs a KDC: run tests/run"]
async fn each_kind_of_file_cache_logs_in_and_is_left_as_it_was() {
    let mut account = Account::new("+requires_preauth");
    let file = account.cache.clone();
    for (name, lines) in [
        (file.clone(), "ccache_type = 3"),
        (format!("FILE:{file}"), "noaddresses = false\nextra_addresses = 127.0.0.1"),
        (format!("DIR:{file}.d"), "default_tkt_enctypes = aes256-sha2"),
    ] {
        account.cache = name;
        output_of(account.kinit_command("-f -r 1h").env("KRB5_CONFIG", config(&[&kdc()], lines)));
        let before = fs::read(&file).unwrap();
        assert_admitted(builder(account.by_cache())).await;
        assert_eq!(fs::read(&file).unwrap(), before);
    }
}

#[tokio::test]
#[ignore = "needs a KDC: run tests/run"]
async fn an_expired_ticket_is_named_and_the_next_kinit_is_taken_up() {
    let account = Account::new("");
    account.kinit("-l 2s");
    tokio::time::sleep(Duration::from_secs(2)).await;
    let shared = builder(account.by_cache());
    assert_refused(shared.clone(), &[&account.cache, &account.name, "expired", "kinit"]).await;
    account.kinit("");
    tokio::time::sleep(PAUSE_AFTER_FAILURE).await;
    assert_admitted(shared).await;
}

#[tokio::test]
#[ignore = "needs a KDC: run tests/run"]
async fn a_cache_that_is_of_no_use_is_named() {
    let account = Account::new("");
    account.kinit(&format!("-S {SERVICE}"));
    for (name, phrase) in [
        ("KCM:", "of the type KCM"),
        ("KEYRING:persistent:1000", "of the type KEYRING"),
        (&format!("{}.missing", account.cache), "cannot be read"),
        (&account.keytab, "does not start as a ticket cache"),
        (&account.cache, "no valid ticket-granting ticket"),
    ] {
        let phrases = [name, phrase, "kinit", "Kerberos::ticket_cache_file"];
        assert_refused(builder(Kerberos::ticket_cache_file(name)), &phrases).await;
    }
    account.kinit("-s 1h");
    assert_refused(builder(account.by_cache()), &["no valid ticket-granting ticket"]).await;
}

#[tokio::test]
#[ignore = "needs a KDC: run tests/run"]
async fn a_ticket_that_the_kdc_does_not_take_is_named() {
    let account = Account::new("");
    account.kinit("");
    let mut cache = fs::read(&account.cache).unwrap();
    // This is inside the ticket's encrypted part, which only the KDC can check.
    let inside = cache.len() * 3 / 4;
    cache[inside] ^= 1;
    let login = Kerberos::ticket_cache_file(new_file(cache));
    assert_refused(builder(login), &["does not take the ticket", &account.name, "kinit"]).await;
}
