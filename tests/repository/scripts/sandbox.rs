//! A directory that holds all that a script reads and writes outside the repository.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use test_support::kafka::oracle::unique_name;
use test_support::programs::in_repository;

/// What the scripts may take for granted on any machine.
const BASICS: &str = "awk basename bash cat chmod cksum cut date dirname env getconf grep ls mkdir mktemp \
                      mv nohup od paste rm sed seq sh sleep sort tail touch tr";

pub struct Sandbox(PathBuf);

impl Sandbox {
    /// Its `PATH` has only the basics.
    pub fn new() -> Self {
        let sandbox = Self(Path::new(env!("CARGO_TARGET_TMPDIR")).join(unique_name("sandbox")));
        fs::create_dir_all(sandbox.path("bin")).unwrap();
        BASICS.split_whitespace().for_each(|program| sandbox.lend(program));
        sandbox
    }

    /// Adds one of this machine's programs to the `PATH`.
    pub fn lend(&self, program: &str) {
        let directories = std::env::var_os("PATH").unwrap();
        let mut paths =
            std::env::split_paths(&directories).map(|directory| directory.join(program));
        let path = paths.find(|path| path.is_file()).unwrap_or_else(|| panic!("no {program}"));
        self.link(program, &path);
    }

    /// Adds a file of `stand_ins` to the `PATH`.
    pub fn stand_in(&self, program: &str) {
        self.link(program, &in_repository("tests/repository/scripts/stand_ins").join(program));
    }

    /// Adds a program that runs these lines to the `PATH`.
    pub fn script(&self, program: &str, lines: &str) {
        // A file that this process had open for writing could be busy in another test's child.
        let write = r#"printf '#!/usr/bin/env bash\n%s\n' "$1" >"$0" && chmod +x "$0""#;
        let mut shell = Command::new("sh");
        shell.args(["-c", write]).arg(self.path("bin").join(program)).arg(lines);
        assert!(shell.status().unwrap().success());
    }

    pub fn command(&self, program: impl AsRef<Path>) -> Command {
        let mut command = Command::new(program.as_ref());
        command.env_clear().env("PATH", self.path("bin")).stdin(Stdio::null());
        command.envs(["HOME", "TMPDIR", "SANDBOX"].map(|name| (name, &self.0)));
        command
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.join(name)
    }

    pub fn touch(&self, name: &str) {
        fs::write(self.path(name), "").unwrap();
    }

    /// The lines that have been added to a file since the last call.
    pub fn take_lines(&self, name: &str) -> Vec<String> {
        let text = fs::read_to_string(self.path(name)).unwrap_or_default();
        self.touch(name);
        text.lines().map(String::from).collect()
    }

    fn link(&self, program: &str, path: &Path) {
        symlink(path, self.path("bin").join(program)).unwrap();
    }
}

impl Drop for Sandbox {
    fn drop(&mut self) {
        let _ = fs::remove_dir_all(&self.0);
    }
}

/// What a command that must fail says.
pub fn complaint_of(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(!output.status.success(), "{command:?} succeeded");
    String::from_utf8(output.stderr).unwrap()
}

#[track_caller]
pub fn assert_contains(text: &str, part: &str) {
    assert!(text.contains(part), "no {part:?} in:\n{text}");
}
