//! A directory in which OpenSSL and keytool make files from the node's certificates.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use test_support::programs::output_of;

use super::cluster::Secure;
use super::credentials::{KEY_PASSWORD, NON_ASCII_PASSWORD, STORE_PASSWORD};

pub struct Workshop(PathBuf);

impl Workshop {
    /// It starts with a copy of the node's files.
    pub fn new(kafka: &Secure) -> Self {
        let name = format!("workshop-{:016x}", fastrand::u64(..));
        let workshop = Self(PathBuf::from(env!("CARGO_TARGET_TMPDIR")).join(name));
        output_of(Command::new("cp").arg("-R").args([kafka.file("."), workshop.0.clone()]));
        workshop
    }

    /// The script has the passwords in `$KEY`, `$STORE` and `$NON_ASCII`.
    pub fn run(&self, script: &str) -> &Self {
        let quick_keytool = "keytool() { command keytool -J-XX:TieredStopAtLevel=1 \"$@\"; }";
        let mut shell = Command::new("bash");
        shell.args(["-euc", &format!("{quick_keytool}\n{script}")]).current_dir(&self.0);
        shell.envs([("KEY", KEY_PASSWORD), ("STORE", STORE_PASSWORD)]);
        output_of(shell.envs([("NON_ASCII", NON_ASCII_PASSWORD), ("LC_ALL", "C.UTF-8")]));
        self
    }

    pub fn file(&self, name: &str) -> PathBuf {
        self.0.join(name)
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.file(name)).unwrap()
    }

    pub fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        fs::write(self.file(name), bytes).unwrap();
    }
}

impl Drop for Workshop {
    fn drop(&mut self) {
        let _ = fs::remove_dir_all(&self.0);
    }
}
