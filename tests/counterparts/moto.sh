# shellcheck shell=bash
# moto, which stands in for AWS's STS.

PACKAGES=('moto[iam,sts]==5.2.7' flask==3.1.3 flask-cors==6.1.0)

has_python() { python3 -c 'import sys, pip; sys.exit(sys.version_info < (3, 10))'; }

# Some of the packages are compiled for one version of Python.
packages() { echo "$CACHE/moto-$({ python3 --version && echo "${PACKAGES[@]}"; } | fingerprint)"; }

programs() {
    need python3 check=has_python conda=pip debian='python3, python3-pip' fedora=python3-pip
}

fetch() {
    PIP_ROOT_USER_ACTION=ignore fill_once "$(packages)" python3 -m pip install --quiet \
        --disable-pip-version-check --no-warn-conflicts "${PACKAGES[@]}" --target
}

start() {
    [[ -z ${GRACCHUS_MOTO-} ]] || return 0
    # No credentials or settings of the user's are to reach it.
    env -i HOME="$PWD" PYTHONPATH="$(packages)" AWS_EC2_METADATA_DISABLED=true \
        "$(python3 -c 'import sys; print(sys.executable)')" \
        "$REPOSITORY/tests/counterparts/moto-sts.py" >variables 2>log </dev/null &
    echo $! >pid
    until [[ -s variables ]]; do
        kill -0 $! 2>/dev/null || fail "moto did not start: $(cat log)"
        sleep 0.1
    done
    cat variables
}

stop() {
    [[ ! -f pid ]] || kill "$(cat pid)" 2>/dev/null || true
}
