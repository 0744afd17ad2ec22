# shellcheck shell=bash
# Set-up that the scripts share. Everything here prints on stderr. Packages go by Debian's names.

project=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)

# shellcheck source=scripts/lib/packages.sh
source "$project/scripts/lib/packages.sh"
# shellcheck source=scripts/lib/apt.sh
source "$project/scripts/lib/apt.sh"
# shellcheck source=scripts/lib/unpack.sh
source "$project/scripts/lib/unpack.sh"

build_packages=(gcc libc6-dev meson ninja-build pkgconf scdoc clang libbpf-dev libcapstone-dev
    libcjson-dev libdw-dev libelf-dev libiberty-dev libmicrohttpd-dev libncurses-dev libpfm4-dev
    libunistring-dev libunwind-dev libzstd-dev zlib1g-dev)

# Prints those of the packages that are not at hand, one to a line.
missing_packages() {
    local package
    for package; do
        apt_is_installed "$package" || is_unpacked "$package" || package_is_found "$package" ||
            echo "$package"
    done
}

# need PACKAGE...: installs what is missing, and unpacks what cannot be installed. If neither can
# be done it says what to install and goes on, since the package may be optional or lie elsewhere.
need() {
    local missing
    use_unpacked
    mapfile -t missing < <(missing_packages "$@")
    if ((${#missing[@]})) && has_apt; then
        apt_install "${missing[@]}" || true
        mapfile -t missing < <(missing_packages "$@")
        if ((${#missing[@]})) && unpack "${missing[@]}"; then
            use_unpacked
            return
        fi
    fi
    ((${#missing[@]} == 0)) || advise_install "${missing[@]}"
}

# want PACKAGE...: installs what is missing if it may, and fails unless all are then at hand.
want() {
    local missing
    mapfile -t missing < <(missing_packages "$@")
    if ((${#missing[@]})) && has_apt; then
        apt_install "${missing[@]}" || true
        mapfile -t missing < <(missing_packages "$@")
    fi
    ((${#missing[@]})) || return 0
    advise_install "${missing[@]}"
    return 1
}

# Node.js may come from elsewhere than Debian, with an npm of its own.
need_node_modules() {
    command -v npm > /dev/null || want nodejs npm || return
    local folder=$project/tests/readers
    if [[ ! $folder/node_modules/.package-lock.json -nt $folder/package-lock.json ]]; then
        npm --prefix "$folder" ci --loglevel=error --no-audit --no-fund >&2
    fi
}

# The Python that the system's packages serve, which need not be the first in PATH.
system_python() {
    if [[ -x /usr/bin/python3 ]]; then
        /usr/bin/python3 "$@"
    else
        python3 "$@"
    fi
}

# Meson reads the environment and looks for libraries only once, so a folder is set up afresh when
# packages have come, or have been unpacked, since then.
configure() {
    local folder=$1 surroundings
    shift
    surroundings=$(missing_packages "${build_packages[@]}"; unpacked_flags)
    if [[ ! -e $folder/build.ninja ]]; then
        meson setup "$folder" "$project" "$@"
    elif [[ $surroundings != "$(cat "$folder/surroundings" 2> /dev/null)" ]]; then
        meson setup --wipe "$folder" "$project" "$@"
    elif (($#)); then
        meson configure "$folder" "$@"
    fi && echo "$surroundings" > "$folder/surroundings"
}

# build FOLDER [MESON_OPTION...]: shows the compiler's output only if it fails.
build() {
    local folder=$project/$1 log
    shift
    need "${build_packages[@]}"
    [[ -e $folder/build.ninja ]] || echo "Building sprof" >&2
    if ! log=$({ configure "$folder" "$@" && ninja -C "$folder"; } 2>&1); then
        echo "$log" >&2
        return 1
    fi
}
