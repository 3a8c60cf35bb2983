//! Gathers the history, in memory and in a file.

use std::fs::{self, File};
use std::io::{self, LineWriter, Write};
use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard};

use crate::history::{CONDUCTOR, Entry, Fact, now};

#[derive(Clone)]
pub struct Journal {
    entries: Arc<Mutex<Vec<Entry>>>,
    file: Arc<Mutex<LineWriter<File>>>,
}

impl Journal {
    pub fn create(path: &Path) -> io::Result<Self> {
        let file = Arc::new(Mutex::new(LineWriter::new(File::create(path)?)));
        Ok(Self { entries: Arc::default(), file })
    }

    pub fn add(&self, entry: Entry) {
        let line = serde_json::to_string(&entry).unwrap();
        writeln!(self.file.lock().unwrap(), "{line}").expect("cannot write the history");
        self.entries().push(entry);
    }

    pub fn tell(&self, fact: Fact) {
        if let Fact::Fault(what) = &fact {
            eprintln!("{what}");
        }
        self.add(Entry { at: now(), by: CONDUCTOR, fact });
    }

    pub fn entries(&self) -> MutexGuard<'_, Vec<Entry>> {
        self.entries.lock().unwrap()
    }
}

pub fn read(path: &Path) -> io::Result<Vec<Entry>> {
    fs::read_to_string(path)?.lines().map(|line| Ok(serde_json::from_str(line)?)).collect()
}
