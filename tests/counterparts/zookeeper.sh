# shellcheck shell=bash
# ZooKeeper, where old deployments keep their offsets.

POM=$REPOSITORY/tests/java/zookeeper/pom.xml

jars() { echo "$CACHE/zookeeper-$(fingerprint <"$POM")"; }

programs() {
    need_java
}

fetch() {
    fill_once "$(jars)" copy_jars "$POM" || fail "could not fetch ZooKeeper"
}

# Only a file can keep it on loopback.
run_on_port() {
    printf '%s\n' dataDir=./data clientPortAddress=127.0.0.1 "clientPort=$1" admin.enableServer=false \
        forceSync=no >zoo.cfg
    exec java "${QUICK_START_JVM_FLAGS[@]}" -Xmx128m -cp "$(jars)/*" \
        org.apache.zookeeper.server.ZooKeeperServerMain ./zoo.cfg
}

start() {
    serve zookeeper run_on_port PORT
    echo "GRACCHUS_ZOOKEEPER=127.0.0.1:$PORT"
}

stop() {
    stop_serving
}
