# shellcheck shell=bash
# OpenTelemetry's Java API, which reads and writes trace context as a Java service would.

programs() {
    need_java
}

fetch() {
    tests/java/otel/propagate --fetch-only
}
