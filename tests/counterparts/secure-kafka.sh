# shellcheck shell=bash
# A node with TLS, SASL and an authorizer. It runs from jars on every machine.

secure_cluster() {
    GRACCHUS_CLUSTER=${GRACCHUS_CLUSTER_PREFIX-}secure GRACCHUS_CLUSTER_PORT=auto \
        GRACCHUS_CLUSTER_RUNNER=jars "$REPOSITORY/tests/cluster/kafka" "$@"
}

# The `openssl` of macOS is LibreSSL, which lacks options that the certificates are made with.
is_openssl() { [[ $(openssl version) == OpenSSL* ]]; }

programs() {
    need_java
    need ps conda=procps-ng debian=procps fedora=procps-ng
    need openssl check=is_openssl conda=openssl debian=openssl fedora=openssl
}

fetch() {
    secure_cluster fetch
}

start() {
    [[ -z ${GRACCHUS_SECURE_CLUSTER-} ]] || return 0
    secure_cluster start --secure >/dev/null
    echo "GRACCHUS_SECURE_CLUSTER=${GRACCHUS_CLUSTER_PREFIX}secure"
}

stop() {
    secure_cluster stop
}
