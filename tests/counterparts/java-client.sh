# shellcheck shell=bash
# Kafka's Java client, which judges ours. Tests start it themselves; see tests/java/README.md.

programs() {
    need_java
}

fetch() {
    tests/java/oracle --compile-only
}
