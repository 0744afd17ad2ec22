# shellcheck shell=bash
# Installs Debian packages, and never removes one.

apt_is_installed() {
    [[ $(dpkg-query -W -f '${db:Status-Status}\n' "$1" 2> /dev/null) =~ (^|$'\n')installed ]]
}

# Other systems can have a command of that name too.
has_apt() {
    command -v apt-get > /dev/null && apt_is_installed dpkg
}

# sudo is tried once, so that a user whom it refuses is not asked again.
can_be_root() {
    ((EUID == 0)) && return
    if [[ -z ${sudo_works-} ]]; then
        sudo_works=false
        if command -v sudo > /dev/null && sudo true; then
            sudo_works=true
        fi
    fi
    $sudo_works
}

apt_as_root() {
    local sudo=()
    ((EUID == 0)) || sudo=(sudo)
    "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive \
        apt-get -qq -y -o DPkg::Lock::Timeout=600 "$@" < /dev/null >&2
}

apt_can_add() {
    apt-get --simulate --no-remove --no-install-recommends install "$@" &> /dev/null
}

# apt_additions [APT_OPTION...] PACKAGE...: prints the packages that an installation would add.
# An upgrade is left out: its line has the old version, in square brackets, after the name.
apt_additions() {
    LC_ALL=C apt-get --simulate --no-install-recommends install "$@" |
        sed -n 's/^Inst \([^ ]*\) (.*/\1/p'
}

# Prints what can be installed with no removal. Of a package that conflicts, that is what it
# depends on, so that sprof runs with the system's own libraries.
apt_harmless_part() {
    local package addition
    for package; do
        if apt_can_add "$package"; then
            echo "$package"
            continue
        fi
        echo "apt cannot install $package beside the packages that are here" >&2
        for addition in $(apt_additions "$package"); do
            if apt_can_add "$addition"; then
                echo "$addition"
            fi
        done
    done
}

# Installs as many of the packages as it can.
apt_install() {
    local packages=("$@")
    [[ ${sudo_works-} != false ]] || return
    if ((EUID == 0)) || command -v sudo > /dev/null; then
        echo "Installing $*" >&2
    fi
    can_be_root || return
    # One source that is out of reach fails the update, and the others may be enough.
    apt_as_root update || true
    apt_can_add "$@" || mapfile -t packages < <(apt_harmless_part "$@")
    ((${#packages[@]})) && apt_as_root --no-remove --no-install-recommends install "${packages[@]}"
}
