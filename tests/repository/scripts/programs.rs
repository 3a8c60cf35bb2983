//! What `tests/run` does about programs that are missing.

use std::process::Command;

use test_support::programs::{in_repository, output_of};

use super::sandbox::{Sandbox, assert_contains, complaint_of};

const RECORD_THE_CALL: &str = r#"echo "${0##*/} $*" >>"$SANDBOX/calls""#;
const INSTALL_KCAT: &str =
    r#"mkdir -p "$bin" && echo 'echo kcat got "$1"' >"$bin/kcat" && chmod +x "$bin/kcat""#;

/// A machine with only Rust.
fn machine_of_user(id: u32) -> Sandbox {
    let machine = Sandbox::new();
    machine.script("id", &format!("echo {id}"));
    machine.script("cargo", RECORD_THE_CALL);
    machine
}

fn script(machine: &Sandbox, path: &str) -> Command {
    let mut command = machine.command(in_repository(path));
    // PostgreSQL is also looked for off the `PATH`, where the machine that runs this may have it.
    command.env("GRACCHUS_POSTGRES", "unused");
    command
}

#[test]
fn what_cannot_be_brought_is_named_all_together_before_the_build() {
    let machine = machine_of_user(1000);

    let complaint = complaint_of(&mut script(&machine, "tests/run"));

    let kerberos = "krb5kdc, kdb5_util, kadmin.local, kinit";
    let others = "mvn, openssl, ps, python3";
    assert_contains(
        &complaint,
        &format!("brought: java, javac, keytool, kcat, {kerberos}, {others}\n"),
    );
    assert_contains(&complaint, "Install micromamba");
    assert_eq!(machine.take_lines("calls"), [""; 0]);
}

#[test]
fn the_line_to_install_it_is_for_this_machine() {
    for (manager, line) in [
        ("apt-get", "sudo apt-get satisfy 'kcat, openssl, procps'\n"),
        ("dnf", "sudo dnf install kcat openssl procps-ng\n"),
        ("brew", "brew install kcat\n    brew install micromamba"),
        ("micromamba", "micromamba install --channel conda-forge kafkacat openssl procps-ng\n"),
    ] {
        let machine = machine_of_user(1000);
        for program in ["java", "javac", "keytool", "mvn"] {
            machine.script(program, "echo openjdk 21.0.1");
        }
        machine.script("openssl", "echo LibreSSL 3.3.6");
        // It fails as it would without a network.
        machine.script(manager, "exit 1");
        machine.script("dpkg-deb", "exit 1");

        let mut prepare = script(&machine, "tests/prepare");
        assert_contains(&complaint_of(prepare.args(["kcat", "secure-kafka"])), line);
    }
}

#[test]
fn a_java_that_is_too_old_counts_as_missing() {
    for (runtime, compiler) in
        [("echo openjdk 11.0.2", "exit 0"), ("echo openjdk 17.0.2", "exit 2")]
    {
        let machine = machine_of_user(1000);
        machine.script("java", runtime);
        machine.script("javac", compiler);
        machine.stand_in("mvn");

        let complaint = complaint_of(script(&machine, "tests/prepare").arg("flink"));

        assert_contains(&complaint, "brought: java, javac, keytool\n");
    }
}

#[test]
fn root_uses_the_systems_packages() {
    for (manager, call) in [
        (
            "apt-get",
            "apt-get satisfy -qq --no-install-recommends -o DPkg::Lock::Timeout=120 -o DPkg::Use-Pty=false kcat",
        ),
        ("dnf", "dnf install --quiet --assumeyes kcat"),
    ] {
        let machine = machine_of_user(0);
        machine.script(manager, &format!("{RECORD_THE_CALL}; bin=$SANDBOX/bin; {INSTALL_KCAT}"));
        machine.script("micromamba", RECORD_THE_CALL);

        output_of(script(&machine, "tests/prepare").arg("kcat"));

        assert_eq!(machine.take_lines("calls").last().unwrap(), call);
    }
}

#[test]
fn an_ordinary_user_fills_a_cache_once() {
    let machine = machine_of_user(1000);
    machine.script("apt-get", RECORD_THE_CALL);
    let create = format!("{RECORD_THE_CALL}; bin=$5/bin; {INSTALL_KCAT}; touch \"$bin/curl\"");
    machine.script("micromamba", &create);

    for _ in 0..2 {
        output_of(script(&machine, "tests/prepare").arg("kcat"));
    }

    let [call] = machine.take_lines("calls").try_into().unwrap();
    assert!(call.starts_with("micromamba create") && call.ends_with("conda-forge kafkacat"));
    let offered = machine.path(".cache/gracchus/bin");
    assert_eq!(output_of(machine.command(offered.join("kcat")).arg("a b")), "kcat got a b");
    assert!(
        !offered.join("curl").exists(),
        "the package's other programs would hide the machine's"
    );
}

#[test]
fn an_optional_program_is_not_missed_and_an_unknown_counterpart_is() {
    let machine = machine_of_user(1000);

    output_of(script(&machine, "tests/prepare").arg("compose"));

    let complaint = complaint_of(script(&machine, "tests/prepare").arg("kafak"));
    assert_contains(&complaint, "no counterpart 'kafak'");
}

#[test]
fn a_package_that_conda_lacks_costs_no_other_and_leaves_nothing() {
    let machine = machine_of_user(1000);
    let create = format!(r#"[[ $* != *docker-compose* ]] || exit 1; bin=$5/bin; {INSTALL_KCAT}"#);
    machine.script("micromamba", &create);

    output_of(script(&machine, "tests/prepare").args(["compose", "kcat"]));

    assert!(machine.path(".cache/gracchus/bin/kcat").exists());
    let bin_and_one_root = machine.path(".cache/gracchus").read_dir().unwrap();
    assert_eq!(bin_and_one_root.count(), 2);
}
