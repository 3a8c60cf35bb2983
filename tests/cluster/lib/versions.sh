# shellcheck shell=bash
# Compares Kafka's versions.

# shellcheck disable=SC2034 # The scripts that source this use it.
NEWEST_VERSION=4.4.0

# Succeeds if version $1, such as 2.8.2, is older than $2, such as 3.5.
is_before() {
    ! printf '%s\n' "$2" "$1" | sort -C -t . -k 1,1n -k 2,2n -k 3,3n
}
