# shellcheck shell=bash
# The jars of AWS and Google, and a node that checks MSK's logins with AWS's signer.
# It also exports the metrics that clients push (KIP-714), which saves starting a node for that.

# The plug-ins are compiled for the newest Kafka.
stand_in() {
    GRACCHUS_CLUSTER=${GRACCHUS_CLUSTER_PREFIX-}msk GRACCHUS_CLUSTER_PORT=auto KAFKA_VERSION='' \
        GRACCHUS_CLUSTER_RUNNER=jars "$REPOSITORY/tests/cluster/kafka" "$@"
}

programs() {
    need_java
}

fetch() {
    tests/java/clouds/classpath >/dev/null
    tests/java/telemetry/classpath >/dev/null
}

start() {
    local listener=listener.name.sasl_plaintext plugins
    [[ -z ${GRACCHUS_MSK_CLUSTER-} ]] || return 0
    plugins=$("$REPOSITORY/tests/java/clouds/classpath")
    plugins+=:$("$REPOSITORY/tests/java/telemetry/classpath")
    GRACCHUS_BROKER_PLUGINS=$plugins stand_in start --sasl \
        --set sasl.enabled.mechanisms=PLAIN \
        --set $listener.sasl.enabled.mechanisms=AWS_MSK_IAM,OAUTHBEARER \
        --set "$listener.aws_msk_iam.sasl.jaas.config=MskIamServer\$Module required;" \
        --set $listener.oauthbearer.sasl.server.callback.handler.class=MskTokenValidator \
        --set metric.reporters=FileExporter \
        --set "file.exporter.directory=$PWD" \
        --set connections.max.reauth.ms=1500 >/dev/null
    echo "GRACCHUS_MSK_CLUSTER=${GRACCHUS_CLUSTER_PREFIX-}msk"
    echo "GRACCHUS_EXPORTING_KAFKA=$(stand_in bootstrap)"
    echo "GRACCHUS_EXPORTED_METRICS=$PWD"
}

stop() {
    stand_in stop
}
