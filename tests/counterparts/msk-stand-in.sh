# shellcheck shell=bash
# The jars of AWS and Google, and a node that checks MSK's logins with AWS's signer.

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
}

start() {
    local listener=listener.name.sasl_plaintext plugins
    [[ -z ${GRACCHUS_MSK_CLUSTER-} ]] || return 0
    plugins=$("$REPOSITORY/tests/java/clouds/classpath")
    GRACCHUS_BROKER_PLUGINS=$plugins stand_in start --sasl \
        --set sasl.enabled.mechanisms=PLAIN \
        --set $listener.sasl.enabled.mechanisms=AWS_MSK_IAM,OAUTHBEARER \
        --set "$listener.aws_msk_iam.sasl.jaas.config=MskIamServer\$Module required;" \
        --set $listener.oauthbearer.sasl.server.callback.handler.class=MskTokenValidator \
        --set connections.max.reauth.ms=1500 >/dev/null
    echo "GRACCHUS_MSK_CLUSTER=${GRACCHUS_CLUSTER_PREFIX-}msk"
}

stop() {
    stand_in stop
}
