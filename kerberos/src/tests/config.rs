use std::fs;
use std::path::PathBuf;

use super::*;
use crate::{Cache, Config};

pub(super) const SAMPLE: &str = r#"Anything before the first section is a comment.
[libdefaults]
    # A comment.
    default_realm = A.EXAMPLE # Another.
    ticket_lifetime = 1d 2h 30m
    default_ccache_name = "FILE:/run/my tickets"
    permitted_enctypes = DEFAULT -aes128-sha1, rc4
    default_tgs_enctypes = aes-sha2 aes128-cts +aes256-cts
[realms]*
    A.EXAMPLE = {
        kdc = one.example
        auth_to_local_names = {
            kdc = no.example
        }
        kdc* = [::1]:750 tcp/three.example:8
        kdc = https://proxy.example/KdcProxy
    }*
    B.EXAMPLE =
    {
        kdc = b.example
    }
[domain_realm]
    .example = A.EXAMPLE
    b.example = B.EXAMPLE
    odd.b.example = ODD
[capaths]
    A.EXAMPLE = {
        B.EXAMPLE = .
        D = B.EXAMPLE
        D = C
    }
"#;

fn with_default(line: &str) -> Config {
    Config::parse(&format!("[libdefaults]\n{line}")).unwrap()
}

fn kdcs(config: &Config, realm: &str) -> Vec<String> {
    config.kdcs(realm).unwrap().iter().map(ToString::to_string).collect()
}

#[test]
fn a_file_means_the_same_however_it_was_saved() {
    let from_section = &SAMPLE[SAMPLE.find('[').unwrap()..];
    for text in [
        SAMPLE.to_owned(),
        format!("\u{feff}{}", from_section.replace('\n', " \r\n")),
        SAMPLE.replace(" = ", "=").replace("    ", "\t"),
        SAMPLE.replace("libdefaults", "LibDefaults").replace("kdc", "KDC"),
    ] {
        let config = Config::parse(&text).unwrap();
        assert_eq!(config.default_realm(), Some("A.EXAMPLE"));
        assert_eq!(config.ticket_lifetime(), 95_400);
        assert_eq!(Cache::default_name(&config).unwrap(), PathBuf::from("FILE:/run/my tickets"));
        assert_eq!(kdcs(&config, "A.EXAMPLE"), ["one.example:88", "[::1]:750", "three.example:8"]);
        assert_eq!(kdcs(&config, "B.EXAMPLE"), ["b.example:88"]);
        assert_eq!(config.realms_between("A.EXAMPLE", "D"), ["B.EXAMPLE", "C"]);
        assert_eq!(config.realms_between("A.EXAMPLE", "B.EXAMPLE"), [""; 0]);
        let numbers =
            |list| Vec::from_iter(config.ciphers(list).unwrap().iter().map(|it| it.number()));
        assert_eq!(numbers("default_tkt_enctypes"), [18, 20, 19]);
        assert_eq!(numbers("default_tgs_enctypes"), [20, 19, 18]);
    }
}

#[test]
fn a_host_is_in_the_realm_of_its_nearest_domain_or_else_guessed() {
    let config = Config::parse(SAMPLE).unwrap();
    for (host, realms) in [
        ("x.y.example", &["A.EXAMPLE"][..]),
        ("x.b.example", &["B.EXAMPLE"]),
        ("odd.b.example", &["ODD"]),
        ("x.other", &["OWN", "A.EXAMPLE"]),
    ] {
        assert_eq!(config.realms_of(host, "OWN"), realms);
    }
    let config = Config::parse("[realms]\nB.EXAMPLE = {\nkdc = b\n}").unwrap();
    assert_eq!(config.realms_of("x.b.example", "OWN"), ["OWN", "B.EXAMPLE"]);
}

#[test]
fn times_are_read_in_each_of_their_forms() {
    let read = |text| with_default(&format!("clockskew = {text}")).clock_skew();
    assert_eq!(["90", "1:30", "0:01:30", "1M30s"].map(read), [90, 5400, 90, 90]);
    let days = ["24 hours", "1 day", "24hrs", "1-00:00:00", "23 hours 60 min # A day."];
    assert_eq!(days.map(read), [86_400; 5]);
    let unreadable = ["soon", "-1", "1 month", "1:2:3:4", "99999999999999999999d", "# None."];
    assert_eq!(unreadable.map(read), [300; 6]);
}

#[test]
fn braces_on_one_line_are_a_value_as_mit_has_it() {
    let text =
        "[appdefaults]\npam = { debug = false }\n[realms]\nA = { kdc = a }\nB = {\nkdc = b\n}";
    let config = Config::parse(text).unwrap();
    assert_eq!(kdcs(&config, "B"), ["b:88"]);
    assert_fails(config.kdcs("A"), "the { is not the last");
}

#[cfg(unix)]
#[test]
fn the_default_cache_is_that_of_the_user() {
    let user = rustix::process::getuid().as_raw();
    let name = |line| Cache::default_name(&with_default(line));
    assert_eq!(name("").unwrap(), PathBuf::from(format!("FILE:/tmp/krb5cc_{user}")));
    assert_fails(name("default_ccache_name = /tmp/%{username}"), "cannot be expanded");
}

#[test]
fn a_fault_is_named_by_its_line() {
    for (text, phrase) in [
        ("[realms", "line 1"),
        ("[realms]\n}", "line 2: the } closes no group"),
        ("[realms]\nA = {\n[capaths]", "line 3: a group before it lacks its }"),
        ("module /lib/profile.so:x", "a module cannot be loaded"),
        ("[\0r\0", "UTF-8"),
        (&format!("[realms]\n{}", "a = {\n".repeat(99)), "too many"),
    ] {
        assert_fails(Config::parse(text), phrase);
    }
}

#[test]
fn files_are_included_in_order_and_not_for_ever() {
    let root = std::env::temp_dir().join(format!("gracchus-krb5-{}", std::process::id()));
    fs::create_dir_all(root.join("d")).unwrap();
    let write = |name: &str, text: String| fs::write(root.join(name), text).unwrap();
    let realm = |kdc: &str| format!("[realms]\nA = {{\nkdc = {kdc}\n}}\n");
    for name in ["d/2.conf", "d/1_a", "d/3.rpmsave", "d/.4.conf", "included", "later"] {
        write(name, realm(name.trim_start_matches("d/")));
    }
    let at = root.display();
    write("main", format!("includedir {at}/d/\n{}include {at}/included\n", realm("main")));
    write("circle", format!("include {at}/circle"));
    write("broken", format!("\ninclude {at}/missing"));
    let load = |names: &[&str]| Config::load(&Vec::from_iter(names.iter().map(|it| root.join(it))));

    let config = load(&["missing", "main", "later"]).unwrap();
    assert_eq!(kdcs(&config, "A"), ["1_a:88", "2.conf:88", "main:88", "included:88", "later:88"]);
    assert_eq!(kdcs(&load(&["d"]).unwrap(), "A"), ["1_a:88", "2.conf:88"]);
    assert_fails(load(&["circle"]), "includes itself");
    assert_fails(load(&["broken"]), &format!("line 2: {at}/missing cannot be read"));
    fs::remove_dir_all(&root).unwrap();
}
