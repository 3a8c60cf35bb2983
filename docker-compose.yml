# Apache Kafka for development, reachable from this host only.
#
#   docker compose up --detach                          one node, 127.0.0.1:9092
#   docker compose --profile three-nodes up --detach    three nodes, ports 9092 to 9094
#   docker compose --profile '*' down --volumes         removes either
#
# The first needs Compose 2.21. tests/cluster/kafka sets the GRACCHUS_* variables; none is required.

x-node: &node
  image: &image apache/kafka:${KAFKA_VERSION:-4.4.0}
  cpuset: ${GRACCHUS_CPUS:-}
  volumes:
    # `z` lets a container read it under SELinux.
    - ./tests/cluster/settings:/settings:ro,z
  # The image takes this file in the place of its own defaults. A published port does not reach a
  # listener on the container's loopback, so that one binds to all of its addresses.
  command:
    - sh
    - -ec
    - |
      settings=/mnt/shared/config/server.properties
      sh /settings/print "$$NODE" "$$NODES" "$${PORTS%-*}" 0.0.0.0 /var/lib/kafka/data >$$settings
      printf '%s\n' "$$EXTRA_SETTINGS" >>$$settings
      exec /etc/kafka/docker/run

# The image makes a broker setting of every KAFKA_* variable but a few, such as these two.
x-environment: &environment
  CLUSTER_ID: ${GRACCHUS_CLUSTER_ID:-Z3JhY2NodXMtY2x1c3Rlcg}
  EXTRA_SETTINGS: ${GRACCHUS_EXTRA_SETTINGS:-}
  # Left empty, they keep the image's defaults.
  KAFKA_HEAP_OPTS: ${GRACCHUS_JVM_FLAGS:-}
  KAFKA_JVM_PERFORMANCE_OPTS: ${GRACCHUS_JVM_FLAGS:-}

x-one-of-three: &one-of-three
  <<: *node
  profiles: [three-nodes]
  network_mode: service:network

x-environment-of-three: &environment-of-three
  <<: *environment
  NODES: 3
  PORTS: ${GRACCHUS_PORTS:-9092-9094}

services:
  kafka:
    <<: *node
    # The empty name matches only when no profile is chosen, which frees the port for kafka-1.
    profiles: ["", one-node]
    ports: ["127.0.0.1:${GRACCHUS_PORTS:-9092}:${GRACCHUS_PORTS:-9092}"]
    environment:
      <<: *environment
      NODE: 1
      NODES: 1
      PORTS: ${GRACCHUS_PORTS:-9092}

  # The three nodes share this container's network, and so find each other where clients find them.
  # With a network of its own, a killed node would lose its name and could return at a new address.
  network:
    image: *image
    profiles: [three-nodes]
    command: [tail, -f, /dev/null]
    stop_signal: SIGKILL
    ports: ["127.0.0.1:${GRACCHUS_PORTS:-9092-9094}:${GRACCHUS_PORTS:-9092-9094}"]

  kafka-1:
    <<: *one-of-three
    environment: { <<: *environment-of-three, NODE: 1 }

  kafka-2:
    <<: *one-of-three
    environment: { <<: *environment-of-three, NODE: 2 }

  kafka-3:
    <<: *one-of-three
    environment: { <<: *environment-of-three, NODE: 3 }
