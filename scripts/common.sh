# shellcheck shell=bash
# Set-up that the scripts share. Everything here prints on stderr.

project=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)

build_packages=(gcc libc6-dev meson ninja-build pkg-config scdoc libcapstone-dev libcjson-dev
    libdw-dev libelf-dev libiberty-dev libinih-dev libmicrohttpd-dev libncurses-dev
    libunistring-dev libunwind-dev libzstd-dev zlib1g-dev)

# Installs the Debian packages that are missing. Elsewhere it can only name them.
need() {
    if ! command -v apt-get > /dev/null; then
        echo "This needs your system's equivalents of these Debian packages: $*" >&2
        return
    fi
    local package missing=() as_root=()
    for package; do
        dpkg-query -W -f '${db:Status-Status}\n' "$package" 2> /dev/null | grep -x installed > /dev/null ||
            missing+=("$package")
    done
    ((${#missing[@]})) || return 0
    ((EUID == 0)) || as_root=(sudo)
    echo "Installing ${missing[*]}" >&2
    if ! { "${as_root[@]}" apt-get -qq update &&
        "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
            apt-get -qq -y install --no-install-recommends "${missing[@]}" < /dev/null; } >&2; then
        echo "Could not install them. As root, run: apt-get install ${missing[*]}" >&2
        return 1
    fi
}

# Node.js may come from elsewhere than Debian, with an npm of its own.
need_node_modules() {
    command -v npm > /dev/null || need nodejs npm
    local folder=$project/tests/readers
    if [[ ! $folder/node_modules/.package-lock.json -nt $folder/package-lock.json ]]; then
        npm --prefix "$folder" ci --silent --no-audit --no-fund >&2
    fi
}

# build FOLDER [MESON_OPTION...]: shows the compiler's output only if it fails.
build() {
    local folder=$project/$1 log
    shift
    need "${build_packages[@]}"
    if ! log=$(
        if [[ ! -e $folder/build.ninja ]]; then
            echo "Building sprof" >&2
            meson setup "$folder" "$project" "$@" 2>&1
        elif (($#)); then
            meson configure "$folder" "$@" 2>&1
        fi && ninja -C "$folder" 2>&1
    ); then
        echo "$log" >&2
        return 1
    fi
}
