# shellcheck shell=bash
# Docker Compose, which reads docker-compose.yml for its tests. That needs no engine.

# shellcheck source=../cluster/lib/docker.sh source-path=SCRIPTDIR
source "$REPOSITORY/tests/cluster/lib/docker.sh"

programs() {
    # Debian 12 has only Compose 1.
    need docker-compose check=compose_program optional=yes conda=docker-compose
}
