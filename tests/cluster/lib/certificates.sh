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

    issue client-rsa RSA ca client client
    issue client-p256 P-256 ca client client
    issue client-p384 P-384 ca client client
    issue client-p521 P-521 ca client client
    issue client-untrusted P-256 other-ca client client
    issue client-chain P-256 intermediate client client
    cat intermediate.pem >>client-chain.pem
    issue_version_1 client-v1
    quietly openssl pkcs8 -topk8 -v2 aes-256-cbc -passout "pass:$KEY_PASSWORD" \
        -in client-rsa.key -out client-rsa-encrypted.key
    quietly openssl pkey -traditional -in client-rsa.key -out client-rsa-pkcs1.key
    quietly openssl pkey -traditional -in client-p256.key -out client-p256-sec1.key

    # Brokers read PEM only from 2.7 on.
    for name in broker broker-expired broker-elsewhere; do
        quietly openssl pkcs12 -export -inkey "$name.key" -in "$name.pem" \
            -passout "pass:$KEY_PASSWORD" -out "$name.keystore"
    done
    quietly keytool -importcert -noprompt -file ca.pem -storetype PKCS12 \
        -storepass "$KEY_PASSWORD" -keystore ca.truststore
    rm -r issued
)

# Makes $1.key, where $2 is RSA or a curve.
make_key() {
    if [[ $2 == RSA ]]; then
        quietly openssl genpkey -algorithm RSA -pkeyopt rsa_keygen_bits:2048 -out "$1.key"
    else
        quietly openssl genpkey -algorithm EC -pkeyopt "ec_paramgen_curve:$2" -out "$1.key"
    fi
}

make_root() {
    make_key "$1" P-256
    quietly openssl req -config "$OPENSSL_SETTINGS" -new -x509 -extensions authority -days 365 \
        -key "$1.key" -subj "/CN=$1" -out "$1.pem"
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
    local signing=(-in issued/request -CA ca.pem -CAkey ca.key -set_serial 1000 -days 365 -out "$1.pem")
    make_request "$1" RSA client
    # From OpenSSL 3.2 on, only this option gives version 1. Before, it is the default.
    openssl req -config "$OPENSSL_SETTINGS" -x509v1 "${signing[@]}" 2>/dev/null ||
        quietly openssl x509 -req "${signing[@]}"
}

quietly() {
    local output
    output=$("$@" 2>&1) || fail "$* failed: $output"
}
