# shellcheck shell=bash
# Asks a loopback port how it is doing, without the cost of starting a JVM.

port_is_taken() {
    (exec 3<>"/dev/tcp/127.0.0.1/$1") 2>/dev/null
}

# Prints how many live brokers the node on port $1 knows, or 0 if it does not serve yet.
brokers_known_at() {
    local length='\0\0\0\x0f' metadata_v4='\0\x03\0\x04' correlation_id='\0\0\0\x01'
    local no_client_id='\xff\xff' no_topics='\0\0\0\0' no_auto_create='\0'
    (
        LC_ALL=C
        exec 3<>"/dev/tcp/127.0.0.1/$1" || exit
        printf '%b' "$length" "$metadata_v4" "$correlation_id" \
            "$no_client_id" "$no_topics" "$no_auto_create" >&3 || exit
        # Length, correlation id, throttle time and broker count take four bytes each.
        for _ in {1..16}; do
            IFS= read -r -d '' -n 1 -t 2 -u 3 byte || exit
        done
        printf '%d\n' "'$byte"
    ) 2>/dev/null || echo 0
}
