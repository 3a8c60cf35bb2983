# shellcheck shell=bash
# Flink and its Kafka connector, which judge shards, watermarks and prepared transactions.

programs() {
    need_java
}

fetch() {
    tests/java/flink/ask --fetch-only
}
