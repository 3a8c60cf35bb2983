# shellcheck shell=bash
# A throw-away PostgreSQL, for the test of examples/postgres.rs.

# Debian keeps the server's programs off the PATH.
for directory in /usr/lib/postgresql/*/bin; do
    PATH=$PATH:$directory
done

# PostgreSQL refuses to run as root.
as_owner() {
    if ((EUID == 0)); then runuser -u postgres -- "$(type -P "$1")" "${@:2}"; else "$@"; fi
}

programs() {
    local from_conda=postgresql
    # The user `postgres`, who stands in for root, could not read root's cache.
    ((EUID != 0)) || from_conda=
    [[ -n ${GRACCHUS_POSTGRES-} ]] ||
        need 'initdb pg_ctl postgres' conda="$from_conda" debian=postgresql fedora=postgresql-server
}

start() {
    local password port
    [[ -z ${GRACCHUS_POSTGRES-} ]] || return 0
    echo "Starting PostgreSQL" >&2
    # Other users of the machine can reach the port, and a superuser can run programs.
    password=$(od -An -N16 -tx1 /dev/urandom | tr -d ' \n')
    echo "$password" >password
    ((EUID != 0)) || chown postgres . password
    as_owner initdb --pgdata data --username gracchus --pwfile password \
        --auth scram-sha-256 --no-locale --encoding UTF8 --no-sync >/dev/null
    printf '%s\n' "listen_addresses = '127.0.0.1'" "unix_socket_directories = ''" 'fsync = off' \
        >>data/postgresql.conf
    # Only binding a port shows that it is free.
    for _ in {1..5}; do
        port=$((15000 + RANDOM % 5000))
        if as_owner pg_ctl start --pgdata data --log log -o "-p $port" &>/dev/null; then
            echo "GRACCHUS_POSTGRES=postgres://gracchus:$password@127.0.0.1:$port/postgres"
            return
        fi
    done
    fail "PostgreSQL did not start: $(cat log)"
}

stop() {
    [[ ! -f data/postmaster.pid ]] || as_owner pg_ctl stop --pgdata data --mode immediate --silent
}
