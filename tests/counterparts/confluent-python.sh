# shellcheck shell=bash
# Confluent's Python client with its serializers, and protoc to give it descriptors.

PACKAGES=('confluent-kafka[avro,json,protobuf]==2.16.2' grpcio-tools)

programs() {
    need_python
}

fetch() {
    fetch_python_packages confluent "${PACKAGES[@]}"
}

start() {
    echo "GRACCHUS_CONFLUENT_PYTHON=$(python_packages confluent "${PACKAGES[@]}")"
}
