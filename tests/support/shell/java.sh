# shellcheck shell=bash
# Java, and jars from Maven's registry.

# shellcheck disable=SC2034 # The scripts that source this use it.
QUICK_START_JVM_FLAGS=(-XX:TieredStopAtLevel=1 -XX:+UseSerialGC -XX:-UsePerfData)

need_java() {
    need 'java javac keytool' check=has_jdk_17 conda=openjdk=21 fedora=java-devel \
        debian='openjdk-21-jdk-headless | openjdk-17-jdk-headless | default-jdk-headless'
    need mvn conda=maven debian=maven fedora=maven
}

# A machine can have a new compiler beside an old runtime, so both are asked.
has_jdk_17() {
    has keytool && javac --release 17 -version &&
        [[ $(java --version) =~ \ ([0-9]+) ]] && ((BASH_REMATCH[1] >= 17))
}

# Copies the jars that the POM $1 names into the directory that is the last argument. Those in
# between go to Maven.
copy_jars() (
    has mvn || fail "Maven is missing; tests/prepare brings it"
    echo "Fetching the jars of ${1#"$REPOSITORY"/}" >&2
    # Maven is to use the Java that was checked. Java looks the home directory up in the list of
    # users, where a container's user may have none.
    unset JAVA_HOME
    options=(--batch-mode --quiet --file "$1" "${@:2:$#-2}" "-DoutputDirectory=${*: -1}")
    [[ -f $HOME/.m2/settings.xml || -n ${MAVEN_OPTS-} ]] ||
        options+=("-Dmaven.repo.local=$HOME/.m2/repository")
    if [[ $(type -P java) == "$BROUGHT_PROGRAMS"/* ]] && bundle=$(certificate_bundle); then
        # A JDK in the cache knows none of the authorities that were added to this machine.
        store=${*: -1}.truststore
        java "$REPOSITORY/tests/support/shell/TrustStore.java" "$bundle" "$store" || exit
        export JAVA_TOOL_OPTIONS="-Djavax.net.ssl.trustStore=\"$store\" ${JAVA_TOOL_OPTIONS-}"
    fi
    mvn "${options[@]}" -DincludeScope=runtime \
        org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy-dependencies
)

certificate_bundle() {
    local bundle
    for bundle in "${SSL_CERT_FILE-}" /etc/ssl/certs/ca-certificates.crt \
        /etc/pki/tls/certs/ca-bundle.crt /etc/ssl/cert.pem; do
        [[ ! -s $bundle ]] || { echo "$bundle" && return; }
    done
    return 1
}
