//! Files as people really save them.

use std::path::PathBuf;

use gracchus::Settings;

use super::{assert_mentions, clean};

const TIDY: &str = "bootstrap.servers=a:1,b:2\nclient.id=größe\nisolation.level=read_committed\n";

fn load(name: &str, bytes: impl AsRef<[u8]>) -> gracchus::Result<Settings> {
    let path =
        PathBuf::from(env!("CARGO_TARGET_TMPDIR")).join(format!("{}-{name}", std::process::id()));
    std::fs::write(&path, bytes).unwrap();
    let settings = Settings::from_file(&path);
    std::fs::remove_file(path).unwrap();
    settings
}

#[test]
fn every_way_of_saving_a_file_gives_the_same_settings() {
    let utf_16 = |bytes: fn(u16) -> [u8; 2]| {
        Vec::from_iter(format!("\u{feff}{TIDY}").encode_utf16().flat_map(bytes))
    };
    let untidy = "# ours\n! theirs\n\n\t bootstrap.servers : a:1,\\\r\n    b:2  \n\
                  client.id   gr\\u00f6\\u00DFe\nisolation.level\t=\tREAD_COMMITTED";
    for (name, bytes) in [
        ("tidy", TIDY.into()),
        ("untidy", untidy.into()),
        ("crlf", TIDY.replace('\n', "\r\n").into()),
        ("cr", TIDY.replace('\n', "\r").into()),
        ("bom", format!("\u{feff}{TIDY}").into()),
        ("joined", TIDY.replace('\n', "\n\u{feff}").into()),
        ("latin-1", TIDY.chars().map(|c| c as u8).collect()),
        ("utf-16-le", utf_16(u16::to_le_bytes)),
        ("utf-16-be", utf_16(u16::to_be_bytes)),
    ] {
        let settings = load(name, bytes).unwrap();
        let values = ["bootstrap.servers", "client.id", "isolation.level"]
            .map(|key| settings.get(key).unwrap());
        assert_eq!(values, ["a:1,b:2", "größe", "read_committed"], "{name}");
        assert!(settings.warnings().is_empty(), "{name}: {:?}", settings.warnings());
    }
}

#[test]
fn escapes_are_javas() {
    let id = |text| clean(text).get("client.id").unwrap();
    assert_eq!(id(r"client.id=a\=b\:c\\d\ e"), r"a=b:c\d e");
    assert_eq!(id(r"client.id=\ud83d\ude00"), "😀");
    assert_eq!(id("client.id=a#b"), "a#b");
    assert_eq!(id("# not continued \\\nclient.id=a"), "a");
    assert_eq!(id("client.id=a\\\\\nacks=1"), "a\\");
}

#[test]
fn what_the_writer_may_have_meant_otherwise_is_a_warning() {
    for (line, doubt) in [
        (r"client.id=DOMAIN\me", "drops a single backslash"),
        (r#"client.id="me""#, "in quotes"),
        (r"sasl.password=a\\b", "no escapes"),
        ("client.id=a\nclient.id=b", "given again"),
        ("proxy.url=a\nproxy.url=b", "given again"),
        ("group.id=export # billing", "a comment needs a line of its own"),
        ("ssl.truststore.password='a'", "in quotes"),
        ("ssl.ca.location=ca.pem\nssl.keystore.password=a\\\\b", "no escapes"),
    ] {
        assert_mentions(
            Settings::from_properties(line).unwrap().warnings().concat(),
            &[doubt, "line"],
        );
    }
    let commented = Settings::from_properties("group.id=export # billing").unwrap();
    assert_eq!(commented.get("group.id").unwrap(), "export # billing");
}

#[test]
fn a_file_that_is_not_one_of_settings_is_named() {
    assert_mentions(
        load("binary", [0xfe, 0xed, 0xfe, 0xed, 0, 0, 0, 2]).unwrap_err(),
        &["binary", "not text"],
    );
    assert_mentions(load("huge", vec![b'#'; 2 << 20]).unwrap_err(), &["huge", "1 MiB"]);
    assert_mentions(load("long", "acks=1\n".repeat(1001)).unwrap_err(), &["line 1001", "limit"]);
    assert_mentions(
        load("escape", "\nclient.id=C:\\users").unwrap_err(),
        &["line 2", "escape", "\\u"],
    );
    assert_mentions(Settings::from_file("absent.properties").unwrap_err(), &["absent.properties"]);
}
