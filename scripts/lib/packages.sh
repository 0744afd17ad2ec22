# shellcheck shell=bash
# Reads packages.txt: finds packages however they were installed, and says how to get the others.

# package_fact PACKAGE COLUMN: prints nothing if the table does not say.
package_fact() {
    local -A row
    while read -r 'row[debian]' 'row[probe]' 'row[dnf]' 'row[pacman]' 'row[zypper]' 'row[rhel]'; do
        if [[ ${row[debian]} == "$1" && ${row[$2]} != - ]]; then
            echo "${row[$2]}"
        fi
    done < "${project:?}/scripts/lib/packages.txt"
}

has_any_header() {
    local header
    for header; do
        # shellcheck disable=SC2086 # these variables hold several words
        ${CC:-cc} ${CPPFLAGS-} -E -x c - <<< "#include <$header>" &> /dev/null && return
    done
    return 1
}

package_is_found() {
    local probe names
    probe=$(package_fact "$1" probe)
    IFS=, read -ra names <<< "${probe#*:}"
    case $probe in
    command:*) type -P "${names[0]}" > /dev/null ;;
    module:*) pkg-config --exists "${names[0]}" 2> /dev/null ;;
    header:*) has_any_header "${names[@]}" ;;
    python:*) system_python -c "import ${names[0]}" 2> /dev/null ;;
    library:*) [[ $(PATH=$PATH:/sbin ldconfig -p 2> /dev/null) == *"${names[0]} "* ]] ;;
    *) return 1 ;;
    esac
}

advise_rhel_repositories() {
    local package repository
    for package; do
        repository=$(package_fact "$package" rhel)
        if [[ $repository ]]; then
            echo "    on RHEL and its rebuilds, $(package_fact "$package" dnf) needs" \
                "${repository/,/ or } enabled"
        fi
    done
}

# advise_command MANAGER VERB PACKAGE...
advise_command() {
    local manager=$1 verb=$2 package name names=() unknown=()
    shift 2
    for package; do
        name=$(package_fact "$package" "$manager")
        if [[ -z $name ]]; then
            unknown+=("$package")
        elif [[ " ${names[*]} " != *" $name "* ]]; then
            names+=("$name")
        fi
    done
    ((${#names[@]} == 0)) || echo "Packages are missing. As root, run: $manager $verb ${names[*]}"
    [[ $manager != dnf ]] || advise_rhel_repositories "$@"
    ((${#unknown[@]} == 0)) || echo "This may also need what Debian calls: ${unknown[*]}"
}

advise_install() {
    if has_apt; then
        echo "Packages are missing. As root, run: apt-get --no-remove install $*"
    elif command -v dnf > /dev/null; then
        advise_command dnf install "$@"
    elif command -v pacman > /dev/null; then
        advise_command pacman "-S --needed" "$@"
    elif command -v zypper > /dev/null; then
        advise_command zypper install "$@"
    else
        echo "These were not found (a library needs its headers too): ${*%-dev}"
    fi >&2
}
