# shellcheck shell=bash
# Apicurio, a schema registry that also has Confluent's API. It keeps its schemas in memory.

POM=$REPOSITORY/tests/java/apicurio/pom.xml

jars() { echo "$CACHE/apicurio-$(fingerprint <"$POM")"; }

unpack() {
    copy_jars "$POM" "$1" && tar -xzf "$1"/*.tar.gz -C "$1" && rm "$1"/*.tar.gz
}

programs() {
    need_java
}

fetch() {
    fill_once "$(jars)" unpack || fail "could not fetch Apicurio"
}

start() {
    [[ -z ${GRACCHUS_APICURIO-} ]] || return 0
    serve apicurio java "${QUICK_START_JVM_FLAGS[@]}" -Xmx512m -Dquarkus.http.host=127.0.0.1 \
        -Dquarkus.http.port=PORT -jar "$(jars)"/*-runner.jar
    echo "GRACCHUS_APICURIO=http://127.0.0.1:$PORT/apis/ccompat/v6"
}

stop() {
    stop_serving
}
