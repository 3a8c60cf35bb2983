# shellcheck shell=bash
# Runs nodes as local JVMs. nodes-compose.sh defines the same nodes_* and node_* functions.

nodes_create() {
    local classpath node
    command -v java >/dev/null || fail "Java 17 or later is needed where no Docker engine runs"
    classpath=$(classpath_of "$(recall version)")
    remember classpath "$classpath"
    for node in $(all_nodes); do
        mkdir "$STATE/$node"
        server_properties "$node" >"$STATE/$node/server.properties"
    done
    if has_zookeeper; then start_zookeeper; else format_storage; fi
}

format_storage() {
    local node formatter formatters=() user users=()
    while read -r user; do
        users+=("$user")
    done < <(scram_arguments)
    for node in $(all_nodes); do
        # Java decodes its arguments, and so the passwords, by the locale.
        LC_ALL=C.UTF-8 exec_class "$(recall classpath)" kafka.tools.StorageTool format \
            --cluster-id "$(recall cluster-id)" ${users[@]+"${users[@]}"} \
            --config "$STATE/$node/server.properties" >"$STATE/$node/log" 2>&1 &
        formatters+=($!)
    done
    local formatted=true
    for formatter in "${formatters[@]}"; do
        wait "$formatter" || formatted=false
    done
    $formatted || fail "could not format the storage: $(tail -n 20 "$STATE"/*/log)"
}

nodes_destroy() {
    local node
    for node in $(all_nodes) zookeeper; do
        node_kill "$node"
    done
}

node_start() {
    ! has_zookeeper || outlive_session "$1"
    launch "$1" kafka.Kafka
}

launch() {
    local node=$1 main_class=$2 pinning=() flags
    [[ -z $(recall cpus) ]] || pinning=(taskset --cpu-list "$(recall cpus)")
    read -r -a flags <<<"$(recall jvm-flags)"
    # A process group of its own keeps the caller's Ctrl-C away from the node.
    set -m
    (
        close_inherited_files
        exec nohup ${pinning[@]+"${pinning[@]}"} java ${flags[@]+"${flags[@]}"} \
            -Djava.net.preferIPv4Stack=true \
            -Dorg.slf4j.simpleLogger.showDateTime=true \
            -Dorg.slf4j.simpleLogger.dateTimeFormat=HH:mm:ss.SSS \
            -cp "$(recall classpath)" "$main_class" "$STATE/$node/server.properties"
    ) </dev/null >>"$STATE/$node/log" 2>&1 &
    remember "$node/pid" $!
    disown
    set +m
    # Until its exec, the child cannot be recognised as the node.
    while kill -0 $! 2>/dev/null && ! node_is_running "$node"; do
        sleep 0.02
    done
}

# Pids are reused, so the process must also name this node's settings file.
node_is_running() {
    [[ -s $STATE/$1/pid ]] &&
        [[ $(ps -ww -o args= -p "$(recall "$1/pid")") == *" $STATE/$1/server.properties" ]]
}

node_kill() {
    node_is_running "$1" || return 0
    signal_and_wait "$1" KILL || fail "node $1 outlived SIGKILL"
    remember "$1/killed" "$(date +%s)"
}

node_shut_down() {
    signal_and_wait "$1" TERM || node_kill "$1"
}

node_freeze() {
    signal_running "$1" STOP
}

node_thaw() {
    signal_running "$1" CONT
}

node_log() {
    cat "$STATE/$1/log"
}

signal_running() {
    node_is_running "$1" || fail "node $1 of cluster '$CLUSTER_NAME' does not run"
    kill -s "$2" "$(recall "$1/pid")"
}

signal_and_wait() {
    local node=$1 signal=$2 deadline=$((SECONDS + SHUTDOWN_SECONDS))
    node_is_running "$node" || return 0
    kill -s "$signal" "$(recall "$node/pid")" 2>/dev/null || true
    while node_is_running "$node"; do
        ((SECONDS < deadline)) || return 1
        sleep 0.05
    done
}

# A node outlives its caller, and must not keep the caller's locks or pipes open.
close_inherited_files() {
    local path descriptor
    for path in /dev/fd/*; do
        descriptor=${path##*/}
        if ((descriptor > 2)); then
            eval "exec $descriptor>&-"
        fi
    done
}

server_properties() {
    local node=$1 endpoints
    endpoints=PLAINTEXT://127.0.0.1:$(client_port "$node")$(added_endpoints)
    cat "$CLUSTER_SCRIPTS/settings/common.properties" "$CLUSTER_SCRIPTS/settings/$(layout).properties"
    cat <<EOF
broker.rack=rack-$node
log.dirs=$STATE/$node/data
listeners=$endpoints
advertised.listeners=$endpoints
EOF
    security_properties
    if has_zookeeper; then zookeeper_properties "$node"; else kraft_properties "$node" "$endpoints"; fi
    recall extra-settings
}

kraft_properties() {
    local node=$1 endpoints=$2 voter voters=()
    for voter in $(all_nodes); do
        voters+=("$voter@127.0.0.1:$(controller_port "$voter")")
    done
    cat <<EOF
node.id=$node
controller.quorum.voters=$(comma_separated "${voters[@]}")
listeners=$endpoints,CONTROLLER://127.0.0.1:$(controller_port "$node")
EOF
}
