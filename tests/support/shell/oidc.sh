# shellcheck shell=bash
# A Kafka node that validates signed tokens, and the keys that tokens and assertions are signed with.

# Starts the node of $GRACCHUS_CLUSTER, which takes tokens for the audience "kafka" from the issuer
# $1, whose keys are at the URL $2. A session lasts exactly as long as its token.
start_validating_kafka() {
    local listener settings=()
    local handler=org.apache.kafka.common.security.oauthbearer.OAuthBearerValidatorCallbackHandler
    for listener in sasl_plaintext sasl_ssl; do
        settings+=(--set "listener.name.$listener.oauthbearer.sasl.server.callback.handler.class=$handler")
    done
    GRACCHUS_CLUSTER_PORT=auto GRACCHUS_CLUSTER_RUNNER=jars "$REPOSITORY/tests/cluster/kafka" start \
        --sasl --version 4.4.0 "${settings[@]}" \
        --set sasl.enabled.mechanisms=OAUTHBEARER \
        --set "sasl.oauthbearer.expected.issuer=$1" \
        --set "sasl.oauthbearer.jwks.endpoint.url=$2" \
        --set sasl.oauthbearer.expected.audience=kafka \
        --set sasl.oauthbearer.clock.skew.seconds=0 \
        --set connections.max.reauth.ms=3600000 \
        --set num.network.threads=1 \
        --jvm-flags "-Xmx512m ${QUICK_START_JVM_FLAGS[*]} -Dorg.apache.kafka.sasl.oauthbearer.allowed.urls=$2" \
        >/dev/null
}

# Makes $1.key, and a certificate for it in $1.pem. Further arguments go to `openssl req`.
make_signing_key() {
    local output
    output=$(openssl req -x509 -nodes -days 30 -subj "/CN=$1" -keyout "$1.key" -out "$1.pem" "${@:2}" 2>&1) ||
        fail "could not make the key $1: $output"
}

# Prints the JSON Web Key Set of the RSA key in $1.key, with $1 as its id.
key_set_of() {
    local modulus
    modulus=$(openssl rsa -in "$1.key" -noout -modulus | sed 's/.*=//; s/../\\x&/g')
    modulus=$(printf %b "$modulus" | openssl base64 -A | tr +/ -_ | tr -d =)
    printf '{"keys":[{"kty":"RSA","use":"sig","alg":"RS256","kid":"%s","n":"%s","e":"AQAB"}]}' "$1" "$modulus"
}
