# shellcheck shell=bash
# A SOCKS5 proxy that is open to all, and one that wants a password.

programs() {
    need microsocks brew=microsocks debian=microsocks fedora=microsocks
}

start() {
    serve open microsocks -i 127.0.0.1 -p PORT
    echo "GRACCHUS_SOCKS=127.0.0.1:$PORT"
    serve guarded microsocks -i 127.0.0.1 -p PORT -u alice -P proxy-secret
    echo "GRACCHUS_SOCKS_WITH_LOGIN=127.0.0.1:$PORT"
}

stop() {
    stop_serving
}
