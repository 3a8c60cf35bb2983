//! One file that holds the windows, the checkpoint and the prepared output, and changes as a whole.

use std::fs::{self, File};
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

use gracchus::Checkpoint;
use gracchus::sink::Prepared;
use serde::{Deserialize, Serialize};

use crate::Result;
use crate::windows::Windows;

#[derive(Default, Serialize, Deserialize)]
pub struct Saved {
    pub windows: Windows,
    pub checkpoint: Option<Checkpoint>,
    pub prepared: Option<Prepared>,
}

pub struct Store {
    path: PathBuf,
    /// A second process would abort what this one has prepared.
    _lock: File,
}

impl Store {
    pub fn open(path: &Path) -> Result<Self> {
        let path = std::path::absolute(path)?;
        let lock = File::create(beside(&path, ".lock"))
            .map_err(|error| format!("cannot write beside {}: {error}", path.display()))?;
        lock.try_lock().map_err(|error| format!("{} is in use: {error}", path.display()))?;
        Ok(Self { path, _lock: lock })
    }

    pub fn load(&self) -> Result<Saved> {
        let loaded: Result<Saved> = match fs::read(&self.path) {
            Ok(bytes) => serde_json::from_slice(&bytes).map_err(Into::into),
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(Saved::default()),
            Err(error) => Err(error.into()),
        };
        loaded.map_err(|error| format!("cannot read {}: {error}", self.path.display()).into())
    }

    /// The commit may follow only once a power cut could no longer bring the old file back.
    pub fn save(&self, saved: &Saved) -> Result {
        let temporary = beside(&self.path, ".tmp");
        let mut file = File::create(&temporary)?;
        file.write_all(&serde_json::to_vec(saved)?)?;
        file.sync_all()?;
        fs::rename(temporary, &self.path)?;
        if let Some(directory) = self.path.parent().filter(|_| cfg!(unix)) {
            File::open(directory)?.sync_all()?;
        }
        Ok(())
    }
}

fn beside(path: &Path, ending: &str) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push(ending);
    name.into()
}
