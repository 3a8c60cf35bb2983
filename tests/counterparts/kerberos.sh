# shellcheck shell=bash
# MIT's KDC, and a node that takes GSSAPI. The KDC serves three realms: the node is in KAFKA.TEST,
# which trusts NEAR.TEST, which trusts FAR.TEST. A second KDC has the same data and a wrong clock.

REALMS=(KAFKA.TEST NEAR.TEST FAR.TEST)
CIPHERS='aes256-sha1:normal aes128-sha1:normal aes256-sha2:normal aes128-sha2:normal'

kerberos_cluster() {
    GRACCHUS_CLUSTER=${GRACCHUS_CLUSTER_PREFIX-}kerberos GRACCHUS_CLUSTER_PORT=auto \
        GRACCHUS_CLUSTER_RUNNER=jars KAFKA_VERSION='' "$REPOSITORY/tests/cluster/kafka" "$@"
}

programs() {
    local from_debian='krb5-kdc, krb5-admin-server, krb5-user'
    # Installed by root, Debian's packages write /etc/krb5.conf, so they are the last resort.
    ((EUID != 0)) || [[ $(usable_sources) != *conda* ]] || from_debian=
    need_java
    need 'krb5kdc kdb5_util kadmin.local kinit' conda=krb5 debian="$from_debian" \
        fedora='krb5-server krb5-workstation'
}

fetch() {
    kerberos_cluster fetch
}

# Prints the settings of a KDC that listens on the port $1.
kdc_settings() {
    local realm plugin
    printf '%s\n' '[kdcdefaults]' 'kdc_listen = ""' "kdc_tcp_listen = 127.0.0.1:$1" \
        '[logging]' "default = FILE:$PWD/kdc.log" \
        '[domain_realm]' '.kafka.test = KAFKA.TEST' \
        '[capaths]' 'FAR.TEST = {' 'KAFKA.TEST = NEAR.TEST' '}' '[realms]'
    for realm in "${REALMS[@]}"; do
        printf '%s\n' "$realm = {" "database_name = $PWD/$realm" \
            "key_stash_file = $PWD/$realm.key" "supported_enctypes = $CIPHERS" \
            'max_renewable_life = 1d' '}'
    done
    # Debian's programs, unpacked into the cache, look for their plugins under /usr.
    for plugin in "$CACHE"/programs.*/root/usr/lib/*/krb5/plugins/kdb; do
        [[ ! -d $plugin ]] || printf '%s\n' '[dbmodules]' "db_module_dir = $plugin"
    done
}

client_settings() {
    local realm
    printf '%s\n' '[libdefaults]' 'default_realm = KAFKA.TEST' 'udp_preference_limit = 1' \
        "default_ccache_name = FILE:$PWD/default.cache" \
        'dns_lookup_kdc = false' 'dns_canonicalize_hostname = false' '[realms]'
    for realm in "${REALMS[@]}"; do
        printf '%s\n' "$realm = {" "kdc = $1" '}'
    done
}

administer() { kadmin.local -p admin -r "$@" >/dev/null; }

# Lets the clients of the realm $1 use the realm $2.
trust() {
    local realm password
    password=$(od -An -N16 -tx1 /dev/urandom | tr -d ' \n')
    for realm; do
        administer "$realm" add_principal -pw "$password" "krbtgt/$2@$1"
    done
}

# Starts a KDC named $1, with the further options given, and prints its address.
start_kdc() {
    local port
    # Only binding a port shows that it is free.
    for _ in {1..5}; do
        port=$((20000 + RANDOM % 5000))
        kdc_settings "$port" >"$1.conf"
        # shellcheck disable=SC2046 # Each realm is an option of its own.
        if KRB5_KDC_PROFILE=$PWD/$1.conf krb5kdc -P "$PWD/$1.pid" "${@:2}" \
            $(printf -- '-r %s ' "${REALMS[@]}") &>>kdc.log; then
            echo "127.0.0.1:$port"
            return
        fi
    done
    fail "The KDC did not start: $(cat kdc.log)"
}

broker_login() {
    echo "com.sun.security.auth.module.Krb5LoginModule required isInitiator=false storeKey=true" \
        "useKeyTab=true keyTab=\"$PWD/broker.keytab\" principal=\"kafka/$1@KAFKA.TEST\";"
}

# Principals whose first part is `billing` may do everything, and others nothing.
start_node() {
    # shellcheck disable=SC2016 # The dollars are Kafka's.
    kerberos_cluster start --sasl \
        --jvm-flags "-Xmx512m ${QUICK_START_JVM_FLAGS[*]} -Djava.security.krb5.conf=$KRB5_CONFIG" \
        --set sasl.enabled.mechanisms=GSSAPI --set sasl.kerberos.service.name=kafka \
        --set "listener.name.sasl_plaintext.gssapi.sasl.jaas.config=$(broker_login 127.0.0.1)" \
        --set "listener.name.sasl_ssl.gssapi.sasl.jaas.config=$(broker_login broker.kafka.test)" \
        --set 'sasl.kerberos.principal.to.local.rules=RULE:[1:$1],RULE:[2:$1]' \
        --set authorizer.class.name=org.apache.kafka.metadata.authorizer.StandardAuthorizer \
        --set 'super.users=User:ANONYMOUS;User:billing' \
        --set connections.max.reauth.ms=1500 >/dev/null
}

start() {
    local realm name kdc skewed_kdc
    echo "Starting a KDC" >&2
    export KRB5_CONFIG=$PWD/krb5.conf KRB5_KDC_PROFILE=$PWD/kdc.conf
    export KRB5CCNAME=FILE:$PWD/default.cache
    kdc_settings 0 >kdc.conf
    client_settings 127.0.0.1:0 >krb5.conf
    for realm in "${REALMS[@]}"; do
        kdb5_util -r "$realm" -P "$RANDOM$RANDOM" create -s >/dev/null
    done
    trust NEAR.TEST KAFKA.TEST
    trust FAR.TEST NEAR.TEST
    for name in kafka/127.0.0.1 kafka/broker.kafka.test billing; do
        administer KAFKA.TEST add_principal -randkey "$name"
        administer KAFKA.TEST ktadd -k "$PWD/broker.keytab" "$name"
    done
    kdc=$(start_kdc kdc)
    skewed_kdc=$(start_kdc skewed-kdc -T 3600)
    client_settings "$kdc" >krb5.conf
    kinit -k -t broker.keytab billing
    start_node
    printf '%s\n' "KRB5_CONFIG=$KRB5_CONFIG" "KRB5CCNAME=$KRB5CCNAME" \
        "GRACCHUS_KDC_DIRECTORY=$PWD" "GRACCHUS_KDC=$kdc" "GRACCHUS_SKEWED_KDC=$skewed_kdc" \
        "GRACCHUS_KERBEROS_CLUSTER=${GRACCHUS_CLUSTER_PREFIX-}kerberos"
}

stop() {
    local file
    for file in ./*.pid; do
        [[ ! -f $file ]] || kill "$(cat "$file")" || true
    done
    kerberos_cluster stop
}
