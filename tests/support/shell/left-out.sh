# shellcheck shell=bash
# Reads tests/needs, which names the tests that not every machine or Kafka can run.

# shellcheck source=../../cluster/lib/versions.sh source-path=SCRIPTDIR
source "$REPOSITORY/tests/cluster/lib/versions.sh"
# shellcheck source=../../cluster/lib/docker.sh source-path=SCRIPTDIR
source "$REPOSITORY/tests/cluster/lib/docker.sh"

# Prints what is lacking for the need $1, or nothing.
lack_of() {
    case $1 in
        [0-9]*) ! is_before "${KAFKA_VERSION:-$NEWEST_VERSION}" "$1" || echo "Kafka $1" ;;
        compose) compose_program >/dev/null || echo 'Docker Compose 2' ;;
        dev-full) [[ -c /dev/full ]] || echo /dev/full ;;
        ipv6) has_ipv6 || echo 'IPv6 on loopback' ;;
        ipv6-localhost) { has_ipv6 && localhost_has_ipv6; } || echo 'localhost to name ::1' ;;
        microsocks | tinyproxy) has "$1" || echo "$1" ;;
        *) fail "tests/needs names the unknown need '$1'" ;;
    esac
}

# Only Linux is commonly set up without these.
has_ipv6() { [[ $OSTYPE != linux* ]] || grep -qs '^0*1 ' /proc/net/if_inet6; }
localhost_has_ipv6() { ! has getent || [[ $(getent hosts localhost) == *::1\ * ]]; }

# Of the tests' names in $1, prints those that cannot run, each with what it lacks.
tests_left_out() {
    local need part lack
    while read -r need part; do
        [[ $need != '#'* && -n $need ]] || continue
        [[ $1 == *"$part"* ]] || fail "tests/needs names '$part', which no test's name contains"
        lack=$(lack_of "$need") || exit
        [[ -z $lack ]] || grep -F -- "$part" <<<"$1" | sed "s/\$/ needs $lack/"
    done <"$REPOSITORY/tests/needs" | sort -u -k 1,1
}
