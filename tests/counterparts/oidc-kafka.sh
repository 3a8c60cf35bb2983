# shellcheck shell=bash
# A node that validates signed tokens. Tests issue those themselves, with the key that is made here.

# shellcheck source=../support/shell/oidc.sh source-path=SCRIPTDIR
source "$REPOSITORY/tests/support/shell/oidc.sh"

export GRACCHUS_CLUSTER=${GRACCHUS_CLUSTER_PREFIX-}oidc

programs() {
    need_java
    need openssl conda=openssl debian=openssl fedora=openssl
}

fetch() {
    tests/java/oidc/log-in --fetch-only
}

start() {
    make_signing_key issuer -newkey rsa:2048
    key_set_of issuer >keys.json
    start_validating_kafka https://issuer.test "file://$PWD/keys.json"
    echo "GRACCHUS_OIDC_CLUSTER=$GRACCHUS_CLUSTER"
    echo "GRACCHUS_OIDC_ISSUER_KEY=$PWD/issuer.key"
}

stop() {
    "$REPOSITORY/tests/cluster/kafka" stop
}
