# shellcheck shell=bash
# Where the tests keep what they fetch. Every script that runs a counterpart starts with this.

# shellcheck disable=SC2034 # The scripts that source this use it.
REPOSITORY=$(cd "$(dirname "${BASH_SOURCE[0]}")/../../.." && pwd)
CACHE=${GRACCHUS_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/gracchus}
[[ $CACHE == /* ]] || CACHE=$PWD/$CACHE
# Scripts call each other from different directories.
export GRACCHUS_CACHE=$CACHE
# A program is brought when the machine's own is missing or too old, so it comes first.
BROUGHT_PROGRAMS=$CACHE/bin
[[ $PATH == "$BROUGHT_PROGRAMS":* ]] || PATH=$BROUGHT_PROGRAMS:$PATH

has() { type -P "$1" >/dev/null; }

fail() {
    echo "${0##*/}: $1" >&2
    exit "${2:-1}"
}

# Prints a short name for standard input, so that a change of it gives a new place in the cache.
fingerprint() { cksum | cut -d ' ' -f 1; }

# Unless the directory $1 exists, has the command that follows fill it. The command gets a
# directory as its last argument. Neither a failure nor a parallel run leaves a half-filled one.
fill_once() (
    directory=$1
    [[ ! -d $directory ]] || exit 0
    mkdir -p "${directory%/*}" && staging=$(mktemp -d "${directory%/*}/staging.XXXXXX") || exit
    trap 'rm -rf "$staging"' EXIT
    "${@:2}" "$staging/${directory##*/}" </dev/null >&2 || exit
    # The rename fails if a parallel run was first.
    mv "$staging/${directory##*/}" "${directory%/*}/" 2>/dev/null || [[ -d $directory ]]
)
