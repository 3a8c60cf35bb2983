# shellcheck shell=bash
# What the judges share.

# shellcheck source=../../tests/support/shell/counterparts.sh source-path=SCRIPTDIR
source "$(dirname "${BASH_SOURCE[0]}")/../../tests/support/shell/counterparts.sh"
cd "$REPOSITORY" || exit

RDKAFKA_VERSION=0.40.0
JUDGES=$REPOSITORY/rdkafka/judges
# All that is fetched or built outside the workspace goes here.
WORK=$REPOSITORY/target/judges
# shellcheck disable=SC2034 # The judges use it.
KAFKA=$REPOSITORY/tests/cluster/kafka
export GRACCHUS_CLUSTER=judge-$$ GRACCHUS_CLUSTER_PORT=auto
# Trapped, a signal takes effect once the running command has ended and can start no more clusters.
trap 'exit 130' INT
trap 'exit 143' TERM
trap 'exit 129' HUP

step() {
    printf '\n== [%d s] %s\n' "$SECONDS" "$*"
    "$@"
}

bring_programs need jq conda=jq debian=jq fedora=jq

# Cargo for a package outside the workspace.
cargo_apart() {
    CARGO_TARGET_DIR=$WORK CARGO_INCREMENTAL=0 CARGO_PROFILE_DEV_DEBUG=false cargo "$@"
}

# Runs the Cargo command in the arguments, and prints what it built, as JSON.
built_by() { "$@" --quiet --message-format json-render-diagnostics; }

# Makes $1 a package that has the dependencies on standard input, at the workspace's own versions
# where it shares them.
new_package() {
    mkdir -p "$1/src"
    touch "$1/src/lib.rs"
    cp Cargo.lock "$1"
    printf '%s\n' '[package]' "name = \"$(basename "$1")\"" 'edition = "2024"' '[workspace]' \
        '[dependencies]' "$(cat)" >"$1/Cargo.toml"
}

# Prints what Cargo knows of the published rdkafka of version $1, and has it fetch the source.
published() {
    new_package "$WORK/fetched" <<<"rdkafka = \"=$1\""
    cargo metadata --quiet --format-version 1 --manifest-path "$WORK/fetched/Cargo.toml" |
        jq '.packages[] | select(.name == "rdkafka")'
}

published_source() { dirname "$(published "$RDKAFKA_VERSION" | jq -r .manifest_path)"; }

# Builds real/ with the arguments, which compiles librdkafka the first time.
build_real() { built_by cargo_apart build --manifest-path "$JUDGES/real/Cargo.toml" "$@"; }
