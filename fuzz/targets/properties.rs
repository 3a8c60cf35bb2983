//! Properties files in any encoding, with the login configurations and references inside them.
#![no_main]

use std::path::Path;
use std::{env, fs, process};

use gracchus::Settings;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let path = env::temp_dir().join(format!("gracchus-fuzz-{}.properties", process::id()));
    fs::write(&path, input).unwrap();
    let read = Settings::from_file(&path);
    resolve_within(&path, input);
    fs::remove_file(&path).unwrap();
    let Ok(settings) = read else { return };
    let settings = settings.clone().merge(settings);
    // TLS would open whatever files the input names.
    if !settings.get("security.protocol").is_some_and(|protocol| protocol.contains("SSL")) {
        gracchus_fuzz::connect(settings.client());
    }
});

/// Takes the input for a value whose references can reach only the file that holds the input.
fn resolve_within(path: &Path, input: &[u8]) {
    let path = path.to_str().unwrap();
    let value = String::from_utf8_lossy(input).replace('@', path);
    let settings = Settings::from_pairs([
        ("config.providers", "f,e"),
        ("config.providers.f.class", "FileConfigProvider"),
        ("config.providers.f.param.allowed.paths", path),
        ("config.providers.e.class", "EnvVarConfigProvider"),
        ("config.providers.e.param.allowlist.pattern", "PATH"),
        ("client.id", &value),
    ]);
    assert!(settings.unwrap().get("client.id").is_some());
}
