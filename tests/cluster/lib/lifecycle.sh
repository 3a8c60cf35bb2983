# shellcheck shell=bash
# What killing, freezing and restarting a node mean, whichever runner runs it.
#
# A runner, nodes-jars.sh or nodes-compose.sh, only provides these:
#
#   runner_fetch VERSION           Downloads what it runs
#   nodes_create, nodes_destroy    Set up all nodes without starting them, and remove them
#   node_state N                   Prints running, frozen or stopped
#   node_start N                   For a stopped node
#   node_signal N TERM|KILL        KILL also reaches a frozen node, without letting it run first
#   node_freeze N, node_thaw N     For a running node, and for a frozen one
#   node_log N

# A runner that cannot tell ends the script, so that no fault is left out unnoticed.
node_is() {
    local state
    state=$(node_state "$1") || fail "cannot tell whether node $1 of cluster '$CLUSTER_NAME' runs"
    [[ $state == "$2" ]]
}

node_becomes() {
    local deadline=$((SECONDS + SHUTDOWN_SECONDS))
    until node_is "$1" "$2"; do
        ((SECONDS < deadline)) || return 1
        sleep 0.05
    done
}

kill_node() {
    ! node_is "$1" stopped || return 0
    # The signal fails if the node has just ended by itself.
    node_signal "$1" KILL || true
    node_becomes "$1" stopped || fail "node $1 outlived SIGKILL"
    remember "killed-$1" "$(date +%s)"
}

shut_node_down() {
    ! node_is "$1" stopped || return 0
    thaw_node "$1"
    node_signal "$1" TERM || true
    node_becomes "$1" stopped || kill_node "$1"
}

freeze_node() {
    ! node_is "$1" stopped || fail "node $1 of cluster '$CLUSTER_NAME' does not run"
    node_is "$1" frozen || node_freeze "$1"
    node_becomes "$1" frozen || fail "node $1 did not freeze"
}

thaw_node() {
    ! node_is "$1" stopped || fail "node $1 of cluster '$CLUSTER_NAME' does not run"
    node_is "$1" running || node_thaw "$1"
}

# Waits until each of the given nodes answers and knows as many brokers as were given.
wait_until_serving() {
    local node deadline=$((SECONDS + STARTUP_SECONDS))
    for node; do
        until (($(brokers_known_at "$(client_port "$node")") >= $#)); do
            check_still_running "$@"
            ((SECONDS < deadline)) || fail_with_log "$node" "did not serve within $STARTUP_SECONDS s"
            sleep 0.25
        done
    done
}

check_still_running() {
    local node
    for node; do
        ! node_is "$node" stopped || fail_with_log "$node" "exited"
    done
}

fail_with_log() {
    node_log "$1" | tail -n 40 >&2 || true
    fail "node $1 of cluster '$CLUSTER_NAME' $2"
}
