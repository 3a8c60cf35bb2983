//! Config providers, where we do more than Java: across sources, and for what cannot be resolved.

use std::path::PathBuf;

use gracchus::Settings;

use super::{assert_mentions, clean, refusal};

const DECLARED: &str = "config.providers=file,env,vault
config.providers.file.class=org.apache.kafka.common.config.provider.FileConfigProvider
config.providers.env.class=org.apache.kafka.common.config.provider.EnvVarConfigProvider
config.providers.vault.class=com.example.VaultProvider
";
const LOGIN: &str = "security.protocol=SASL_PLAINTEXT\nsasl.mechanism=PLAIN\nsasl.username=me\n";

struct Secrets(PathBuf);

impl Secrets {
    fn new(name: &str, bytes: impl AsRef<[u8]>) -> Self {
        let directory = PathBuf::from(env!("CARGO_TARGET_TMPDIR"));
        let path = directory.join(format!("{}-secrets-{name}", std::process::id()));
        std::fs::write(&path, bytes).unwrap();
        Self(path)
    }

    fn reference(&self, key: &str) -> String {
        format!("${{file:{}:{key}}}", self.0.display())
    }
}

impl Drop for Secrets {
    fn drop(&mut self) {
        std::fs::remove_file(&self.0).unwrap();
    }
}

#[test]
fn a_provider_serves_every_source_in_any_order() {
    let secrets = Secrets::new("order", "\u{feff}id=till\r\nacks=1\r\ncodec=inherit");
    let line = format!("client.id={}\n", secrets.reference("id"));
    let alone = || Settings::from_properties(&line).unwrap();
    assert_mentions(alone().warnings().concat(), &["client.id", "config.providers"]);
    for settings in [
        clean(&format!("{line}{DECLARED}")),
        clean(DECLARED).merge(alone()),
        alone().merge(clean(DECLARED)),
        clean(DECLARED).set("client.id", secrets.reference("id")).unwrap(),
        alone().set("client.id", "till").unwrap().merge(clean(DECLARED)),
    ] {
        assert_eq!(settings.get("client.id").unwrap(), "till");
        assert_eq!(settings.warnings(), [""; 0]);
    }
    let settings = clean(DECLARED).set("acks", secrets.reference("acks")).unwrap();
    assert_eq!(settings.get("acks").unwrap(), "1");
    let lines = format!(
        "acks={}\ncompression.type={}",
        secrets.reference("acks"),
        secrets.reference("codec")
    );
    let settings = Settings::from_properties(lines).unwrap().merge(clean(DECLARED));
    assert_eq!(settings.get("acks").unwrap(), "1");
    assert_eq!(settings.warnings(), [""; 0]);
}

#[test]
fn a_later_source_can_narrow_what_a_provider_reads() {
    let secrets = Secrets::new("narrow", "id=till");
    let settings = clean(&format!("{DECLARED}client.id={}", secrets.reference("id")));
    let elsewhere = concat!(env!("CARGO_MANIFEST_DIR"), "/docs");
    let settings = settings.set("config.providers.file.param.allowed.paths", elsewhere).unwrap();
    assert_eq!(settings.get("client.id").unwrap(), secrets.reference("id"));
    assert_mentions(settings.warnings().concat(), &["client.id", "allowed.paths"]);

    let typo = Settings::new().set("config.providers.file.param.allowed.path", elsewhere).unwrap();
    assert_mentions(typo.warnings().concat(), &["no effect", "param.allowed.paths"]);
}

