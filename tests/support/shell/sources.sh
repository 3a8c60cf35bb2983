# shellcheck shell=bash
# Where missing programs come from. Each bring_by_* takes the rows that `need` has printed.

is_root() { [[ $(id -u) == 0 ]]; }

# In the order in which they are tried.
usable_sources() {
    if is_root; then
        ! has apt-get || echo apt
        ! has dnf || echo dnf
    fi
    ! conda_program >/dev/null || echo conda
    is_root || ! has_all apt-get dpkg-deb || echo unpacking
}

column_of() {
    case $1 in
        apt | unpacking) echo 2 ;;
        dnf) echo 3 ;;
        conda) echo 4 ;;
        brew) echo 5 ;;
    esac
}

how_it_brings() {
    case $1 in
        apt | dnf) echo "through the system's packages" ;;
        conda) echo "from conda-forge into $CACHE" ;;
        unpacking) echo "by unpacking the system's packages into $CACHE" ;;
    esac
}

# Prints how a person installs the programs of the rows $1.
advise() {
    local rest=$1 sudo='sudo ' from_conda
    ! is_root || sudo=
    if has apt-get && [[ -n $(packages_in apt "$rest") ]]; then
        echo "    ${sudo}apt-get update && ${sudo}apt-get satisfy '$(apt_dependencies "$rest")'"
        rest=$(rows_of apt without <<<"$rest")
    elif has dnf && [[ -n $(packages_in dnf "$rest") ]]; then
        echo "    ${sudo}dnf install $(packages_in dnf "$rest" | paste -s -d ' ' -)"
        rest=$(rows_of dnf without <<<"$rest")
    elif has brew && [[ -n $(packages_in brew "$rest") ]]; then
        echo "    brew install $(packages_in brew "$rest" | paste -s -d ' ' -)"
        rest=$(rows_of brew without <<<"$rest")
    fi
    from_conda=$(packages_in conda "$rest" | paste -s -d ' ' -)
    if [[ -n $from_conda ]] && conda_program >/dev/null; then
        echo "    $(conda_program) install --channel conda-forge $from_conda"
    elif [[ -n $from_conda ]] && has brew; then
        echo "    brew install micromamba   # and run this again, which then brings them"
    elif [[ -n $from_conda ]]; then
        echo "    Install micromamba and run this again, which then brings: $from_conda"
    fi
    rest=$(rows_of conda without <<<"$rest")
    [[ -z $rest ]] || echo "    Install with the system's packages: $(programs_in "$rest")"
}

apt_dependencies() { packages_in apt "$1" | paste -s -d , - | sed 's/, */, /g'; }

bring_by_apt() {
    apt-get update -qq &&
        DEBIAN_FRONTEND=noninteractive apt-get satisfy -qq --no-install-recommends \
            -o DPkg::Lock::Timeout=120 -o DPkg::Use-Pty=false "$(apt_dependencies "$1")" >/dev/null
}

bring_by_dnf() {
    # shellcheck disable=SC2046 # The packages are separate words.
    dnf install --quiet --assumeyes $(packages_in dnf "$1")
}

conda_program() {
    local program
    for program in micromamba mamba conda; do
        ! has "$program" || { echo "$program" && return; }
    done
    return 1
}

bring_by_conda() {
    local row
    ! bring_into_cache create_conda_environment "$1" || return 0
    [[ $1 == *$'\n'* ]] || return 1
    # A package that this kind of machine lacks must not cost the others.
    while IFS= read -r row; do
        bring_into_cache create_conda_environment "$row" </dev/null || true
    done <<<"$1"
}

bring_by_unpacking() { bring_into_cache unpack_debian_packages "$1"; }

# Has the function $1 put the packages of the rows $2 under a new root, and offers their programs.
# Packages record where they lie, so the root cannot be filled elsewhere and moved.
bring_into_cache() (
    mkdir -p "$BROUGHT_PROGRAMS" && place=$(mktemp -d "$CACHE/programs.XXXXXX") || exit
    trap 'rm -rf "$place"' EXIT
    "$1" "$2" "$place/root" "$place/downloads" && offer_programs "$2" "$place/root" || exit
    trap 'rm -rf "$place/downloads"' EXIT
)

create_conda_environment() {
    # shellcheck disable=SC2046 # The packages are separate words.
    CONDA_PKGS_DIRS=$3 "$(conda_program)" create --quiet --yes --prefix "$2" \
        --override-channels --channel conda-forge $(packages_in conda "$1")
}

# Downloading and unpacking need no privileges. With a record of its own in which nothing is
# installed, apt also fetches every library that the programs use.
unpack_debian_packages() {
    local root=$2 downloads=$3 package link
    local apt=(apt-get -qq -o "Dir::State=$downloads" -o "Dir::State::status=$downloads/status"
        -o "Dir::Cache=$downloads" -o Debug::NoLocking=true)
    mkdir -p "$root" "$downloads"/{lists,archives}/partial && touch "$downloads/status" || return
    "${apt[@]}" update || return
    "${apt[@]}" satisfy --download-only --no-install-recommends "$(apt_dependencies "$1")" || return
    for package in "$downloads"/archives/*.deb; do
        # The C library must stay the one that belongs to the machine's loader.
        [[ ${package##*/} == libc6_* ]] || dpkg-deb --extract "$package" "$root" || return
    done
    while IFS= read -r link; do
        [[ ! -e $root$(readlink "$link") ]] || ln -sfn "$root$(readlink "$link")" "$link"
    done < <(find "$root" -type l -lname '/*')
}

# Puts a launcher on the PATH for each program that was asked for, and for nothing else of $2.
offer_programs() {
    local root=$2 program path libraries='' launchers=() directory
    for directory in "$root"/{usr/,}lib/*-linux-*; do
        [[ ! -d $directory ]] || libraries+=${libraries:+:}$directory
    done
    for program in $(programs_in "$1" | tr -d ,); do
        # Debian keeps some off the PATH, and links others only when it installs them.
        for path in "$root"/{usr/lib/jvm/*/,usr/lib/postgresql/*/,usr/share/*/,usr/,}{,s}bin/"$program" ''; do
            [[ ! -x $path ]] || break
        done
        [[ -n $path ]] || { echo "The packages lack $program." && return 1; }
        launchers+=("$path")
    done
    for path in "${launchers[@]}"; do
        {
            echo '#!/usr/bin/env bash'
            [[ -z $libraries ]] || printf 'export LD_LIBRARY_PATH=%q\n' "$libraries"
            printf 'exec %q "$@"\n' "$path"
        } >"$BROUGHT_PROGRAMS/${path##*/}"
        chmod +x "$BROUGHT_PROGRAMS/${path##*/}"
    done
}
