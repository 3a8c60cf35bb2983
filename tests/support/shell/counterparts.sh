# shellcheck shell=bash
# Runs the steps of the files in tests/counterparts. Its README.md says what such a file holds.

# shellcheck source=cache.sh source-path=SCRIPTDIR
source "$(dirname "${BASH_SOURCE[0]}")/cache.sh"
# shellcheck source=java.sh source-path=SCRIPTDIR
source "$REPOSITORY/tests/support/shell/java.sh"
# shellcheck source=programs.sh source-path=SCRIPTDIR
source "$REPOSITORY/tests/support/shell/programs.sh"
# shellcheck source=python.sh source-path=SCRIPTDIR
source "$REPOSITORY/tests/support/shell/python.sh"
# shellcheck source=serving.sh source-path=SCRIPTDIR
source "$REPOSITORY/tests/support/shell/serving.sh"

all_counterparts() {
    local file
    for file in "$REPOSITORY"/tests/counterparts/*.sh; do
        basename "$file" .sh
    done
}

# Runs the step $1 of the counterpart $2, if it has one, in the directory $3 or the repository.
# It is a process of its own, in which any failing command ends the step, however it is called.
run_step() {
    [[ -f $REPOSITORY/tests/counterparts/$2.sh ]] ||
        fail "there is no counterpart '$2', only: $(all_counterparts | paste -s -d ' ' -)" 2
    # shellcheck disable=SC2016,SC2031 # The new shell expands these, and $3 is no file descriptor.
    "$BASH" -euo pipefail -c '
        source "$1/tests/support/shell/counterparts.sh"
        source "$1/tests/counterparts/$0.sh"
        cd "$3"
        [[ $(type -t "$2") != function ]] || "$2"' "$2" "$REPOSITORY" "$1" "${3:-$REPOSITORY}"
}
