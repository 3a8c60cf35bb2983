//! AWS's config and credentials files. A client reads them only once a broker has answered, so the
//! parser is taken in by its path.
#![no_main]

#[path = "../../src/security/sasl/aws/profile_file.rs"]
mod profile_file;

use profile_file::{Kind, Sections, parse};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let text = String::from_utf8_lossy(input);
    for kind in [Kind::Config, Kind::Credentials] {
        let [plain, windows] = [text.to_string(), text.replace('\n', "\r\n")].map(|text| {
            let mut profiles = Sections::new();
            parse(&text, kind, &mut profiles).map(|()| profiles)
        });
        assert_eq!(plain, windows);
    }
});
