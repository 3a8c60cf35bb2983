# shellcheck shell=bash
# Compares Kafka's versions.

# Succeeds if version $1, such as 2.8.2, is older than $2, such as 3.5.
is_before() {
    local major minor
    IFS=. read -r major minor _ <<<"$1"
    ((major < ${2%.*} || (major == ${2%.*} && minor < ${2#*.})))
}
