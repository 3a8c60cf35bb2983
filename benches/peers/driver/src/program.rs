//! How a peer's program is built and started, by toolchain.

use std::env;
use std::ffi::OsString;
use std::process::Command;

use anyhow::{Context, Result};

use crate::process::output_of;

pub enum Program {
    /// A member of this workspace.
    Cargo { package: &'static str, reported_crates: &'static [&'static str] },
}

impl Program {
    pub fn build(&self) -> Result<()> {
        let Self::Cargo { package, .. } = self;
        output_of(Command::new("cargo").args(["build", "--release", "--package", package]))?;
        Ok(())
    }

    /// The words that start it, before those of the job.
    pub fn command_line(&self) -> Result<Vec<OsString>> {
        let Self::Cargo { package, .. } = self;
        Ok(vec![env::current_exe()?.with_file_name(package).into()])
    }

    pub fn versions(&self) -> Result<Vec<String>> {
        let Self::Cargo { reported_crates, .. } = self;
        reported_crates.iter().copied().map(locked_version).collect()
    }
}

fn locked_version(name: &str) -> Result<String> {
    let id = output_of(Command::new("cargo").args(["pkgid", name]))?;
    let (_, version) = id.rsplit_once(['@', '#']).context("unexpected package id")?;
    Ok(format!("{name} {version}"))
}
