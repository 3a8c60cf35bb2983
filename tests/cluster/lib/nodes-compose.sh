# shellcheck shell=bash
# Runs nodes as containers. nodes-jars.sh defines the same nodes_* and node_* functions.

nodes_create() {
    compose create >&2
}

nodes_destroy() {
    compose down --volumes --timeout 0 >&2
}

node_start() {
    compose start "$(service_of "$1")" >&2
}

node_is_running() {
    [[ -n $(compose ps --quiet --status running "$(service_of "$1")") ]]
}

node_kill() {
    if node_is_running "$1"; then
        compose kill "$(service_of "$1")" >&2
    fi
}

node_shut_down() {
    compose stop --timeout "$SHUTDOWN_SECONDS" "$(service_of "$1")" >&2
}

node_freeze() {
    compose pause "$(service_of "$1")" >&2
}

node_thaw() {
    compose unpause "$(service_of "$1")" >&2
}

node_log() {
    compose logs --no-log-prefix "$(service_of "$1")"
}

service_of() {
    if [[ $(layout) == one-node ]]; then echo kafka; else echo "kafka-$1"; fi
}

compose() {
    local program=(docker compose)
    docker compose version >/dev/null 2>&1 || program=(docker-compose)
    KAFKA_VERSION=$(recall version) \
    GRACCHUS_CLUSTER_ID=$(recall cluster-id) \
    GRACCHUS_PORT_1=$(client_port 1) \
    GRACCHUS_PORT_2=$(client_port 2) \
    GRACCHUS_PORT_3=$(client_port 3) \
    GRACCHUS_EXTRA_SETTINGS=$(recall extra-settings) \
    GRACCHUS_JVM_FLAGS=$(recall jvm-flags) \
    GRACCHUS_CPUS=$(recall cpus) \
        "${program[@]}" --file "$CLUSTER_SCRIPTS/../../docker-compose.yml" \
        --project-name "gracchus-$CLUSTER_NAME" --profile "$(layout)" "$@"
}
