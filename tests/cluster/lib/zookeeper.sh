# shellcheck shell=bash
# What a cluster needs before Kafka 3.5, the first to do all that the tests ask without ZooKeeper.

ZOOKEEPER_SESSION_SECONDS=6

needs_zookeeper() { is_before "$1" 3.5; }
has_zookeeper() { needs_zookeeper "$(recall version)"; }
zookeeper_address() { echo "127.0.0.1:$(controller_port 1)"; }

# Runs it as one more node, by the name of zookeeper.
start_zookeeper() {
    local user secret deadline=$((SECONDS + STARTUP_SECONDS))
    mkdir "$STATE/zookeeper"
    cat >"$STATE/zookeeper/server.properties" <<EOF
dataDir=$STATE/zookeeper/data
clientPortAddress=127.0.0.1
clientPort=$(controller_port 1)
admin.enableServer=false
forceSync=no
tickTime=500
EOF
    launch zookeeper org.apache.zookeeper.server.ZooKeeperServerMain
    until port_is_taken "$(controller_port 1)"; do
        check_still_running zookeeper
        ((SECONDS < deadline)) || fail_with_log zookeeper "did not serve within $STARTUP_SECONDS s"
        sleep 0.1
    done
    [[ $(recall security) == secure ]] || return 0
    for user in "${USERS[@]}"; do
        secret="[password=${user#*=}]"
        (LC_ALL=C.UTF-8 exec_class "$(recall classpath)" kafka.admin.ConfigCommand --alter \
            --zookeeper "$(zookeeper_address)" --entity-type users --entity-name "${user%%=*}" \
            --add-config "SCRAM-SHA-256=$secret,SCRAM-SHA-512=$secret") >>"$STATE/zookeeper/log" 2>&1 ||
            fail_with_log zookeeper "did not take a user"
    done
}

# A broker refuses to start while ZooKeeper holds the session of its former self.
outlive_session() {
    local ended
    [[ -f $STATE/killed-$1 ]] || return 0
    ended=$(($(recall "killed-$1") + ZOOKEEPER_SESSION_SECONDS + 2))
    while (($(date +%s) < ended)); do sleep 0.25; done
}

# These replace settings of the same names.
zookeeper_properties() {
    local authorizer=kafka.security.authorizer.AclAuthorizer
    cat <<EOF
process.roles=
broker.id=$1
zookeeper.connect=$(zookeeper_address)
zookeeper.session.timeout.ms=${ZOOKEEPER_SESSION_SECONDS}000
zookeeper.connection.timeout.ms=${STARTUP_SECONDS}000
controller.listener.names=
controller.quorum.voters=
EOF
    ! is_before "$(recall version)" 2.4 || authorizer=kafka.security.auth.SimpleAclAuthorizer
    [[ $(recall security) != secure ]] || echo "authorizer.class.name=$authorizer"
}
