//! The KDC and the node of `tests/counterparts/kerberos.sh`. Each test makes its own principals.

mod caches;
mod exchange;
mod kdcs;
mod keytabs;
mod properties;
#[cfg(feature = "proxy")]
mod proxy;
mod refused_tickets;
mod renewal;

use std::fs;
use std::path::PathBuf;
use std::process::Command;
use std::sync::LazyLock;
use std::time::Duration;

use gracchus::admin::NewTopic;
use gracchus::sasl::Kerberos;
use gracchus::{Client, ClientBuilder, ErrorKind, Result, Sasl, Tls};
use test_support::programs::{from_tests_run, kafka_script, output_of};
use tokio::net::TcpStream;

use super::assert_says;

const HOME: &str = "KAFKA.TEST";
const SERVICE: &str = "kafka/127.0.0.1@KAFKA.TEST";
/// The host in the principal of the listener with TLS.
const NAMED_HOST: &str = "broker.kafka.test";
/// A little longer than the client lets a failure stand.
const PAUSE_AFTER_FAILURE: Duration = Duration::from_millis(1100);

static ADDRESS: LazyLock<String> = LazyLock::new(|| ask_cluster(&["address", "sasl_plaintext"]));

fn ask_cluster(question: &[&str]) -> String {
    let cluster = from_tests_run("GRACCHUS_KERBEROS_CLUSTER");
    output_of(kafka_script().args(question).env("GRACCHUS_CLUSTER", cluster))
}

fn in_directory(name: &str) -> PathBuf {
    PathBuf::from(from_tests_run("GRACCHUS_KDC_DIRECTORY")).join(name)
}

fn unique() -> String {
    format!("{:016x}", fastrand::u64(..))
}

fn new_file(contents: impl AsRef<[u8]>) -> String {
    let path = in_directory(&unique());
    fs::write(&path, contents).unwrap();
    path.display().to_string()
}

/// A `krb5.conf` with these KDCs for every realm, and the lines after `[libdefaults]`.
fn config(kdcs: &[&str], lines: &str) -> String {
    let kdcs = String::from_iter(kdcs.iter().map(|kdc| format!("kdc = {kdc}\n")));
    let realms = [HOME, "NEAR.TEST", "FAR.TEST"].map(|realm| format!("{realm} = {{\n{kdcs}}}\n"));
    new_file(format!(
        "[libdefaults]\nudp_preference_limit = 1\n{lines}\n[realms]\n{}",
        realms.concat()
    ))
}

fn kdc() -> String {
    from_tests_run("GRACCHUS_KDC")
}

/// A principal with a keytab. The node allows everything to those whose name starts with `billing`.
struct Account {
    name: String,
    keytab: String,
    cache: String,
}

impl Account {
    fn new(options: &str) -> Self {
        Self::named("billing", HOME, options)
    }

    fn named(first_part: &str, realm: &str, options: &str) -> Self {
        let file = || in_directory(&unique()).display().to_string();
        let name = format!("{first_part}/{}.test@{realm}", unique());
        let account = Self { name, keytab: file(), cache: file() };
        account.administer(&format!("add_principal -randkey {options}"), &[]);
        account.add_keys("-norandkey");
        account
    }

    fn administer(&self, command: &str, after_name: &[&str]) {
        let mut kadmin = Command::new("kadmin.local");
        kadmin.env("KRB5_KDC_PROFILE", in_directory("kdc.conf"));
        kadmin.args(["-p", "admin", "-r", self.name.split_once('@').unwrap().1]);
        output_of(kadmin.args(command.split_whitespace()).arg(&self.name).args(after_name));
    }

    /// Without options, this changes the keys.
    fn add_keys(&self, options: &str) {
        self.administer(&format!("ktadd -k {} {options}", self.keytab), &[]);
    }

    fn kinit_command(&self, options: &str) -> Command {
        let mut kinit = Command::new("kinit");
        kinit.args(["-k", "-t", &self.keytab]).env("KRB5CCNAME", &self.cache);
        kinit.args(options.split_whitespace()).arg(&self.name);
        kinit
    }

    fn kinit(&self, options: &str) {
        output_of(&mut self.kinit_command(options));
    }

    fn by_keytab(&self) -> Kerberos {
        Kerberos::keytab(&self.keytab, &self.name)
    }

    fn by_cache(&self) -> Kerberos {
        Kerberos::ticket_cache_file(&self.cache)
    }

    fn host(&self) -> &str {
        self.name.split(['/', '@']).nth(1).unwrap()
    }

    /// The lines of the KDC's log that are about this account, and have these phrases.
    fn logged(&self, phrases: &[&str]) -> Vec<String> {
        let log = fs::read_to_string(in_directory("kdc.log")).unwrap();
        let lines = log.lines().filter(|line| line.contains(&format!("{} for ", self.name)));
        lines.filter(|line| phrases.iter().all(|it| line.contains(it))).map(Into::into).collect()
    }

    /// The tickets that the KDC gave, for `AS_REQ` or `TGS_REQ` and a server.
    fn tickets(&self, request: &str, server: &str) -> Vec<String> {
        self.logged(&[request, "ISSUE", &format!("for {server}")])
    }
}

fn builder(login: Kerberos) -> ClientBuilder {
    to_node(&Sasl::kerberos(login))
}

/// Takes the node for this host, so that another service ticket is asked for.
fn to_host(host: &str, shared: &Sasl) -> ClientBuilder {
    let builder = Client::builder(format!("{host}:1")).sasl(shared.clone());
    builder.connector(|_, _| TcpStream::connect(&*ADDRESS))
}

fn to_node(shared: &Sasl) -> ClientBuilder {
    Client::builder(&*ADDRESS).sasl(shared.clone())
}

fn builder_with_tls(login: Kerberos) -> ClientBuilder {
    let tls = Tls::new().ca_file(format!("{}/ca.pem", ask_cluster(&["certificates"])));
    Client::builder(ask_cluster(&["address", "sasl_ssl"])).tls(tls).sasl(Sasl::kerberos(login))
}

/// It succeeds only if the node took the client for `billing`.
async fn create_topic(client: &Client) -> Result<String> {
    let topic = NewTopic::new(unique()).partitions(1).replication(1);
    let (name, outcome) = client.admin().create_topics([topic]).await.into_iter().next().unwrap();
    outcome.map(|_| name)
}

async fn assert_admitted(builder: ClientBuilder) {
    create_topic(&builder.connect().await.unwrap()).await.unwrap();
}

/// A refusal is final, so waiting for the cluster must not put it off.
async fn assert_refused(builder: ClientBuilder, phrases: &[&str]) {
    let connecting = builder.wait_for_cluster(Duration::from_secs(600)).connect();
    let outcome = tokio::time::timeout(Duration::from_secs(20), connecting).await;
    let error = outcome.expect("the refusal was not prompt").unwrap_err();
    assert_eq!((error.kind(), error.is_retriable()), (ErrorKind::Authentication, false), "{error}");
    assert_says(&error, phrases);
}
