# Apache Kafka for development, reachable from this host only.
#
#   docker compose up --detach                          one node, 127.0.0.1:9092
#   docker compose --profile three-nodes up --detach    three nodes, ports 9092 to 9094
#
# tests/cluster/kafka sets the GRACCHUS_* variables; none is required.

x-node: &node
  image: apache/kafka:${KAFKA_VERSION:-4.4.0}
  cpuset: ${GRACCHUS_CPUS:-}
  volumes:
    - ./tests/cluster/settings:/settings:ro
  # The image reads a single settings file, in which later lines win.
  command:
    - sh
    - -ec
    - |
      cat /settings/common.properties "/settings/$$LAYOUT.properties" - \
        >/mnt/shared/config/server.properties <<EOF
      node.id=$$NODE
      broker.rack=rack-$$NODE
      log.dirs=/var/lib/kafka/data
      controller.quorum.voters=$$VOTERS
      listeners=PLAINTEXT://:9092,INTERNAL://:19092,CONTROLLER://:19093
      advertised.listeners=PLAINTEXT://127.0.0.1:$$HOST_PORT,INTERNAL://$$SERVICE:19092
      listener.security.protocol.map=PLAINTEXT:PLAINTEXT,INTERNAL:PLAINTEXT,CONTROLLER:PLAINTEXT
      inter.broker.listener.name=INTERNAL
      $$EXTRA_SETTINGS
      EOF
      exec /etc/kafka/docker/run

x-environment: &environment
  CLUSTER_ID: ${GRACCHUS_CLUSTER_ID:-Z3JhY2NodXMtY2x1c3Rlcg}
  EXTRA_SETTINGS: ${GRACCHUS_EXTRA_SETTINGS:-}
  # Left empty, these two keep the image's defaults.
  KAFKA_HEAP_OPTS: ${GRACCHUS_JVM_FLAGS:-}
  KAFKA_JVM_PERFORMANCE_OPTS: ${GRACCHUS_JVM_FLAGS:-}

x-three-nodes: &three-nodes
  <<: *environment
  LAYOUT: three-nodes
  VOTERS: 1@kafka-1:19093,2@kafka-2:19093,3@kafka-3:19093

services:
  kafka:
    <<: *node
    # The empty name matches only when no profile is chosen, which frees the port for kafka-1.
    profiles: ["", one-node]
    ports: ["127.0.0.1:${GRACCHUS_PORT_1:-9092}:9092"]
    environment:
      <<: *environment
      LAYOUT: one-node
      VOTERS: 1@kafka:19093
      NODE: 1
      SERVICE: kafka
      HOST_PORT: ${GRACCHUS_PORT_1:-9092}

  kafka-1:
    <<: *node
    profiles: [three-nodes]
    ports: ["127.0.0.1:${GRACCHUS_PORT_1:-9092}:9092"]
    environment:
      <<: *three-nodes
      NODE: 1
      SERVICE: kafka-1
      HOST_PORT: ${GRACCHUS_PORT_1:-9092}

  kafka-2:
    <<: *node
    profiles: [three-nodes]
    ports: ["127.0.0.1:${GRACCHUS_PORT_2:-9093}:9092"]
    environment:
      <<: *three-nodes
      NODE: 2
      SERVICE: kafka-2
      HOST_PORT: ${GRACCHUS_PORT_2:-9093}

  kafka-3:
    <<: *node
    profiles: [three-nodes]
    ports: ["127.0.0.1:${GRACCHUS_PORT_3:-9094}:9092"]
    environment:
      <<: *three-nodes
      NODE: 3
      SERVICE: kafka-3
      HOST_PORT: ${GRACCHUS_PORT_3:-9094}
