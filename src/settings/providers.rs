//! Java's config providers, which put a file's or a variable's text in place of `${name:path:key}`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use regex_lite::Regex;

use super::values::Reason;
use super::{Settings, file, properties};

pub(super) const PROVIDERS: &str = "config.providers";
/// These two limits are for all the values of one source together.
const MAX_REFERENCES: usize = 256;
const MAX_TOTAL_BYTES: usize = 4 << 20;
/// What people call the providers that Kafka has. No password is meant to hold such a reference.
const USUAL_NAMES: [&str; 4] = ["file", "env", "dir", "directory"];

pub(super) struct Providers {
    /// By their names, with the reason if one cannot be used.
    declared: BTreeMap<String, Result<Provider, Reason>>,
    references: usize,
    bytes: usize,
}

enum Provider {
    File(AllowedPaths),
    Directory(AllowedPaths),
    /// With the pattern that a variable's whole name must match.
    Environment(Option<Regex>),
}

/// Empty if all are allowed.
struct AllowedPaths(Vec<PathBuf>);

/// Why a value keeps a reference.
#[derive(Clone)]
pub(super) struct Unresolved {
    pub reason: Reason,
    /// Otherwise it may be a password that only looks like one.
    pub is_surely_reference: bool,
}

impl Providers {
    pub fn of(settings: &Settings) -> Self {
        let names = settings.given(PROVIDERS).unwrap_or_default().split(',').map(str::trim);
        let declared = names.map(|name| (name.to_owned(), Provider::new(settings, name)));
        let declared = declared.filter(|(name, _)| !name.is_empty()).take(MAX_REFERENCES).collect();
        Self { declared, references: 0, bytes: 0 }
    }

    /// As in Java, a reference that cannot be resolved stays, and what one brings is not searched
    /// for more.
    pub fn resolve(&mut self, value: &str) -> (String, Option<Unresolved>) {
        let (mut resolved, mut rest) = (String::new(), value);
        let mut fault: Option<Unresolved> = None;
        while let Some((before, inside, after)) = next_reference(rest) {
            match self.look_up(inside) {
                Ok(text) => resolved.extend([before, &text]),
                Err(unresolved) => {
                    resolved.push_str(&rest[..rest.len() - after.len()]);
                    fault = fault.filter(|first| first.is_surely_reference).or(Some(unresolved));
                }
            }
            rest = after;
        }
        resolved.push_str(rest);
        // Java trims every value, which is how a secret loses its file's last line break.
        (resolved.trim_matches(|c| c <= ' ').to_owned(), fault)
    }

    fn look_up(&mut self, inside: &str) -> Result<String, Unresolved> {
        let (name, rest) = inside.split_once(':').unwrap_or_default();
        let (path, key) = rest.split_once(':').unwrap_or(("", rest));
        let Some(provider) = self.declared.get(name) else {
            let reason = format!("{PROVIDERS} does not list its provider");
            return Err(Unresolved { reason, is_surely_reference: USUAL_NAMES.contains(&name) });
        };
        let fault = |reason| Unresolved { reason, is_surely_reference: true };
        self.references += 1;
        if self.references > MAX_REFERENCES || self.bytes > MAX_TOTAL_BYTES {
            return Err(fault("it is past the limit of 256 references that bring 4 MiB".into()));
        }
        let text = provider.as_ref().map_err(Reason::clone).and_then(|it| it.get(path, key));
        text.inspect(|text| self.bytes += text.len()).map_err(fault)
    }
}

pub(super) fn has_reference(value: &str) -> bool {
    next_reference(value).is_some()
}

/// Gives what is before the first reference, inside its braces, and after it.
fn next_reference(text: &str) -> Option<(&str, &str, &str)> {
    let mut rest = text;
    loop {
        let (inside, after) = rest.split_once("${")?.1.split_once('}')?;
        if inside.contains(':') {
            let start = text.len() - after.len() - inside.len() - "${}".len();
            return Some((&text[..start], inside, after));
        }
        rest = after;
    }
}

