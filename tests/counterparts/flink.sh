# shellcheck shell=bash
# Flink's Kafka connector, which says how it would shard partitions.

programs() {
    need_java
}

fetch() {
    tests/java/flink/owners --fetch-only
}
