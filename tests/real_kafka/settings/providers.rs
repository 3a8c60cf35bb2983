//! A reference to a config provider resolves as it does in the Java client.

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;

use gracchus::Settings;
use serde_json::json;
use test_support::kafka::{RealKafka, oracle};

real_only!(references_resolve_as_in_java);

/// `@` stands for the directory of [`secrets`].
const DECLARATIONS: [(&str, &str); 10] = [
    ("config.providers", "file,dir,env,few,some,classless"),
    ("config.providers.file.class", "FileConfigProvider"),
    ("config.providers.few.class", "FileConfigProvider"),
    ("config.providers.few.param.allowed.paths", "@/open,@/bad"),
    ("config.providers.dir.class", "DirectoryConfigProvider"),
    ("config.providers.dir.param.allowed.paths", "@/open"),
    ("config.providers.env.class", "EnvVarConfigProvider"),
    ("config.providers.some.class", "EnvVarConfigProvider"),
    ("config.providers.some.param.allowlist.pattern", "KAFKA|HOME"),
    ("config.providers.unlisted.class", "EnvVarConfigProvider"),
];

const RESOLVED: &[&str] = &[
    "${file:@/closed:name}",
    "<${file:@/open/all:padded}|${file:@/open/all:twice}|${file:@/open/all:escaped}>",
    "<${file:@/open/all:a:b}|${file:@/open/all:empty}|${file:@/open/all:nested}>",
    "${few:@/open/all:twice}",
    "${dir:@/open:line}",
    "<${dir:@/open:line}>",
    "${env:KAFKA_BOOTSTRAP_SERVERS}",
    "${env::KAFKA_BOOTSTRAP_SERVERS}",
    "${some:HOME}",
    "${plain}$${env:KAFKA_BOOTSTRAP_SERVERS}}${",
];

const UNRESOLVED: &[&str] = &[
    "${file:@/closed:missing}",
    "${few:@/closed:name}",
    "${few:@/open/../closed:name}",
    "${few:@/open-not:name}",
    "${few:@/open/link:name}",
    "${dir:@:closed}",
    "${dir:@/open:../closed}",
    "${dir:@/open:missing}",
    "${env:GRACCHUS_NEVER_SET}",
    "${some:KAFKA_BOOTSTRAP_SERVERS}",
    "${unlisted:KAFKA_BOOTSTRAP_SERVERS}",
    "${classless:KAFKA_BOOTSTRAP_SERVERS}",
    "${env:KAFKA_BOOTSTRAP_SERVERS} and ${other:x}",
];

/// Java refuses these outright. We keep them with a warning, since such a file has always loaded.
const REFUSED_BY_JAVA: &[&str] =
    &["${file:@/missing:name}", "${file:@/bad:name}", "${env:path:KAFKA_BOOTSTRAP_SERVERS}"];

fn secrets() -> PathBuf {
    let root = PathBuf::from(env!("CARGO_TARGET_TMPDIR"));
    let root = root.join(format!("{}-providers", std::process::id()));
    fs::create_dir_all(root.join("open")).unwrap();
    let all = "padded = x  \r\ntwice=1\ntwice=2\nescaped=größe\\u00e9\\\n  on\na\\:b=colon\nempty\n\
               nested=${env:KAFKA_BOOTSTRAP_SERVERS}";
    for (name, text) in [
        ("open/all", all),
        ("open/line", "secret\n"),
        ("open-not", "name=beside"),
        ("closed", "name=outside"),
        ("bad", "name=\\uXYZW"),
    ] {
        fs::write(root.join(name), text).unwrap();
    }
    std::os::unix::fs::symlink(root.join("closed"), root.join("open/link")).unwrap();
    root
}

async fn references_resolve_as_in_java(kafka: RealKafka) {
    let root = secrets();
    let spell_out = |value: &str| match value.ends_with("ConfigProvider") {
        true => format!("org.apache.kafka.common.config.provider.{value}"),
        false => value.replace('@', root.to_str().unwrap()),
    };
    let mut differences = Vec::new();
    for value in [RESOLVED, UNRESOLVED, REFUSED_BY_JAVA].concat() {
        let pairs = DECLARATIONS.into_iter().chain([("client.id", value)]);
        let pairs = BTreeMap::from_iter(pairs.map(|(k, v)| (k, spell_out(v))));
        let request = json!({"configs": pairs});
        let javas = oracle::try_ask(kafka.bootstrap(), "client_id", request);
        let javas = javas.await.ok().map(|id| id.as_str().unwrap().to_owned());

        let settings = Settings::from_pairs(&pairs).unwrap();
        let ours = settings.get("client.id").filter(|_| !REFUSED_BY_JAVA.contains(&value));
        if ours != javas || settings.warnings().is_empty() != RESOLVED.contains(&value) {
            differences.push(format!("{value}: {ours:?}, {javas:?}, {:?}", settings.warnings()));
        }
    }
    fs::remove_dir_all(root).unwrap();
    assert!(differences.is_empty(), "{differences:#?}");
}
