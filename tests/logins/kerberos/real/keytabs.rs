//! Keytabs as `kadmin` writes them.

use test_support::kafka::run::with_deadline;
use test_support::trace::Trace;

use super::*;

#[tokio::test]
#[ignore = "needs a KDC: run tests/run"]
async fn every_aes_cipher_logs_in_with_and_without_preauthentication() {
    for cipher in [
        "aes128-cts-hmac-sha1-96",
        "aes256-cts-hmac-sha1-96",
        "aes128-cts-hmac-sha256-128",
        "aes256-cts-hmac-sha384-192",
    ] {
        let only_this = config(&[&kdc()], &format!("permitted_enctypes = {cipher}"));
        for flag in ["+requires_preauth", "-requires_preauth"] {
            let account = Account::new(&format!("{flag} -e {cipher}:normal"));
            assert_admitted(builder(account.by_keytab())).await;
            assert_admitted(builder(account.by_keytab().config_file(&only_this))).await;
            assert!(account.tickets("TGS_REQ", SERVICE)[1].contains(&format!("ses={cipher}")));
        }
    }
}

#[tokio::test]
#[ignore = "needs a KDC: run tests/run"]
async fn the_broker_sees_the_principal_that_logged_in() {
    let client = builder(Account::named("nobody", HOME, "").by_keytab()).connect().await.unwrap();
    assert_eq!(create_topic(&client).await.unwrap_err().kind(), ErrorKind::Authorization);
}

#[tokio::test]
#[ignore = "needs a KDC: run tests/run"]
async fn the_newest_key_is_found_among_versions_holes_and_other_principals() {
    let account = Account::new("+requires_preauth");
    let other = Account { keytab: account.keytab.clone(), ..Account::named("nobody", HOME, "") };
    // The next version is the first that does not fit in a byte.
    account.administer("modify_principal -kvno 254", &[]);
    account.add_keys("");
    other.add_keys("");
    account.add_keys("");
    assert_admitted(builder(account.by_keytab())).await;

    account.administer(&format!("ktremove -k {}", account.keytab), &["1"]);
    assert!(fs::read(&account.keytab).unwrap()[2] >= 0x80, "it starts with a hole");
    assert_admitted(builder(account.by_keytab())).await;
    // This key goes into the hole, before the older ones.
    account.add_keys("-e aes128-sha1:normal");
    let without_realm = account.name.split_once('@').unwrap().0;
    assert_admitted(builder(Kerberos::keytab(format!("FILE:{}", account.keytab), without_realm)))
        .await;
}

#[tokio::test]
#[ignore = "needs a KDC: run tests/run"]
async fn a_wrong_key_is_named() {
    for flag in ["+requires_preauth", "-requires_preauth"] {
        let account = Account::new(flag);
        account.administer("change_password -randkey", &[]);
        let phrases = [&account.name, "(version 1) is not the one", "Kerberos::keytab"];
        assert_refused(builder(account.by_keytab()), &phrases).await;
    }
}

#[tokio::test]
#[ignore = "needs a KDC: run tests/run"]
async fn a_wrong_key_is_tried_ever_more_rarely_and_a_new_one_at_once() {
    let account = Account::new("+requires_preauth");
    account.administer("change_password -randkey", &[]);
    let shared = builder(account.by_keytab());
    for (minutes, tries) in
        [(0, 1), (1, 1), (3, 2), (1, 2), (15, 3), (1, 3), (59, 4), (1, 4), (0, 5)]
    {
        assert_refused(shared.clone(), &["is not the one"]).await;
        assert_eq!(account.logged(&["PREAUTH_FAILED"]).len(), tries);
        tokio::time::pause();
        tokio::time::advance(Duration::from_secs(minutes * 60) + PAUSE_AFTER_FAILURE).await;
        tokio::time::resume();
    }
    account.add_keys("");
    assert_admitted(shared).await;
}

