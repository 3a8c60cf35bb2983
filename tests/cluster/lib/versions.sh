# shellcheck shell=bash
# Compares Kafka's versions.

# shellcheck disable=SC2034 # The scripts that source this use it.
NEWEST_VERSION=4.4.0

# Succeeds if version $1, such as 2.8.2, is older than $2, such as 3.5.
is_before() {
    local major minor
    IFS=. read -r major minor _ <<<"$1"
    ((major < ${2%.*} || (major == ${2%.*} && minor < ${2#*.})))
}
