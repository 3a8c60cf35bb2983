# shellcheck shell=bash
# Runs nodes as local JVMs. lifecycle.sh says what a runner provides.

runner_fetch() {
    classpath_of "$1" >/dev/null
}

nodes_create() {
    local classpath node
    { has java && has ps; } || fail "java or ps is missing; tests/prepare brings them"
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
        kill_node "$node"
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
            -Djava.net.preferIPv4Stack=true -Djava.io.tmpdir="$STATE/$node" \
            -Dorg.slf4j.simpleLogger.showDateTime=true \
            -Dorg.slf4j.simpleLogger.dateTimeFormat=HH:mm:ss.SSS \
            -cp "$(recall classpath)${GRACCHUS_BROKER_PLUGINS:+:$GRACCHUS_BROKER_PLUGINS}" \
            "$main_class" "$STATE/$node/server.properties"
    ) </dev/null >>"$STATE/$node/log" 2>&1 &
    remember "$node/pid" $!
    disown
    set +m
    # Until its exec, the child cannot be recognised as the node.
    while kill -0 $! 2>/dev/null && node_is "$node" stopped; do
        sleep 0.02
    done
}

# Pids are reused, so the process must also name this node's settings file.
node_state() {
    local process=
    has ps || return
    [[ ! -s $STATE/$1/pid ]] || process=$(ps -ww -o stat= -o args= -p "$(recall "$1/pid")") || true
    case $process in
        T*" $STATE/$1/server.properties") echo frozen ;;
        *" $STATE/$1/server.properties") echo running ;;
        *) echo stopped ;;
    esac
}

node_signal() { kill -s "$2" "$(recall "$1/pid")"; }
node_freeze() { node_signal "$1" STOP; }
node_thaw() { node_signal "$1" CONT; }
node_log() { cat "$STATE/$1/log"; }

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

# What follows the shared settings is for the clusters that only jars can run.
server_properties() {
    local node=$1 endpoints
    sh "$CLUSTER_SCRIPTS/settings/print" "$node" "$(recall nodes)" "$(recall port)" 127.0.0.1 "$STATE/$node/data"
    endpoints=PLAINTEXT://127.0.0.1:$(client_port "$node")$(added_endpoints)
    security_properties
    if has_zookeeper; then
        zookeeper_properties "$node"
        printf '%s\n' "listeners=$endpoints" "advertised.listeners=$endpoints"
    elif [[ $(recall security) != none ]]; then
        echo "listeners=$endpoints,CONTROLLER://127.0.0.1:$(controller_port "$node")"
        echo "advertised.listeners=$endpoints"
    fi
    recall extra-settings
}