#[tokio::test]
#[ignore = "needs a KDC: run tests/run"]
async fn an_account_that_is_barred_or_unknown_is_named() {
    let account = Account::new("");
    for (change, phrase) in [
        ("modify_principal -allow_tix", "disabled or locked"),
        ("modify_principal +allow_tix -expire 2001-01-01", "has expired"),
        ("delete_principal", "does not know the principal"),
    ] {
        account.administer(change, &[]);
        let phrases = [&account.name, phrase, "the principal given to Kerberos::keytab"];
        assert_refused(builder(account.by_keytab()), &phrases).await;
    }
}

#[tokio::test]
#[ignore = "needs a KDC: run tests/run"]
async fn a_keytab_that_is_of_no_use_is_named() {
    let account = Account::new("");
    let whole = fs::read(&account.keytab).unwrap();
    for (keytab, phrase) in [
        (format!("{}.missing", account.keytab), "cannot be read"),
        (in_directory("").display().to_string(), "not a regular file"),
        (new_file("BQIAAABH"), "does not start as a keytab"),
        (new_file(&whole[..whole.len() - 9]), "damaged or cut off"),
        (Account::new("").keytab, "it has keys for billing/"),
    ] {
        let login = Kerberos::keytab(&keytab, &account.name);
        assert_refused(builder(login), &[&keytab, phrase, "Kerberos::keytab"]).await;
    }
}

#[tokio::test]
#[ignore = "needs a KDC: run tests/run"]
async fn weak_ciphers_are_refused_by_name() {
    let account = Account::new("-e arcfour-hmac:normal");
    assert_refused(builder(account.by_keytab()), &["no AES key", "arcfour-hmac"]).await;

    let account = Account::new("+requires_preauth");
    let only_weak = config(&[&kdc()], "default_tkt_enctypes = rc4-hmac des3-cbc-sha1");
    let phrases = ["default_tkt_enctypes", "rc4-hmac", "Kerberos::config_file"];
    assert_refused(builder(account.by_keytab().config_file(only_weak)), &phrases).await;
    account.administer("change_password -randkey -e arcfour-hmac:normal", &[]);
    assert_refused(builder(account.by_keytab()), &["no AES key", &account.name]).await;
}

#[tokio::test]
#[ignore = "needs a KDC: run tests/run"]
async fn no_key_reaches_the_log() {
    // With the suite's subscriber installed, tracing asks each thread's own what it wants.
    std::thread::spawn(|| with_deadline(async {})).join().unwrap();
    let trace = Trace::default();
    let _on_this_thread = tracing::dispatcher::set_default(&trace.dispatch());
    let account = Account::new("+requires_preauth -e aes256-sha1:normal");
    let builder = builder(account.by_keytab());
    assert_admitted(builder.clone()).await;
    let text = format!("{} {builder:?}", trace.text());
    assert!(text.contains("got a Kerberos ticket"));

    // The keytab ends with 32 bytes of key and 4 of its version.
    let keytab = fs::read(&account.keytab).unwrap();
    let part = &keytab[keytab.len() - 30..][..8];
    let hex = String::from_iter(part.iter().map(|byte| format!("{byte:02x}")));
    for spelling in [hex, format!("{part:?}"), part.escape_ascii().to_string()] {
        assert!(!text.contains(spelling.trim_matches(['[', ']'])));
    }
}

#[tokio::test]
#[ignore = "needs a KDC: run tests/run"]
async fn a_files_contents_in_place_of_its_path_are_not_shown() {
    let account = Account::new("");
    account.kinit("");
    let encoded = |file: &str| {
        output_of(Command::new("base64").stdin(fs::File::open(file).unwrap())).replace('\n', "")
    };
    let (keytab, cache) = (encoded(&account.keytab), encoded(&account.cache));
    for (login, secret) in [
        (Kerberos::keytab(&keytab, "a"), &keytab),
        (Kerberos::keytab(format!("base64:{}", &keytab[..120]), "a"), &keytab),
        (Kerberos::ticket_cache_file(&cache), &cache),
    ] {
        let error = builder(login.clone()).connect().await.unwrap_err();
        let shown = format!("{login:?} {error} {error:?}");
        assert!(!shown.contains(&secret[100..120]), "{shown}");
        assert_says(&error, &["where a path belongs"]);
    }
}
