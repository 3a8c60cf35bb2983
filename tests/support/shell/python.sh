# shellcheck shell=bash
# Python, and packages from its registry.

has_python() { python3 -c 'import sys, pip; sys.exit(sys.version_info < (3, 10))'; }

need_python() {
    need python3 check=has_python conda=pip debian='python3, python3-pip' fedora=python3-pip
}

# Prints the directory, named after $1, of the packages that follow. Some of them are compiled for
# one version of Python.
python_packages() { echo "$CACHE/$1-$({ python3 --version && echo "${@:2}"; } | fingerprint)"; }

fetch_python_packages() {
    PIP_ROOT_USER_ACTION=ignore fill_once "$(python_packages "$@")" python3 -m pip install --quiet \
        --disable-pip-version-check --no-warn-conflicts "${@:2}" --target
}