/// Whether a key under `config.providers.` is one that a provider of ours reads.
pub(super) fn is_read(name: &str) -> bool {
    let endings = [".class", ".param.allowed.paths", ".param.allowlist.pattern"];
    name == PROVIDERS || endings.iter().any(|ending| name.ends_with(ending))
}

impl Provider {
    fn new(settings: &Settings, name: &str) -> Result<Self, Reason> {
        let key = |ending| format!("{PROVIDERS}.{name}.{ending}");
        let about = |ending, reason: &str| format!("{} {reason}", settings.label(&key(ending)));
        let paths = || {
            let list = settings.given(&key("param.allowed.paths")).unwrap_or_default();
            AllowedPaths::new(list).map_err(|reason| about("param.allowed.paths", reason))
        };
        let class = settings.given(&key("class")).ok_or_else(|| about("class", "is not set"))?;
        // The package is left out, as shaded jars change it.
        match class.trim().rsplit('.').next() {
            Some("FileConfigProvider") => paths().map(Self::File),
            Some("DirectoryConfigProvider") => paths().map(Self::Directory),
            Some("EnvVarConfigProvider") => {
                // A blank pattern counts, and allows nothing.
                let pattern = settings.deferred.get(&key("param.allowlist.pattern"));
                let pattern = pattern.map(|(_, it)| Regex::new(&format!("^(?:{})$", it.expose())));
                let fault = |_| about("param.allowlist.pattern", "is no regular expression");
                pattern.transpose().map(Self::Environment).map_err(fault)
            }
            _ => Err(about("class", "is not Kafka's provider for files, directories or variables")),
        }
    }

    /// A reason quotes no part of the reference, which is a part of a value.
    fn get(&self, path: &str, key: &str) -> Result<String, Reason> {
        match self {
            Self::File(allowed) => {
                let text = read(&allowed.admit(path)?)?;
                let mut found = None;
                for property in properties::parse(&text, |_| false) {
                    let bad_escape = |line| format!("line {line} of its file has a bad \\u");
                    found =
                        Some(property.map_err(bad_escape)?).filter(|it| it.key == key).or(found);
                }
                found.map(|it| it.value).ok_or_else(|| "its file does not have the key".into())
            }
            Self::Directory(_) if Path::new(key).file_name() != Some(key.as_ref()) => {
                Err("its key is not the name of a file".into())
            }
            Self::Directory(allowed) => read(&allowed.admit(allowed.admit(path)?.join(key))?),
            Self::Environment(_) if !path.is_empty() => Err("a variable has no path".into()),
            Self::Environment(Some(pattern)) if !pattern.is_match(key) => {
                Err("allowlist.pattern does not allow its variable".into())
            }
            Self::Environment(_) => {
                std::env::var(key).map_err(|_| "its variable is not set, or is not UTF-8".into())
            }
        }
    }
}

/// Only a regular file is opened, since a pipe or a terminal may never end.
fn read(path: &Path) -> Result<String, Reason> {
    match path.metadata() {
        Ok(metadata) if !metadata.is_file() => Err("its file is not a regular one".into()),
        _ => file::read_text(path).map_err(|reason| format!("its file {reason}")),
    }
}

impl AllowedPaths {
    fn new(list: &str) -> Result<Self, &'static str> {
        if list.is_empty() {
            return Ok(Self(Vec::new()));
        }
        let paths = list.split(',').map(|path| match Path::new(path.trim()) {
            path if !path.is_absolute() => Err("has a path that is not absolute"),
            path => path.canonicalize().map_err(|_| "has a path that does not exist"),
        });
        paths.collect::<Result<_, _>>().map(Self)
    }

    /// Links and `..` are followed first, so that neither leads out of an allowed directory.
    fn admit(&self, path: impl AsRef<Path>) -> Result<PathBuf, Reason> {
        let real = path.as_ref().canonicalize();
        let real = real.map_err(|cause| format!("its path cannot be read: {cause}"))?;
        let is_allowed = self.0.is_empty() || self.0.iter().any(|root| real.starts_with(root));
        if is_allowed { Ok(real) } else { Err("allowed.paths does not allow its path".into()) }
    }
}
