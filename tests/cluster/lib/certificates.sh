# shellcheck shell=bash
# Makes the certificates of a secure cluster: NAME.pem, and its key in NAME.key.

OPENSSL_SETTINGS=$CLUSTER_SCRIPTS/settings/certificates.cnf
KEY_PASSWORD=key-secret

# Fills the new directory $1.
make_certificates() (
    has openssl || fail "openssl is missing; tests/prepare brings it"
    mkdir -p "$1/issued"
    cd "$1" || exit
    touch issued/index
    echo 01 >issued/serial

    make_root ca
    make_root other-ca
    issue intermediate P-256 ca authority intermediate

    issue broker RSA ca broker broker
    issue broker-expired P-256 ca broker broker -startdate 200101000000Z -enddate 210101000000Z
    issue broker-elsewhere P-256 ca broker_elsewhere elsewhere.test
    sign_itself self-signed
    sign_itself self-signed-expired -startdate 200101000000Z -enddate 210101000000Z
    make_old_fashioned_certificates

    issue client-rsa RSA ca client client
    issue client-p256 P-256 ca client client
    issue client-p384 P-384 ca client client
    issue client-p521 P-521 ca client client
    issue client-untrusted P-256 other-ca client client
    issue client-chain P-256 intermediate client client
    cat intermediate.pem >>client-chain.pem
    issue_version_1 client-v1 RSA ca client
    quietly openssl pkcs8 -topk8 -v2 aes-256-cbc -passout "pass:$KEY_PASSWORD" \
        -in client-rsa.key -out client-rsa-encrypted.key
    quietly openssl pkey -traditional -in client-rsa.key -out client-rsa-pkcs1.key
    quietly openssl pkey -traditional -in client-p256.key -out client-p256-sec1.key

    # Brokers read PEM only from 2.7 on.
    for name in broker broker-expired broker-elsewhere version-1 common-name; do
        quietly openssl pkcs12 -export -inkey "$name.key" -in "$name.pem" \
            -passout "pass:$KEY_PASSWORD" -out "$name.keystore"
    done
    quietly keytool -importcert -noprompt -file ca.pem -storetype PKCS12 \
        -storepass "$KEY_PASSWORD" -keystore ca.truststore
    rm -r issued
)

# Brokers' certificates that Java accepts and rustls alone would not, and impostors of each.
make_old_fashioned_certificates() {
    make_root forged-ca ca
    issue constrained P-256 ca constrained_authority constrained
    local issuer purpose
    for issuer in ca other-ca forged-ca intermediate constrained; do
        issue_version_1 "version-1-by-$issuer" P-256 "$issuer" localhost
        issue "common-name-by-$issuer" P-256 "$issuer" no_names localhost
        cat "$issuer.pem" >>"version-1-by-$issuer.pem"
        cat "$issuer.pem" >>"common-name-by-$issuer.pem"
    done
    issue_version_1 version-1 RSA ca localhost
    issue_version_1 version-1-expired P-256 ca localhost 0
    issue common-name P-256 ca no_names localhost
    issue common-name-expired P-256 ca no_names localhost -startdate 200101000000Z -enddate 210101000000Z
    issue common-name-of-client P-256 ca client localhost
    for purpose in netscape_client for_signing for_serving; do
        issue "common-name-$purpose" P-256 ca "$purpose" localhost
    done
    issue common-name-of-address P-256 ca no_names 127.0.0.1
    issue common-name-wildcard P-256 ca no_names '*.example.test'
    issue common-name-twice P-256 ca no_names first.test/CN=last.test -preserveDN
    issue common-name-and-address P-256 ca address_only localhost
    issue common-name-and-other-host P-256 ca broker_elsewhere localhost
    issue common-name-within-constraints P-256 constrained no_names a.example.test
    cat constrained.pem >>common-name-within-constraints.pem

    issue broker-sibling P-256 ca broker broker
    for issuer in broker version-1; do
        issue "child-of-$issuer" P-256 "$issuer" broker child
        cat "$issuer.pem" >>"child-of-$issuer.pem"
    done
}

# Makes $1.key, where $2 is RSA or a curve.
make_key() {
    if [[ $2 == RSA ]]; then
        quietly openssl genpkey -algorithm RSA -pkeyopt rsa_keygen_bits:2048 -out "$1.key"
    else
        quietly openssl genpkey -algorithm EC -pkeyopt "ec_paramgen_curve:$2" -out "$1.key"
    fi
}

# Its common name is $2, or else $1.
make_root() {
    make_key "$1" P-256
    quietly openssl req -config "$OPENSSL_SETTINGS" -new -x509 -extensions authority -days 365 \
        -key "$1.key" -subj "/CN=${2-$1}" -out "$1.pem"
}

make_request() {
    local name=$1 key_type=$2 common_name=$3
    make_key "$name" "$key_type"
    quietly openssl req -config "$OPENSSL_SETTINGS" -new -key "$name.key" -subj "/CN=$common_name" \
        -out issued/request
}

# Further arguments go to `openssl ca`.
issue() {
    local name=$1 key_type=$2 issuer=$3 extensions=$4 common_name=$5
    make_request "$name" "$key_type" "$common_name"
    quietly openssl ca -config "$OPENSSL_SETTINGS" -batch -notext -extensions "$extensions" \
        -cert "$issuer.pem" -keyfile "$issuer.key" -in issued/request -out "$name.pem" "${@:6}"
}

# A broker's certificate that is marked as an authority, as `openssl req -x509` does by default.
sign_itself() {
    make_request "$1" P-256 "$1"
    quietly openssl ca -config "$OPENSSL_SETTINGS" -batch -notext -extensions self_signed \
        -selfsign -keyfile "$1.key" -in issued/request -out "$1.pem" "${@:2}"
}

issue_version_1() {
    local name=$1 key_type=$2 issuer=$3 common_name=$4 days=${5-365}
    local signing=(-in issued/request -CA "$issuer.pem" -CAkey "$issuer.key" -set_serial "1000$RANDOM"
        -days "$days" -out "$name.pem")
    make_request "$name" "$key_type" "$common_name"
    # From OpenSSL 3.2 on, only this option gives version 1. Before, it is the default.
    openssl req -config "$OPENSSL_SETTINGS" -x509v1 "${signing[@]}" 2>/dev/null ||
        quietly openssl x509 -req "${signing[@]}"
}

quietly() {
    local output
    output=$("$@" 2>&1) || fail "$* failed: $output"
}
