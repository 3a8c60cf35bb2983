# shellcheck shell=bash
# Finds out which programs are missing, and brings them.

# shellcheck source-path=SCRIPTDIR
source "$REPOSITORY/tests/support/shell/sources.sh"

# Says that programs are needed: need 'PROGRAM...' [KEY=VALUE...]
#
#   debian, fedora, conda  The packages that have them, where there are some. Debian's are written
#                          as a dependency is, with `,` for "and" and `|` for "or"
#   brew                   A package that is only named in advice, for what conda-forge may lack
#   check                  A function that fails if those on the PATH will not do
#   optional=yes           The tests go on without them, and tests/needs names those left out
#
# It prints a row if they are missing.
need() {
    local programs=$1 debian='' fedora='' conda='' brew='' check='' optional=no
    (($# == 1)) || local "${@:2}"
    # shellcheck disable=SC2086 # The programs are separate words.
    if [[ -n $check ]]; then "$check"; else has_all $programs; fi >/dev/null 2>&1 ||
        echo "$programs;$debian;$fedora;$conda;$brew;$optional"
}

has_all() {
    local program
    for program; do has "$program" || return; done
}

# Brings what the command in the arguments reports through `need`, or ends with what to install.
bring_programs() {
    local missing sources source rows
    missing=$("$@" | sort -u)
    [[ -n $missing ]] || return 0
    sources=$(usable_sources)
    # Nothing is downloaded for a run that cannot succeed.
    rows=$missing
    for source in $sources; do
        rows=$(rows_of "$source" without <<<"$rows")
    done
    report_missing "$rows"

    for source in $sources; do
        rows=$(rows_of "$source" with <<<"$missing")
        [[ -n $rows ]] || continue
        echo "Bringing $(programs_in "$rows") $(how_it_brings "$source")" >&2
        "bring_by_$source" "$rows" </dev/null >&2 || echo "That did not work." >&2
        hash -r
        missing=$("$@" | sort -u)
    done
    report_missing "$missing"
}

# Filters rows by whether the source $1 has a package for them: $2 is `with` or `without`.
rows_of() {
    awk -F ';' -v column="$(column_of "$1")" -v wanted="$2" \
        'NF && ($column == "" ? "without" : "with") == wanted'
}

programs_in() { cut -d ';' -f 1 <<<"$1" | paste -s -d ' ' - | sed 's/ /, /g'; }

# Prints the packages that the source $1 has for the rows $2, one row's on each line.
packages_in() { cut -d ';' -f "$(column_of "$1")" <<<"$2" | sed '/^$/d'; }

report_missing() {
    local rows
    rows=$(grep ';no$' <<<"$1") || return 0
    {
        echo "These programs are missing or too old, and could not be brought: $(programs_in "$rows")"
        advise "$rows"
    } >&2
    exit 1
}
