# shellcheck shell=bash
# moto, which stands in for AWS's STS.

PACKAGES=('moto[iam,sts]==5.2.7' flask==3.1.3 flask-cors==6.1.0)

programs() {
    need_python
}

fetch() {
    fetch_python_packages moto "${PACKAGES[@]}"
}

start() {
    [[ -z ${GRACCHUS_MOTO-} ]] || return 0
    # No credentials or settings of the user's are to reach it.
    env -i HOME="$PWD" PYTHONPATH="$(python_packages moto "${PACKAGES[@]}")" AWS_EC2_METADATA_DISABLED=true \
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
