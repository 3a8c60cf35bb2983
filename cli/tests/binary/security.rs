//! One properties file serves us and the client that it was written for, on the secure node.

use std::path::PathBuf;
use std::process::{Command, Stdio};

use test_support::programs::{ask_secure_cluster, kafka_script};

use crate::kafka::unique_name;
use crate::process::{Running, gracchus};

const LINES: [&str; 3] = ["eins", "zwei", "drei"];

struct Shared {
    file: PathBuf,
    address: String,
    topic: String,
}

impl Shared {
    /// Saves `text` for a listener, with `$CERTIFICATES` filled in.
    fn file(listener: &str, text: &str) -> Self {
        let (topic, address) = (unique_name(), ask_secure_cluster(&format!("address {listener}")));
        let file = PathBuf::from(env!("CARGO_TARGET_TMPDIR")).join(&topic);
        let text = text.replace("$CERTIFICATES", &ask_secure_cluster("certificates"));
        std::fs::write(&file, format!("bootstrap.servers={address}\n{text}")).unwrap();
        Self { file, address, topic }
    }

    fn gracchus(&self, args: &str) -> Command {
        let mut command = gracchus("", &args.replace("TOPIC", &self.topic));
        // Otherwise a file of librdkafka's would bring a warning.
        command.arg("-F").arg(&self.file).args(["-X", "defaults=java"]);
        command
    }

    /// We write, and then both we and `other` read in a group.
    fn assert_serves_us_and(&self, mut other: Command) {
        let create = self.gracchus("topics create TOPIC --partitions 1 --replication-factor 1");
        Running::start(create).wait().quietly();
        Running::with_input(self.gracchus("produce TOPIC"), LINES.join("\n")).wait().quietly();
        let ours = Running::start(self.gracchus("consume TOPIC --group TOPIC-ours --count 3"));
        other.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let theirs = Running::start(other).wait();
        assert_eq!(theirs.stdout, LINES, "{}", theirs.stderr);
        assert_eq!(ours.wait().quietly(), LINES);
    }

    fn assert_serves_us_and_the_console_consumer(&self) {
        let mut java = kafka_script();
        java.args(["tool", "consumer.ConsoleConsumer", "--bootstrap-server", &self.address]);
        java.args(["--topic", &self.topic, "--from-beginning", "--max-messages", "3"]);
        java.arg("--command-config").arg(&self.file);
        self.assert_serves_us_and(java);
    }

    fn assert_serves_us_and_kcat(&self) {
        let mut kcat = Command::new("kcat");
        kcat.arg("-F").arg(&self.file).args(["-X", "auto.offset.reset=earliest", "-c", "3"]);
        kcat.args(["-G", &self.topic, &self.topic]);
        self.assert_serves_us_and(kcat);
    }
}

impl Drop for Shared {
    fn drop(&mut self) {
        let _ = std::fs::remove_file(&self.file);
    }
}

fn inline(name: &str) -> String {
    let pem =
        std::fs::read_to_string(format!("{}/{name}", ask_secure_cluster("certificates"))).unwrap();
    pem.trim().replace('\n', " \\\n    ")
}

#[test]
#[ignore = "needs Kafka with TLS and SASL: run tests/run"]
fn a_java_file_with_a_login_serves_the_console_consumer_too() {
    let text = r#"# From the platform team
security.protocol = SASL_SSL
sasl.mechanism: SCRAM-SHA-512
sasl.jaas.config=org.apache.kafka.common.security.scram.ScramLoginModule required \
    username="zoe" \
    password="p\u00e4ssw\u00f6rd-\u5bc6\u7801-\u00aa";
ssl.truststore.type=PEM
ssl.truststore.location=$CERTIFICATES/ca.pem
client.dns.lookup=use_all_dns_ips
schema.registry.url=https://registry.example
"#;
    Shared::file("sasl_ssl", &text.replace('\n', "\r\n"))
        .assert_serves_us_and_the_console_consumer();
}

#[test]
#[ignore = "needs Kafka with TLS and SASL: run tests/run"]
fn a_java_file_with_inline_keys_and_tokens_serves_the_console_consumer_too() {
    let text = format!(
        r#"security.protocol=SASL_SSL
sasl.mechanism=OAUTHBEARER
sasl.jaas.config=org.apache.kafka.common.security.oauthbearer.OAuthBearerLoginModule required unsecuredLoginStringClaim_sub="alice";
ssl.truststore.type=PEM
ssl.truststore.certificates={}
ssl.keystore.type=PEM
ssl.keystore.certificate.chain={}
ssl.keystore.key={}
"#,
        inline("ca.pem"),
        inline("client-rsa.pem"),
        inline("client-rsa.key"),
    );
    Shared::file("sasl_mtls", &text).assert_serves_us_and_the_console_consumer();
}

#[test]
#[ignore = "needs Kafka with TLS and SASL: run tests/run"]
fn a_librdkafka_file_serves_kcat_too() {
    let login = "security.protocol=sasl_ssl
sasl.mechanisms=PLAIN
sasl.username=zoe
sasl.password=pässwörd-密码-ª
ssl.ca.location=$CERTIFICATES/ca.pem
";
    let certificate = "security.protocol=ssl
ssl.ca.location=$CERTIFICATES/ca.pem
ssl.certificate.location=$CERTIFICATES/client-rsa.pem
ssl.key.location=$CERTIFICATES/client-rsa-encrypted.key
ssl.key.password=key-secret
";
    Shared::file("sasl_ssl", login).assert_serves_us_and_kcat();
    Shared::file("mtls", certificate).assert_serves_us_and_kcat();
}

#[test]
#[ignore = "needs Kafka with TLS and SASL: run tests/run"]
fn a_refusal_ends_the_command_with_its_cause_and_no_secret() {
    let login = |user: &str, password: &str| {
        format!(
            "security.protocol=SASL_SSL\nssl.ca.location=$CERTIFICATES/ca.pem\n\
             sasl.mechanism=PLAIN\nsasl.username={user}\nsasl.password={password}"
        )
    };
    let trusting = |ca: &str| format!("security.protocol=SSL\nssl.ca.location=$CERTIFICATES/{ca}");
    for (listener, text, cause) in [
        ("sasl_ssl", login("alice", "mistaken-secret"), "refused the PLAIN credentials"),
        ("sasl_ssl", login("nobody", "nobody-secret"), "ACL"),
        ("ssl", trusting("other-ca.pem"), "ssl.ca.location"),
        ("expired", trusting("ca.pem"), "expired"),
        ("elsewhere", trusting("ca.pem"), "ssl.server.name"),
        ("ssl", String::new(), "security.protocol"),
        ("sasl_plaintext", trusting("ca.pem"), "TLS handshake"),
    ] {
        let shared = Shared::file(listener, &text);
        let mut command = shared.gracchus("consume TOPIC --timeout 1h");
        command.env("GRACCHUS_LOG", "trace");
        let ended = Running::start(command).wait();
        ended.assert_says(1, &[cause]);
        assert!(!ended.stderr.contains("-secret"), "{}", ended.stderr);
    }
}
