# shellcheck shell=bash
# librdkafka, as a member of groups and as a writer.

programs() {
    need kcat conda=kafkacat debian=kcat fedora=kcat
}
