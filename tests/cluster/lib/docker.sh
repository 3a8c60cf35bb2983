# shellcheck shell=bash
# Finds out what this machine has of Docker.

# Prints the command that runs Compose. podman-compose has no `create`, and that of Compose 1 makes
# no network, so neither counts.
compose_program() {
    local version
    if docker compose version >/dev/null 2>&1 && docker compose create --help >/dev/null 2>&1; then
        echo docker compose
    elif version=$(docker-compose version --short 2>/dev/null) && [[ $version != 1.* ]]; then
        echo docker-compose
    else
        return 1
    fi
}

engine_answers() { docker info >/dev/null 2>&1; }

# An engine elsewhere has neither this checkout to mount nor this loopback to publish ports on.
engine_is_local() {
    local host=${DOCKER_HOST:-$(docker context inspect --format '{{.Endpoints.docker.Host}}' 2>/dev/null)}
    [[ $host != tcp:* && $host != ssh:* ]]
}
