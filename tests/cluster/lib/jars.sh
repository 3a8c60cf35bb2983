# shellcheck shell=bash
# Fetches Kafka's jars and runs short-lived classes from them.

QUICK_START_JVM_FLAGS='-XX:TieredStopAtLevel=1 -XX:+UseSerialGC -XX:-UsePerfData'

# Prints the class path of Kafka version $1, fetching it on first use.
classpath_of() {
    local version=$1 pom=$CLUSTER_SCRIPTS/pom.xml cache staging profiles=()
    cache=${GRACCHUS_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/gracchus}
    cache=$cache/kafka-$(cksum <"$pom" | cut -d ' ' -f 1)
    if [[ ! -d $cache/$version ]]; then
        command -v mvn >/dev/null || fail "Maven (mvn) is needed to fetch Kafka's jars"
        echo "Fetching Kafka $version into $cache" >&2
        mkdir -p "$cache"
        ! is_before "$version" 2.4 || profiles=(--activate-profiles before-2.4)
        staging=$(mktemp -d "$cache/fetching.XXXXXX") || exit
        if mvn --batch-mode --quiet --file "$pom" -Dkafka.version="$version" ${profiles[@]+"${profiles[@]}"} \
            org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy-dependencies \
            -DincludeScope=runtime -DoutputDirectory="$staging/$version" >&2; then
            # The rename publishes all jars at once. It fails if a parallel run was first.
            mv "$staging/$version" "$cache/" 2>/dev/null || true
        fi
        rm -rf "$staging"
        [[ -d $cache/$version ]] || fail "could not fetch Kafka $version"
    fi
    echo "$cache/$version/*"
}

# Replaces this process with class $2 on class path $1, logging only errors.
exec_class() {
    local classpath=$1
    shift
    # shellcheck disable=SC2086 # The flags are separate words.
    exec java $QUICK_START_JVM_FLAGS -Dorg.slf4j.simpleLogger.defaultLogLevel=error \
        -cp "$classpath" "$@"
}