#[tokio::test]
async fn an_unresolved_reference_never_becomes_a_password() {
    let secrets = Secrets::new("password", "other=hunter2");
    let huge = Secrets::new("huge", format!("key={}", "x".repeat(1_000_000)));
    let directory = format!("${{file:{}:key}}", env!("CARGO_TARGET_TMPDIR"));
    for (declared, reference, cause) in [
        ("", "${env:PATH}", "config.providers does not list"),
        (DECLARED, "${env:GRACCHUS_NEVER_SET}", "not set"),
        (DECLARED, "${vault:kafka:hunter2}", "config.providers.vault.class (line 4)"),
        (DECLARED, "${file:absent.properties:key}", "cannot be read"),
        (DECLARED, &directory, "not a regular"),
        (DECLARED, &secrets.reference("key"), "does not have the key"),
        (DECLARED, &"${env:PATH}".repeat(257), "limit"),
        (DECLARED, &huge.reference("key").repeat(6), "limit"),
    ] {
        let jaas = format!("sasl.jaas.config=PlainLoginModule required password='{reference}';");
        for line in [format!("sasl.password={reference}"), jaas] {
            let error = refusal(&format!("{declared}{LOGIN}{line}")).await;
            assert_mentions(&error, &[line.split('=').next().unwrap(), cause]);
            assert!(!format!("{error:?}").contains("hunter2"), "{error:?}");
        }
    }
    let error = refusal(&format!("{DECLARED}acks=${{env:GRACCHUS_NEVER_SET}}")).await;
    assert_mentions(error, &["acks", "not set"]);
}

#[test]
fn what_may_be_no_reference_or_is_never_read_still_loads() {
    let odd = Settings::from_properties(format!("defaults=java\n{LOGIN}sasl.password=a${{b:c}}d"));
    assert_mentions(odd.unwrap().warnings().concat(), &["sasl.password", "cannot be resolved"]);
    let unread = format!("{DECLARED}basic.auth.user.info=${{vault:registry:login}}");
    assert_eq!(clean(&unread).warnings(), [""; 0]);
}

#[test]
fn no_damage_to_a_file_makes_loading_it_panic() {
    let secrets = Secrets::new("damage", "id=till");
    // However the references are damaged, they can reach only the test's own file.
    let confined = clean(DECLARED)
        .set("config.providers.file.param.allowed.paths", secrets.0.to_str().unwrap());
    let confined =
        confined.unwrap().set("config.providers.env.param.allowlist.pattern", "").unwrap();
    let text = format!(
        "client.id=é{}${{env:X}}\ndefaults=librdkafka\nauto.commit.interval.ms=0\n\
         scan.startup.specific-offsets=partition:0,offset:42;partition:1,offset:3\n\
         scan.topic-partition-discovery.interval=9223372036854775807 d\n",
        secrets.reference("id")
    );
    let (mut rng, mut loaded) = (fastrand::Rng::with_seed(18), 0);
    for _ in 0..500 {
        let mut chars = Vec::from_iter(text.chars());
        for _ in 0..rng.u8(1..4) {
            let at = rng.usize(..chars.len());
            chars[at] = rng.choice("${}:;,=\\\n #é-9".chars().collect::<Vec<_>>()).unwrap();
        }
        if let Ok(settings) = Settings::from_properties(String::from_iter(chars)) {
            loaded += confined.clone().merge(settings).get("client.id").iter().count();
        }
    }
    assert!(loaded > 100, "{loaded}");
}

#[tokio::test]
async fn a_reference_that_code_makes_needless_stops_nothing() {
    let text =
        format!("bootstrap.servers=a\n{DECLARED}{LOGIN}sasl.password=${{env:GRACCHUS_NEVER_SET}}");
    let builder =
        Settings::from_properties(text).unwrap().client().sasl(gracchus::Sasl::plain("a", "b"));
    let down = |_, _| async { Err::<tokio::io::Empty, _>(std::io::Error::other("it was dialled")) };
    assert_mentions(builder.connector(down).connect().await.unwrap_err(), &["it was dialled"]);
}

#[tokio::test]
async fn literal_pairs_hold_no_references_and_keep_the_spaces_of_ids() {
    let lines = format!("{DECLARED}{LOGIN}bootstrap.servers=localhost\nsasl.password=${{env:A B}}");
    let ids = ["client.id", "client.rack", "group.id", "group.instance.id"];
    let pairs = lines.lines().filter_map(|line| line.split_once('='));
    let pairs = Vec::from_iter(pairs.chain(ids.map(|id| (id, " ${env:PATH} "))));
    let settings = Settings::from_literal_pairs(pairs.clone()).unwrap();
    ids.iter().for_each(|id| assert_eq!(settings.get(id).as_deref(), Some(" ${env:PATH} ")));
    settings.client().connect_lazily().await.unwrap();
    Settings::from_pairs(pairs).unwrap().client().connect_lazily().await.unwrap_err();
}
