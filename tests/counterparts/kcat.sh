# shellcheck shell=bash
# librdkafka, as a member of groups and as a writer.

programs() {
    # conda-forge has none for Apple's processors.
    need kcat brew=kcat conda=kafkacat debian=kcat fedora=kcat
}
