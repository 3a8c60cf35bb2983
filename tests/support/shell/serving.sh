# shellcheck shell=bash
# Small servers that run in the background, from a counterpart's directory.

# shellcheck source=../../cluster/lib/probe.sh source-path=SCRIPTDIR
source "$REPOSITORY/tests/cluster/lib/probe.sh"

# Runs a command with a free port in place of the word PORT, waits until it listens there, and sets
# $PORT. $1 names its log and the file with its process id.
serve() {
    local name=$1
    shift
    until PORT=$((10000 + RANDOM % 5000)) && ! port_is_taken "$PORT"; do :; done
    "${@//PORT/$PORT}" </dev/null &>"$name.log" &
    echo $! >"$name.pid"
    until port_is_taken "$PORT"; do
        kill -0 $! 2>/dev/null || fail "$1 did not start: $(cat "$name.log")"
        sleep 0.05
    done
}

stop_serving() {
    local file
    for file in ./*.pid; do
        [[ ! -f $file ]] || kill "$(cat "$file")" 2>/dev/null || true
    done
}
