//! Keys and values for rdkafka's API. Each line is a byte that picks a key, and then its value.
#![no_main]

use gracchus_rdkafka::ClientConfig;

const KEYS: &str = include_str!("../../rdkafka/tests/facade/client/keys.txt");

// No client is created, as it would connect to whatever the input names.
libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let keys = Vec::from_iter(KEYS.lines().skip(1).filter_map(|line| line.split(' ').nth(1)));
    for (pick, value) in input.split(|byte| *byte == b'\n').filter_map(<[u8]>::split_first) {
        let value = String::from_utf8_lossy(value);
        let key = keys.get(usize::from(*pick)).copied().unwrap_or(&value);
        let mut config = ClientConfig::new();
        let Ok(checked) = config.set(key, &*value).create_native_config() else { continue };
        // What is read back is itself a valid value. Blanks read back as nothing, which is no value.
        if let Some(spelt) = checked.get(key).ok().filter(|spelt| !spelt.is_empty()) {
            config.set(key, spelt).create_native_config().unwrap();
        }
    }
});
