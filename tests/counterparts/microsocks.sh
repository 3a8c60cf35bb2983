# shellcheck shell=bash
# A SOCKS5 proxy that is open to all, and one that wants a password.

programs() {
    # conda-forge has none.
    need microsocks optional=yes debian=microsocks fedora=microsocks
}

start() {
    has microsocks || return 0
    serve open microsocks -i 127.0.0.1 -p PORT
    echo "GRACCHUS_SOCKS=127.0.0.1:$PORT"
    serve guarded microsocks -i 127.0.0.1 -p PORT -u alice -P proxy-secret
    echo "GRACCHUS_SOCKS_WITH_LOGIN=127.0.0.1:$PORT"
}

stop() {
    stop_serving
}
