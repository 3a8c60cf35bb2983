# shellcheck shell=bash
# The listeners and users that --tls, --sasl and --secure add to a node.

# Name, protocol, distance from the cluster's first port, and key store.
SECURE_LISTENERS='ssl SSL 1 broker
mtls SSL 2 broker
mtls_1_2 SSL 4 broker
expired SSL 5 broker-expired
elsewhere SSL 6 broker-elsewhere
sasl_plaintext SASL_PLAINTEXT 7
sasl_ssl SASL_SSL 8 broker
sasl_mtls SASL_SSL 9 broker
version_1 SSL 10 version-1
common_name SSL 11 common-name'

# SASLprep would change zoe's password, and Kafka does not apply it.
USERS=(alice=alice-secret nobody=nobody-secret zoe=pässwörd-密码-ª)

# Prints the cluster's rows of SECURE_LISTENERS.
added_listeners() {
    case $(recall security) in
        tls) grep '^ssl ' <<<"$SECURE_LISTENERS" ;;
        sasl) grep -E '^sasl_(plaintext|ssl) ' <<<"$SECURE_LISTENERS" ;;
        secure) echo "$SECURE_LISTENERS" ;;
    esac
}

listener_address() {
    local name distance host=127.0.0.1
    # Their certificates have no address.
    [[ $1 != version_1 && $1 != common_name ]] || host=localhost
    while read -r name _ distance _; do
        if [[ $name == "$1" ]]; then
            echo "$host:$(($(recall port) + distance))"
            return
        fi
    done < <(added_listeners)
    fail_usage "cluster '$CLUSTER_NAME' has no listener '$1'"
}

# Prints what `listeners` and `advertised.listeners` gain, each entry after a comma.
added_endpoints() {
    local name
    while read -r name _; do
        printf ',%s://%s' "$name" "$(listener_address "$name")"
    done < <(added_listeners)
}

security_properties() {
    local name protocol key_store protocols=PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT
    [[ $(recall security) != none ]] || return 0
    while read -r name protocol _ key_store; do
        protocols+=,$name:$protocol
        [[ $protocol != *SSL ]] ||
            echo "listener.name.$name.ssl.keystore.location=$STATE/certificates/$key_store.keystore"
        [[ $protocol != SASL* ]] || login_properties "listener.name.$name"
    done < <(added_listeners)
    cat <<EOF
listener.security.protocol.map=$protocols
ssl.keystore.type=PKCS12
ssl.keystore.password=$KEY_PASSWORD
ssl.truststore.type=PKCS12
ssl.truststore.password=$KEY_PASSWORD
ssl.truststore.location=$STATE/certificates/ca.truststore
EOF
    [[ $(recall security) == secure ]] || return 0
    cat "$CLUSTER_SCRIPTS/settings/secure.properties"
    # A replica can move only between two directories. Other nodes keep one, as most brokers do.
    echo "log.dirs=$STATE/1/data,$STATE/1/more-data"
    # KRaft refused to start with this before.
    is_before "$(recall version)" 3.6 || echo delegation.token.secret.key=delegation-secret
}

login_properties() {
    local user passwords='' modules=org.apache.kafka.common.security
    for user in "${USERS[@]}"; do
        passwords+=" user_${user%%=*}=\"$(java_escaped "${user#*=}")\""
    done
    cat <<EOF
$1.plain.sasl.jaas.config=$modules.plain.PlainLoginModule required$passwords;
$1.scram-sha-256.sasl.jaas.config=$modules.scram.ScramLoginModule required;
$1.scram-sha-512.sasl.jaas.config=$modules.scram.ScramLoginModule required;
$1.oauthbearer.sasl.jaas.config=$modules.oauthbearer.OAuthBearerLoginModule required unsecuredLoginStringClaim_sub="broker";
EOF
}

# Kafka reads its settings as Latin-1.
java_escaped() {
    printf %s "$1" | iconv -f UTF-8 -t UTF-16BE | od -An -v -tx1 | tr -d ' \n' | sed 's/..../\\u&/g'
}

# Prints the storage formatter's arguments that add the users, one a line.
scram_arguments() {
    local user mechanism
    [[ $(recall security) == secure ]] || return 0
    for user in "${USERS[@]}"; do
        for mechanism in SCRAM-SHA-256 SCRAM-SHA-512; do
            echo "--add-scram=$mechanism=[name=${user%%=*},password=${user#*=}]"
        done
    done
}
