# shellcheck shell=bash
# Fetches Kafka's jars and runs short-lived classes from them.

# Prints the class path of Kafka version $1, fetching it on first use.
classpath_of() {
    local pom=$CLUSTER_SCRIPTS/pom.xml options=("-Dkafka.version=$1") jars
    jars=$CACHE/kafka-$(fingerprint <"$pom")/$1
    ! is_before "$1" 2.4 || options+=(--activate-profiles before-2.4)
    fill_once "$jars" copy_jars "$pom" "${options[@]}" || fail "could not fetch Kafka $1"
    echo "$jars/*"
}

# Replaces this process with class $2 on class path $1, logging only errors.
exec_class() {
    local classpath=$1
    shift
    exec java "${QUICK_START_JVM_FLAGS[@]}" -Dorg.slf4j.simpleLogger.defaultLogLevel=error \
        -cp "$classpath" "$@"
}
