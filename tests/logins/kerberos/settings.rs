//! What is wrong with the settings alone is said before any connection is opened.

use std::io;

use gracchus::sasl::Kerberos;
use gracchus::{Client, ClientBuilder, Error, ErrorKind, Sasl, Settings};

use super::assert_says;

const JAAS: &str = "sasl.jaas.config=com.sun.security.auth.module.Krb5LoginModule required";

async fn attempt(builder: ClientBuilder) -> Error {
    let closed = |_, _| async { Err::<tokio::io::Empty, _>(io::Error::other("it was dialled")) };
    builder.connector(closed).connect().await.unwrap_err()
}

async fn attempt_with(lines: &str) -> Error {
    let text = format!("bootstrap.servers=broker:1\nsecurity.protocol=SASL_PLAINTEXT\n{lines}");
    attempt(Settings::from_properties(text).unwrap().client()).await
}

async fn assert_refused(lines: &str, phrases: &[&str]) {
    let error = attempt_with(lines).await;
    assert_eq!(error.kind(), ErrorKind::Config, "{lines}: {error}");
    assert_says(&error, phrases);
    assert!(!error.to_string().contains("hunter2"), "{error}");
}

#[tokio::test]
async fn a_file_that_forgot_its_mechanism_is_told_so() {
    for lines in [
        "",
        "sasl.username=alice",
        "sasl.username=alice\nsasl.password=hunter2",
        "sasl.username=alice\nsasl.password=hunter2\nsasl.kerberos.service.name=kafka",
        "sasl.jaas.config=PlainLoginModule required username=alice password=hunter2;",
        "sasl.oauthbearer.scope=kafka",
    ] {
        assert_refused(lines, &["sasl.mechanism is not set", "Kerberos"]).await;
    }
}

#[tokio::test]
async fn keys_that_cannot_be_honoured_are_refused() {
    for (lines, phrase) in [
        ("sasl.password=hunter2", "cannot be used with Kerberos"),
        ("sasl.kerberos.keytabs=billing.keytab", "sasl.kerberos.keytab,"),
        ("sasl.kerberos.kinit.cmd=kinit -kt billing.keytab billing", "running a command"),
        ("sasl.kerberos.kinit.cmd=echo hunter2 | kinit billing", "running a command"),
        ("sasl.kerberos.principal=billing@@hunter2", "name@REALM"),
        ("sasl.kerberos.service.name=kafka/broker@EXAMPLE", "one part"),
        ("sasl.kerberos.domain.name=broker@EXAMPLE", "one part"),
    ] {
        let key = lines.split('=').next().unwrap();
        assert_refused(&format!("sasl.mechanism=GSSAPI\n{lines}"), &[key, "line 4", phrase]).await;
    }
}

#[tokio::test]
async fn options_that_cannot_be_honoured_are_refused() {
    for (options, phrase) in [
        (";", "useKeyTab=true or useTicketCache=true"),
        ("keyTab=a principal=b;", "useKeyTab=true or useTicketCache=true"),
        ("useKeyTab=true principal=b;", "needs keyTab and principal"),
        ("useKeyTab=true keyTab=a;", "needs keyTab and principal"),
        ("useKeyTab=true keytab=a principal=b;", "keyTab is in the wrong letter case"),
        ("useKeyTab=yes keyTab=a principal=b;", "useKeyTab in"),
        ("useKeyTab=true keyTab=a principal=b isInitiator=false;", "isInitiator"),
        ("useKeyTab=true keyTab=a principal=b ticketCache=c;", "needs useTicketCache=true"),
        ("useTicketCache=true password=hunter2;", "a password for Kerberos"),
        ("useTicketCache=true serviceName=a;\nsasl.kerberos.service.name=b", "differs from"),
        ("useTicketCache=true principal=a;\nsasl.kerberos.principal=b", "differs from"),
        ("useTicketCache=true useKeyTab=false;\nsasl.kerberos.keytab=a", "ruled out"),
    ] {
        assert_refused(&format!("{JAAS} {options}"), &["sasl.jaas.config", phrase]).await;
    }
}

#[tokio::test]
async fn harmless_keys_get_as_far_as_the_broker() {
    for lines in [
        "sasl.mechanism=GSSAPI\nsasl.username=\nsasl.password=\nsasl.kerberos.keytab=",
        "sasl.kerberos.kinit.cmd=/usr/bin/kinit\nsasl.kerberos.ticket.renew.jitter=0.05",
        "sasl.kerberos.kinit.cmd=kinit -t \"%{sasl.kerberos.keytab}\" -k %{sasl.kerberos.principal}",
        "sasl.kerberos.kinit.cmd=kinit -kt a b\nsasl.kerberos.min.time.before.relogin=0",
        &format!("{JAAS} useTicketCache=true renewTicket=true doNotPrompt=true debug=true;"),
    ] {
        assert_says(&attempt_with(lines).await, &["it was dialled"]);
    }
}

#[tokio::test]
async fn a_malformed_name_in_code_names_its_method() {
    for (login, method) in [
        (Kerberos::keytab("billing.keytab", ""), "Kerberos::keytab"),
        (Kerberos::ticket_cache().service_name(""), "Kerberos::service_name"),
    ] {
        let error = attempt(Client::builder("broker:1").sasl(Sasl::kerberos(login))).await;
        assert_eq!(error.kind(), ErrorKind::Config);
        assert_says(&error, &[method]);
    }
}
