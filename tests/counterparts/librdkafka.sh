# shellcheck shell=bash
# The list of a current librdkafka's settings, since a system's kcat may be years behind.

RDKAFKA_SYS=4.11.1
LIST=$CACHE/librdkafka-of-rdkafka-sys-$RDKAFKA_SYS

fetch() {
    fill_once "$LIST" copy_list
}

start() {
    echo "GRACCHUS_LIBRDKAFKA_SETTINGS=$LIST/CONFIGURATION.md"
}

# The crate holds librdkafka's source. Cargo unpacks it, and nothing is built.
copy_list() {
    local manifest
    mkdir -p "$1" "$1.crate/src" && touch "$1.crate/src/lib.rs" || return
    printf '%s\n' '[workspace]' '[package]' 'name = "list"' 'edition = "2021"' '[dependencies]' \
        "rdkafka-sys = { version = \"=$RDKAFKA_SYS\", default-features = false }" >"$1.crate/Cargo.toml"
    manifest=$(cargo metadata --quiet --format-version 1 --manifest-path "$1.crate/Cargo.toml" |
        grep -o '[^"]*/rdkafka-sys-[^"/]*/Cargo.toml') || return
    cp "${manifest%/*}/librdkafka/CONFIGURATION.md" "$1"
}
