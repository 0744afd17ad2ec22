# shellcheck shell=bash
# Makes Debian systems in folders, from this machine's own mirror, and runs commands in them.

# shellcheck source=scripts/common.sh
source "$(dirname "${BASH_SOURCE[0]}")/../common.sh"

fail() {
    echo "$*" >&2
    exit 1
}

step() {
    echo "== $* (at $SECONDS s)"
}

((EUID == 0)) || fail "This row needs root, for debootstrap and for mounts."

listed_mirror() {
    # shellcheck disable=SC2016 # apt expands it
    apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' 'Identifier: Packages' | sed -n 1p
}

debian_mirror() {
    [[ $(listed_mirror) ]] || apt_as_root update || true
    listed_mirror | grep . || fail "This row needs a Debian mirror among apt's sources."
}

# inside ROOT COMMAND...: of the environment, only the way to the network goes along.
inside() {
    local root=$1 name kept=()
    shift
    for name in {http,https,no}_proxy {HTTP,HTTPS,NO}_PROXY npm_config_registry; do
        [[ -z ${!name-} ]] || kept+=("$name=${!name}")
    done
    if [[ -f ${NODE_EXTRA_CA_CERTS-} ]]; then
        cp "$NODE_EXTRA_CA_CERTS" "$root/etc/extra-ca.crt"
        kept+=(NODE_EXTRA_CA_CERTS=/etc/extra-ca.crt)
    fi
    unshare --mount --propagation private bash "$project/scripts/rows/enter.sh" "$root" \
        env -i PATH=/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin HOME=/root LANG=C.UTF-8 \
        DEBIAN_FRONTEND=noninteractive "${kept[@]}" "$@"
}

install_inside() {
    local root=$1
    shift
    inside "$root" apt-get -qq -y --no-remove --no-install-recommends install "$@"
}

# bootstrap SUITE ROOT: makes the system unless it is there, and brings it up to date.
bootstrap() {
    local suite=$1 root=$2 mirror
    step "Debian $suite in $root"
    if [[ ! -e $root.complete ]]; then
        need debootstrap
        mirror=$(debian_mirror)
        rm -rf --one-file-system "$root"
        mkdir -p "$root"
        unshare --mount --propagation private debootstrap --variant=minbase "$suite" "$root" "$mirror"
        touch "$root.complete"
    fi
    apt-config dump Acquire::{http,https}::Proxy Acquire::Check-{Date,Valid-Until} \
        > "$root/etc/apt/apt.conf.d/50host"
    cp /etc/hosts /etc/resolv.conf "$root/etc"
    echo force-unsafe-io > "$root/etc/dpkg/dpkg.cfg.d/unsafe-io"
    # No package may start a service.
    printf '#!/bin/sh\nexit 101\n' > "$root/usr/sbin/policy-rc.d"
    chmod +x "$root/usr/sbin/policy-rc.d"
    inside "$root" apt-get -qq update
    inside "$root" apt-get -qq -y --no-remove --with-new-pkgs upgrade
}

# copy_tree FOLDER: replaces the sources there with the working tree's, and keeps what was built.
copy_tree() {
    mkdir -p "$1"
    find "$1" -mindepth 1 -maxdepth 1 ! -name 'build*' -exec rm -rf {} +
    tar -c -C "$project" --exclude={'./build*',./.git,node_modules,__pycache__,'.*_cache'} . |
        tar -x --no-same-owner -C "$1"
}
