//! The files that people have for Java and for librdkafka.

use gracchus::Settings;

use super::*;

fn properties(lines: &str) -> String {
    let start = format!("bootstrap.servers={}\nsecurity.protocol=SASL_PLAINTEXT", *ADDRESS);
    format!("{start}\n{lines}\ndefaults=java")
}

pub(super) fn from_file(lines: &str) -> ClientBuilder {
    let settings = Settings::from_properties(properties(lines)).unwrap();
    assert_eq!(settings.warnings(), [""; 0]);
    settings.client()
}

pub(super) fn jaas(options: &str) -> String {
    format!("sasl.jaas.config=com.sun.security.auth.module.Krb5LoginModule required \\\n{options};")
}

#[tokio::test]
#[ignore = "needs a KDC: run tests/run"]
async fn the_keys_of_both_clients_log_in_as_the_principal_that_they_name() {
    let account = Account::new("+requires_preauth");
    let Account { name, keytab, cache } = &account;
    account.kinit("");
    let with_keytab =
        format!("useKeyTab=true storeKey=true keyTab=\"{keytab}\" principal=\"{name}\"");
    let files = [
        format!("sasl.mechanism=GSSAPI\nsasl.kerberos.service.name=kafka\n{}", jaas(&with_keytab)),
        jaas(&format!(
            "useKeyTab=TRUE keyTab=\"file://{keytab}\" principal='{name}' serviceName=kafka"
        )),
        jaas(&format!("useTicketCache=true renewTGT=true ticketCache=\"{cache}\"")),
        // The default cache is another principal's, so the keytab is used.
        jaas(&format!("useTicketCache=true {with_keytab}")),
        // The cache is good, so the keytab is not missed.
        jaas(&format!("{with_keytab} keyTab=missing useTicketCache=true ticketCache=\"{cache}\"")),
        format!(
            "sasl.mechanisms=GSSAPI\nsasl.kerberos.keytab={keytab} \nsasl.kerberos.principal={name} "
        ),
    ];
    for (count, lines) in (1..).zip(files) {
        assert_admitted(from_file(&lines)).await;
        assert_eq!(account.tickets("TGS_REQ", SERVICE).len(), count, "{lines}");
    }
    assert_admitted(from_file("sasl.kerberos.service.name=kafka")).await;
}

#[tokio::test]
#[ignore = "needs a KDC: run tests/run"]
async fn a_failure_names_the_key_and_its_line() {
    let Account { name, keytab, .. } = Account::new("");
    for (lines, cause, key) in [
        ("sasl.kerberos.service.name=kafak".into(), "know the service", "service.name (line 3)"),
        ("sasl.kerberos.domain.name=other".into(), "kafka/other@", "domain.name (line 3)"),
        (format!("sasl.kerberos.principal={name}"), "belongs to billing@", "principal (line 3)"),
        (format!("sasl.kerberos.keytab={keytab}"), "kafkaclient@", "sasl.kerberos.principal"),
        (format!("sasl.kerberos.keytab={keytab}.missing"), "cannot be read", "keytab (line 3)"),
        (
            jaas("useKeyTab=true keyTab=missing principal=a"),
            "cannot be read",
            "keyTab in sasl.jaas",
        ),
        ("sasl.kerberos.keytab=BQIAAABH".into(), "where a path belongs", "keytab (line 3)"),
        (jaas("useTicketCache=true ticketCache=\"KCM:\""), "type KCM", "ticketCache in sasl.jaas"),
    ] {
        assert_refused(from_file(&lines), &[cause, key]).await;
    }
}

#[tokio::test]
#[ignore = "needs a KDC: run tests/run"]
async fn the_java_client_logs_in_with_the_same_file_and_keytab() {
    let account = Account::new("+requires_preauth");
    let Account { name, keytab, .. } = &account;
    let options = format!("useKeyTab=true keyTab=\"{keytab}\" principal=\"{name}\"");
    let lines = format!("sasl.kerberos.service.name=kafka\n{}", jaas(&options));
    let topic = create_topic(&from_file(&lines).connect().await.unwrap()).await.unwrap();

    let jars = output_of(kafka_script().arg("classpath").env("KAFKA_VERSION", ""));
    let mut java = Command::new("java");
    java.args(["-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-cp", &jars]);
    java.arg(format!("-Djava.security.krb5.conf={}", from_tests_run("KRB5_CONFIG")));
    // Java would otherwise find a name for the node's address, and ask for that host's service.
    java.arg(format!("-Djdk.net.hosts.file={}", new_file("")));
    java.args(["org.apache.kafka.tools.TopicCommand", "--list", "--bootstrap-server", &ADDRESS]);
    java.args(["--command-config", &new_file(properties(&lines))]);
    assert!(output_of(&mut java).contains(&topic));
    assert!(account.tickets("TGS_REQ", SERVICE).len() > 1);
}
