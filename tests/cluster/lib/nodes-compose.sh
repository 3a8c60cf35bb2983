# shellcheck shell=bash
# Runs nodes as the containers of docker-compose.yml. lifecycle.sh says what a runner provides.
#
# Compose only creates and removes them. Its own `kill` passes over a paused container.

runner_fetch() {
    docker image inspect "apache/kafka:$1" >/dev/null 2>&1 || docker pull "apache/kafka:$1" >&2
}

nodes_create() {
    local node
    # Containers outlive a restart of the machine, which the cluster's state does not.
    nodes_destroy
    # The image's user is not the one who owns this checkout.
    chmod -R a+rX "$CLUSTER_SCRIPTS/settings" 2>/dev/null || true
    compose create >&2
    if (($(recall nodes) == 1)); then
        remember_container 1 kafka
    else
        remember_container network network
        node_start network
        for node in $(all_nodes); do
            remember_container "$node" "kafka-$node"
        done
    fi
}

nodes_destroy() {
    local output
    # Without an engine nothing runs, and the next start of this name removes what is left.
    output=$(compose down --volumes --timeout 0 2>&1) || ! engine_answers ||
        fail "could not remove the containers: $output"
}

node_state() {
    local status
    status=$(docker inspect --format '{{.State.Status}}' "$(container_of "$1")") || return
    case $status in
        running) echo running ;;
        paused) echo frozen ;;
        *) echo stopped ;;
    esac
}

node_start() { docker start "$(container_of "$1")" >/dev/null; }
node_signal() { docker kill --signal "$2" "$(container_of "$1")" >/dev/null; }
node_freeze() { docker pause "$(container_of "$1")" >/dev/null; }
node_thaw() { docker unpause "$(container_of "$1")" >/dev/null; }
node_log() { docker logs "$(container_of "$1")" 2>&1; }

container_of() { recall "container-$1"; }

remember_container() {
    local id
    id=$(compose ps --all --quiet "$2")
    [[ -n $id ]] || fail "Compose has created no container for $2"
    remember "container-$1" "$id"
}

compose() {
    local program profile=one-node ports
    program=$(compose_program) || fail "Docker Compose 2 is missing"
    ports=$(client_port 1)
    if (($(recall nodes) == 3)); then
        profile=three-nodes ports+=-$(client_port 3)
    fi
    # Compose removes only the containers of the profiles that it is given.
    [[ $1 != down ]] || profile=one-node,three-nodes
    # All users of a machine share its engine, so the project's name has the user's id.
    # shellcheck disable=SC2086 # The program may be two words.
    KAFKA_VERSION=$(recall version) \
    GRACCHUS_CLUSTER_ID=$(recall cluster-id) \
    GRACCHUS_PORTS=$ports \
    GRACCHUS_EXTRA_SETTINGS=$(recall extra-settings) \
    GRACCHUS_JVM_FLAGS=$(recall jvm-flags) \
    GRACCHUS_CPUS=$(recall cpus) \
    COMPOSE_PROFILES=$profile \
        $program --file "$REPOSITORY/docker-compose.yml" --project-name "gracchus-$UID-$CLUSTER_NAME" "$@"
}
