//! Properties files in any encoding, with the login configurations and addresses inside them.
#![no_main]

use std::{env, fs, process};

use gracchus::Settings;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let path = env::temp_dir().join(format!("gracchus-fuzz-{}.properties", process::id()));
    fs::write(&path, input).unwrap();
    let read = Settings::from_file(&path);
    fs::remove_file(&path).unwrap();
    let Ok(settings) = read else { return };
    let settings = settings.clone().merge(settings);
    // TLS would open whatever files the input names.
    if !settings.get("security.protocol").is_some_and(|protocol| protocol.contains("SSL")) {
        gracchus_fuzz::connect(settings.client());
    }
});
