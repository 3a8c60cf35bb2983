//! The library's advice, put in terms of flags and settings.
//!
//! It works on text, because the library's warnings arrive as nothing else.

/// Each phrase has a space, so that the name of a topic is never taken for one.
const PHRASES: &[(&str, &str)] = &[
    ("raise max_response_bytes", "raise -X receive.message.max.bytes"),
    ("raise max_decompressed_bytes", "raise -X max.decompressed.bytes"),
    ("raise max_record_bytes", "raise -X max.request.size"),
    ("turn TLS on", "set security.protocol to SSL or SASL_SSL"),
    ("give credentials", "set security.protocol, sasl.mechanism and credentials"),
    ("as the ca_file (ssl.truststore.location)", "in ssl.ca.location"),
    ("give a ca_file", "set ssl.ca.location"),
    ("set server_name", "set ssl.server.name"),
    ("key_password (ssl.key.password)", "ssl.key.password"),
    ("key_store_password (ssl.keystore.password)", "ssl.keystore.password"),
    ("trust_store_password (ssl.truststore.password)", "ssl.truststore.password"),
    ("use GroupProtocol::Classic", "use -X group.protocol=classic"),
    ("set no instance_id", "set no group.instance.id"),
    (
        "heartbeat_interval must be shorter than session_timeout",
        "heartbeat.interval.ms must be less than session.timeout.ms",
    ),
    ("keep session_timeout", "keep -X session.timeout.ms"),
    ("no poll in max_poll_interval", "the output was not read within max.poll.interval.ms"),
    ("or turn idempotence off", "or set -X enable.idempotence=false"),
    (
        "delivery_timeout must be longer than linger",
        "delivery.timeout.ms must be more than linger.ms",
    ),
    ("seek, or choose a start or another strategy", "set -X auto.offset.reset=earliest|latest"),
    ("seek, or choose another strategy", "set -X auto.offset.reset=earliest|latest"),
    (
        "call reject_unreadable, or its records are released and come again",
        "add --reject-unreadable, or its records come again until they are out of deliveries",
    ),
    (
        "raise renew_locks_for or the group's share.record.lock.duration.ms",
        "the output took the record too slowly",
    ),
    ("give the share group an id of its own", "drop --share, or give --group another name"),
    (
        "a share consumer follows the configs of its group",
        "--share follows the group's configs, which --from and `gracchus configs group` set",
    ),
    ("seek to offset", "start at offset"),
    (
        "restore Checkpoint::merge of all the old shards' checkpoints",
        "give the same --shard as before, or another --checkpoint file",
    ),
];

pub fn reword(message: String) -> String {
    PHRASES.iter().fold(message, |message, (theirs, ours)| match message.contains(theirs) {
        true => message.replace(theirs, ours),
        false => message,
    })
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::path::Path;

    use super::*;

    fn source(path: &Path) -> String {
        match fs::read_dir(path) {
            Ok(entries) => entries.map(|entry| source(&entry.unwrap().path())).collect(),
            Err(_) => String::from_utf8_lossy(&fs::read(path).unwrap()).into_owned(),
        }
    }

    #[test]
    fn the_library_still_says_each_phrase() {
        let source = source(&Path::new(env!("CARGO_MANIFEST_DIR")).join("../src"));
        let unwrapped = String::from_iter(source.split("\\\n").map(str::trim_start));
        for (phrase, _) in PHRASES {
            assert!(phrase.contains(' ') && unwrapped.contains(phrase), "{phrase}");
        }
    }
}
