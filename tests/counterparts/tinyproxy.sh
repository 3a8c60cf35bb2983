# shellcheck shell=bash
# An HTTP proxy that is open to all, and one that wants a password.

programs() {
    # conda-forge has none.
    need tinyproxy optional=yes debian=tinyproxy-bin fedora=tinyproxy
}

# Listens on the port $1. The other arguments are further lines of its settings.
tinyproxy_at() {
    printf '%s\n' 'Listen 127.0.0.1' "Port $1" 'Timeout 600' 'MaxClients 100' "${@:2}" >"$1.conf"
    exec tinyproxy -d -c "$1.conf"
}

start() {
    has tinyproxy || return 0
    serve open tinyproxy_at PORT
    echo "GRACCHUS_HTTP_PROXY=127.0.0.1:$PORT"
    serve guarded tinyproxy_at PORT 'BasicAuth alice proxy-secret'
    echo "GRACCHUS_HTTP_PROXY_WITH_LOGIN=127.0.0.1:$PORT"
}

stop() {
    stop_serving
}
