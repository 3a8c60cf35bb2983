# shellcheck shell=bash
# The three nodes that most tests share.

programs() {
    need_java
    need ps conda=procps-ng debian=procps fedora=procps-ng
}

fetch() {
    tests/cluster/kafka fetch
}

start() {
    local bootstrap
    [[ -z ${KAFKA_BOOTSTRAP_SERVERS-} ]] || return 0
    bootstrap=$(GRACCHUS_CLUSTER=${GRACCHUS_CLUSTER_PREFIX}shared GRACCHUS_CLUSTER_PORT=auto \
        "$REPOSITORY/tests/cluster/kafka" start --nodes 3)
    echo "KAFKA_BOOTSTRAP_SERVERS=$bootstrap"
}

# Also ends the clusters that tests have started for themselves and could not stop.
stop() {
    local name status=0
    for name in $("$REPOSITORY/tests/cluster/kafka" list); do
        [[ $name == "$GRACCHUS_CLUSTER_PREFIX"* ]] || continue
        GRACCHUS_CLUSTER=$name "$REPOSITORY/tests/cluster/kafka" stop || status=1
    done
    return "$status"
}
